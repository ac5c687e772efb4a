"""Groups a part's notes into chords, and takes the top note of each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel
from melstream.midi.records import NOTE, Records
from melstream.midi.score import CHORD_SPREAD_BEATS

_LONGEST_ROLL_BEATS = 0.25
_WIDEST_TUNEFUL_FALL_SEMITONES = 9
_HIGHEST_KEY_SWITCH = 35
_KEY_SWITCH_GAP_SEMITONES = 18


class Chords(NamedTuple):
    """Notes struck together. A single note is a chord of one."""

    notes: Records
    bounds: NDArray[np.int64]
    """Chord `i` is `notes[bounds[i]:bounds[i + 1]]`."""
    skyline: Records
    """The top note of each chord, without a sampler's key switches."""
    layered_share: float
    """The share of the notes that sound under a higher one: 0 for a part that plays one line, even in octaves."""


@kernel
def group_chords(notes: Records) -> Chords:
    """The chords of a part's notes, which are in order of onset."""
    bounds, skyline = np.empty(len(notes) + 1, np.int64), np.empty(len(notes), NOTE)
    chord_count, top_count, layered = _group(notes, bounds, skyline)
    return Chords(notes, bounds[: chord_count + 1], skyline[:top_count], layered / len(notes))


@borrowing_kernel
def _group(notes: Records, bounds: NDArray[np.int64], skyline: Records) -> tuple[int, int, int]:
    lowest_played = _lowest_played_pitch(notes)
    chord_count = top_count = layered = first = held = 0
    while first < len(notes):
        top, last, end = first, first + 1, notes[first]["end"]
        while last < len(notes):
            note, previous = notes[last], notes[last - 1]
            lag = note["start"] - previous["start"]
            close = lag <= CHORD_SPREAD_BEATS and note["start"] - notes[first]["start"] <= _LONGEST_ROLL_BEATS
            if lag > 0 and not (close and previous["end"] - note["start"] > 2 * lag):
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
            if _lies_under(notes[top], notes[held]):
                layered += 1
            else:
                held = top
            skyline[top_count] = notes[top]
            skyline[top_count]["end"] = end
            top_count += 1
        bounds[chord_count] = first
        chord_count += 1
        first = last
    bounds[chord_count] = len(notes)
    return chord_count, top_count, layered


@borrowing_kernel
def _lies_under(note: np.void, earlier: np.void) -> bool:
    """Whether a note accompanies an earlier one, rather than following it legato or while it is left to ring."""
    depth = earlier["pitch"] - note["pitch"]
    if depth > _WIDEST_TUNEFUL_FALL_SEMITONES:
        return earlier["end"] > (note["start"] + note["end"]) / 2
    return depth > 0 and earlier["end"] > note["end"] + CHORD_SPREAD_BEATS


@borrowing_kernel
def _lowest_played_pitch(notes: Records) -> int:
    """Samplers change articulation with a few silent keys far below the music. This pitch is above those."""
    switches, highest_switch, lowest_other, overlapping = 0, 0, 127, False
    for index in range(len(notes)):
        pitch = notes[index]["pitch"]
        overlapping |= index > 0 and notes[index]["start"] < notes[index - 1]["end"]
        if pitch <= _HIGHEST_KEY_SWITCH:
            switches += 1
            highest_switch = max(highest_switch, pitch)
        else:
            lowest_other = min(lowest_other, pitch)
    apart = lowest_other - highest_switch >= _KEY_SWITCH_GAP_SEMITONES
    return lowest_other if overlapping and apart and 3 * switches < len(notes) else 0
