"""All the notes of an arrangement on one grid, by pitch class: a piano roll folded into an octave."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel
from melstream.matching.pulse import pulse_of
from melstream.melody import Melody
from melstream.melody.ensemble import LENGTH_STEPS_PER_BEAT, Ensemble

SLOTS_PER_FRAME = 8
MOST_FRAMES = 1024
"""Harmony is heard in about the first quarter of an hour of a work."""
FRAME_SECONDS = 0.9

_FEWEST_FRAMES = 8
_LEAST_POLYPHONY = 1.4
_ONSET_WEIGHT = _TOP_WEIGHT = np.float32(0.7)
_LONGEST_NOTE_SLOTS = 4 * SLOTS_PER_FRAME
_PHASES = 16


class Roll(NamedTuple):
    origin_beats: float
    slot_beats: float
    slot_seconds: float
    sums: NDArray[np.float32]
    """With shape (slots + 1, 12): how strongly each pitch class has sounded in all the slots before this one."""
    onsets: NDArray[np.uint16]
    """For each slot, a bit for each pitch class that is struck in it."""


def roll_of(melody: Melody) -> Roll | None:
    """None for a work that is too short to have harmony, or that mostly plays one note at a time."""
    ensemble = melody.ensemble
    if not len(ensemble.pitches):
        return None
    first, last = float(ensemble.onsets_beats.min()), float(ensemble.onsets_beats.max())
    if last <= first:
        return None
    # A frame is the power of two pulses nearest to a second, so that halved or doubled note values make no difference.
    seconds_per_beat = (melody.timeline.seconds_at(last) - melody.timeline.seconds_at(first)) / (last - first)
    pulse_beats = pulse_of(ensemble.onsets_beats, first, last)
    doublings = min(max(round(math.log2(FRAME_SECONDS / max(pulse_beats * seconds_per_beat, 1e-6))), -2), 5)
    slot_beats = pulse_beats * 2.0**doublings / SLOTS_PER_FRAME
    frames = min(int((last - first) / (slot_beats * SLOTS_PER_FRAME)) + 3, MOST_FRAMES)
    if frames < _FEWEST_FRAMES:
        return None
    origin_beats = _grid_origin(ensemble.onsets_beats, first, slot_beats)
    sums, onsets, polyphony = _fill(ensemble, origin_beats, slot_beats, frames * SLOTS_PER_FRAME)
    roll = Roll(origin_beats, slot_beats, slot_beats * seconds_per_beat, sums, onsets)
    return roll if polyphony >= _LEAST_POLYPHONY else None


@kernel
def _grid_origin(onsets_beats: NDArray[np.float32], first_beats: float, slot_beats: float) -> float:
    """A time, about a frame before the first note, from which the slots' starts fall on most of the onsets."""
    counts = np.zeros(_PHASES, np.int64)
    for beats in onsets_beats:
        counts[int((beats - first_beats) * (_PHASES / slot_beats) + 0.5) % _PHASES] += 1
    best = most = 0
    for phase in range(_PHASES):
        near = 0
        for offset in range(-4, 5):
            near += (5 - abs(offset)) * counts[(phase + offset) % _PHASES]
        if near > most:
            best, most = phase, near
    return first_beats + (best / _PHASES - SLOTS_PER_FRAME) * slot_beats


@kernel
def _fill(
    ensemble: Ensemble, origin_beats: float, slot_beats: float, slots: int
) -> tuple[NDArray[np.float32], NDArray[np.uint16], float]:
    """The roll's sums and onsets, and how many notes sound on average when any does."""
    sounding, struck = np.zeros(12 * (slots + 1), np.float32), np.zeros(12 * slots, np.float32)
    tops, onsets = np.zeros(slots, np.uint8), np.zeros(slots, np.uint16)
    total = 0
    for note in range(len(ensemble.pitches)):
        place, pitch = (ensemble.onsets_beats[note] - origin_beats) / slot_beats + 0.5, ensemble.pitches[note]
        if 0 <= place < slots:
            start, pitch_class = int(place), pitch % 12
            length = min(ensemble.lengths[note] / (LENGTH_STEPS_PER_BEAT * slot_beats), _LONGEST_NOTE_SLOTS)
            stop = min(max(int(place + length), start + 1), slots)
            sounding[12 * start + pitch_class] += 1
            sounding[12 * stop + pitch_class] -= 1
            struck[12 * start + pitch_class] += 1
            onsets[start] |= 1 << pitch_class
            total += stop - start
            for slot in range(start, stop):
                tops[np.uint64(slot)] = max(tops[np.uint64(slot)], pitch)
    _accumulate(sounding)
    sums = np.zeros(12 * (slots + 1), np.float32)
    strengths, heard = sums[12:], 0
    for cell in range(len(struck)):
        strengths[cell] = np.sqrt(sounding[cell]) + _ONSET_WEIGHT * np.sqrt(struck[cell])
    for slot in range(slots):
        if tops[slot]:
            strengths[12 * slot + tops[slot] % 12] += _TOP_WEIGHT
            heard += 1
    _accumulate(sums)
    return sums.reshape(slots + 1, 12), onsets, total / max(heard, 1)


@borrowing_kernel
def _accumulate(cells: NDArray[np.float32]) -> None:
    for cell in range(len(cells) - 12):
        cells[cell + 12] += cells[cell]
