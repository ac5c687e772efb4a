"""Groups a part's notes into chords, and takes the top note of each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.midi.records import NOTE, Records
from melstream.midi.score import CHORD_SPREAD_BEATS

_LONGEST_ROLL_BEATS = 0.25
_HIGHEST_KEY_SWITCH = 35
_KEY_SWITCH_GAP_SEMITONES = 18


@dataclass(frozen=True, slots=True)
class Chords:
    """Notes struck together. A single note is a chord of one."""

    notes: Records
    bounds: NDArray[np.int64]
    """Chord `i` is `notes[bounds[i]:bounds[i + 1]]`."""
    skyline: Records
    """The top note of each chord, without a sampler's key switches."""
    layered_share: float
    """The share of the notes that sound under a higher one: 0 for a part that plays one line, even in octaves."""


def group_chords(notes: Records) -> Chords:
    """The chords of a part's notes, which are in order of onset."""
    bounds, skyline = np.empty(len(notes) + 1, np.int64), np.empty(len(notes), NOTE)
    chord_count, top_count, layered = _group(notes, bounds, skyline)
    return Chords(notes, bounds[: chord_count + 1], skyline[:top_count], layered / len(notes))


@kernel
def _group(notes: Records, bounds: NDArray[np.int64], skyline: Records) -> tuple[int, int, int]:
    lowest_played = _lowest_played_pitch(notes)
    chord_count = top_count = layered = first = held = 0
    while first < len(notes):
        top, last, end = first, first + 1, notes[first]["end"]
        while last < len(notes):
            note, previous = notes[last], notes[last - 1]
            lag = note["start"] - previous["start"]
            # A key recorded twice cuts its own first note short, so that one's length says nothing.
            shared = (note if note["pitch"] == previous["pitch"] else previous)["end"] - note["start"]
            close = lag <= CHORD_SPREAD_BEATS and note["start"] - notes[first]["start"] <= _LONGEST_ROLL_BEATS
            if lag > 0 and not (close and shared > 2 * lag and previous["end"] >= note["start"]):
                break
            if note["pitch"] > notes[top]["pitch"]:
                top, end = last, note["end"]
            elif note["pitch"] == notes[top]["pitch"]:
                end = max(end, note["end"])
            last += 1
        for index in range(first, last):
            pitch = notes[index]["pitch"]
            doubling = (notes[top]["pitch"] - pitch) % 12 == 0
            layered += pitch >= lowest_played and not doubling
        if notes[top]["pitch"] >= lowest_played:
            # Legato overlaps the next note's start; an accompaniment lies under most of its length.
            if notes[held]["end"] <= (notes[top]["start"] + end) / 2 or notes[held]["pitch"] <= notes[top]["pitch"]:
                held = top
            else:
                layered += 1
            skyline[top_count] = notes[top]
            skyline[top_count]["end"] = end
            top_count += 1
        bounds[chord_count] = first
        chord_count += 1
        first = last
    bounds[chord_count] = len(notes)
    return chord_count, top_count, layered


@kernel
def _lowest_played_pitch(notes: Records) -> int:
    """Samplers change articulation with a few silent keys far below the music. This pitch is above those."""
    switches, highest_switch, lowest_other = 0, 0, 127
    for index in range(len(notes)):
        pitch = notes[index]["pitch"]
        if pitch <= _HIGHEST_KEY_SWITCH:
            switches += 1
            highest_switch = max(highest_switch, pitch)
        else:
            lowest_other = min(lowest_other, pitch)
    return (
        lowest_other if 3 * switches < len(notes) and lowest_other - highest_switch >= _KEY_SWITCH_GAP_SEMITONES else 0
    )
