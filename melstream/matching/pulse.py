"""Finds the pulse of a work whose notes ignore the file's beats, because it was recorded freely or stretched."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel

_STEPS_PER_BEAT = 24
_MOST_STEPS = 1 << 14
_WRITTEN_DIVISIONS = np.array([2, 3, 4, 6])
_TURNS = np.exp(2j * np.pi * np.outer(_WRITTEN_DIVISIONS, np.arange(_STEPS_PER_BEAT)) / _STEPS_PER_BEAT)
_SLOWEST_PER_BEAT, _FASTEST_PER_BEAT = 1.2, 6.5
_LEAST_ON_PULSE = 0.25


def span_and_pulse(onsets_beats: NDArray[np.float32]) -> tuple[float, float, float]:
    """In beats: the first onset, the last, and the steady pulse that they fall on, give or take doublings. Mostly 1."""
    first_beats, last_beats, on_beats, counts = _survey(onsets_beats)
    return first_beats, last_beats, _free_pulse(counts, on_beats) if len(counts) else 1.0


def _free_pulse(counts: NDArray[np.float32], on_beats: float) -> float:
    steps = len(counts)
    # Twice the room that the onsets need, so that no peak of the spectrum falls between two of its bins.
    slowest, fastest = (int(rate * 2 * steps / _STEPS_PER_BEAT) for rate in (_SLOWEST_PER_BEAT, _FASTEST_PER_BEAT))
    strengths = np.abs(np.fft.rfft(counts, 2 * steps)[slowest:fastest])
    if strengths.max() < max(1.5 * on_beats, _LEAST_ON_PULSE / 2) * counts.sum():
        return 1.0
    return 2 * (2 * steps / _STEPS_PER_BEAT) / (slowest + int(strengths.argmax()))


@kernel
def _survey(onsets_beats: NDArray[np.float32]) -> tuple[float, float, float, NDArray[np.float32]]:
    """The first onset, the last, and how well the onsets keep to some division of the file's beats, from 0 to 1.

    If they keep to none, it also counts them in each step of the work.
    """
    first = last = onsets_beats[0]
    for note in range(len(onsets_beats)):
        first, last = min(first, onsets_beats[note]), max(last, onsets_beats[note])
    counts, strongest = _histogram(onsets_beats, np.float64(first), _STEPS_PER_BEAT, True), 0.0
    for division in range(len(_TURNS)):
        turned = 0j
        for step in range(_STEPS_PER_BEAT):
            turned += _TURNS[division, step] * counts[step]
        strongest = max(strongest, abs(turned))
    on_beats, steps = strongest / len(onsets_beats), 1
    if on_beats >= _LEAST_ON_PULSE:
        return first, last, on_beats, counts[:0]
    while steps < _MOST_STEPS and steps <= (np.float64(last) - first) * _STEPS_PER_BEAT + 64:
        steps *= 2
    return first, last, on_beats, _histogram(onsets_beats, np.float64(first), steps, False)


@kernel
def _histogram(onsets_beats: NDArray[np.float32], first_beats: float, steps: int, wrap: bool) -> NDArray[np.float32]:
    counts = np.zeros(steps, np.float32)
    for beats in onsets_beats:
        step = int((beats - first_beats) * _STEPS_PER_BEAT + 0.5)
        step = step % _STEPS_PER_BEAT if wrap else step
        if 0 <= step < steps:
            counts[step] += 1
    return counts
