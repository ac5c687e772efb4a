"""All the notes of an arrangement on one grid, by pitch class: a piano roll folded into an octave."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, unsigned, wide
from melstream.matching.pulse import span_and_pulse
from melstream.melody import Melody
from melstream.melody.ensemble import LENGTH_STEPS_PER_BEAT, Ensemble
from melstream.midi.timeline import seconds_at
from melstream.vectors import FLOAT_LANES, load, roots, store, zeros_for

SLOTS_PER_FRAME = 8
MOST_FRAMES = 1024
"""Harmony is heard in about the first quarter of an hour of a work."""
FRAME_SECONDS = 0.9

_FEWEST_FRAMES = 8
_LEAST_POLYPHONY = 1.4
_ONSET_WEIGHT = _TOP_WEIGHT = np.float32(0.7)
_LONGEST_NOTE_SLOTS = 4 * SLOTS_PER_FRAME
_PHASES = 16
_TOP_STRENGTHS = _TOP_WEIGHT * np.eye(FLOAT_LANES, dtype=np.float32)[np.arange(256) % 12]
"""By the highest pitch that sounds, which is 0 in silence."""
_TOP_STRENGTHS[0] = 0


class Roll(NamedTuple):
    origin_beats: float
    slot_beats: float
    slot_seconds: float
    sums: NDArray[np.float32]
    """With shape (slots + 1, FLOAT_LANES): how strongly each pitch class has sounded in all the slots before this."""
    onsets: NDArray[np.uint16]
    """For each slot, a bit for each pitch class that is struck in it."""


def roll_of(melody: Melody) -> Roll | None:
    """None for a work that is too short to have harmony, or that mostly plays one note at a time."""
    ensemble = melody.ensemble
    if not len(ensemble.pitches):
        return None
    first, last, pulse_beats = span_and_pulse(ensemble.onsets_beats)
    if last <= first:
        return None
    roll, has_harmony = _roll(ensemble, melody.timeline.tempos, first, last, pulse_beats)
    return roll if has_harmony else None


@kernel
def _roll(
    ensemble: Ensemble, tempos: NDArray[np.float64], first: float, last: float, pulse_beats: float
) -> tuple[Roll, bool]:
    ends = np.empty(2)
    ends[0], ends[1] = first, last
    ends = seconds_at(tempos, ends)
    seconds_per_beat = (ends[1] - ends[0]) / (last - first)
    # A frame is the power of two pulses nearest to a second, so that halved or doubled note values make no difference.
    doublings = min(max(np.rint(np.log2(FRAME_SECONDS / max(pulse_beats * seconds_per_beat, 1e-6))), -2.0), 5.0)
    slot_beats = pulse_beats * 2.0**doublings / SLOTS_PER_FRAME
    frames = int(min((last - first) / (slot_beats * SLOTS_PER_FRAME) + 3, MOST_FRAMES))
    origin_beats = _grid_origin(ensemble.onsets_beats, first, slot_beats)
    sums, onsets, polyphony = _fill(ensemble, origin_beats, slot_beats, frames * SLOTS_PER_FRAME)
    roll = Roll(origin_beats, slot_beats, slot_beats * seconds_per_beat, sums, onsets)
    return roll, frames >= _FEWEST_FRAMES and polyphony >= _LEAST_POLYPHONY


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
    # Until the last loop, a row of `sums` holds how many more notes sound in its slot than in the one before.
    sums, struck = np.zeros((slots + 1, FLOAT_LANES), np.float32), np.zeros((slots, FLOAT_LANES), np.float32)
    tops, onsets = np.zeros(slots, np.uint8), np.zeros(slots, np.uint16)
    total = heard = 0
    for note in range(len(ensemble.pitches)):
        place, pitch = (ensemble.onsets_beats[note] - origin_beats) / slot_beats + 0.5, ensemble.pitches[note]
        if 0 <= place < slots:
            start, pitch_class = int(place), unsigned(pitch) % unsigned(12)
            length = min(ensemble.lengths[note] / (LENGTH_STEPS_PER_BEAT * slot_beats), _LONGEST_NOTE_SLOTS)
            stop = min(max(int(place + length), start + 1), slots)
            sums[unsigned(start), pitch_class] += 1
            sums[unsigned(stop), pitch_class] -= 1
            struck[unsigned(start), pitch_class] += 1
            onsets[unsigned(start)] |= 1 << wide(pitch_class)
            total += stop - start
            for slot in range(start, stop):
                tops[unsigned(slot)] = max(tops[unsigned(slot)], pitch)
    sounding = strength = zeros_for(sums)
    for slot in range(slots):
        row = slot * FLOAT_LANES
        sounding += load(sums, row)
        store(sums, row, strength)
        top = load(_TOP_STRENGTHS, wide(tops[slot]) * FLOAT_LANES)
        strength += roots(sounding) + roots(load(struck, row)) * _ONSET_WEIGHT + top
        heard += tops[slot] > 0
    store(sums, slots * FLOAT_LANES, strength)
    return sums, onsets, total / max(heard, 1)
