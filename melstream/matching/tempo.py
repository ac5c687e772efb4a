"""The tempo of one side of a passage against the other's, told from all its notes and not from its ends."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel

_SPAN_PAIRS = 6


@kernel
def beat_ratio(times: NDArray[np.float32], other_times: NDArray[np.float32]) -> float:
    """How many times as long the first side takes: the median over each few pairs of notes, or 1 if it has none."""
    span = min(_SPAN_PAIRS, max(len(times) // 3, 1))
    ratios, count = np.empty(len(times)), 0
    for pair in range(span, len(times)):
        length, other_length = times[pair] - times[pair - span], other_times[pair] - other_times[pair - span]
        if length > 0 and other_length > 0:
            ratios[count] = length / other_length
            count += 1
    return float(np.median(ratios[:count])) if count else 1.0


@kernel
def tempo_ratio(
    beats: NDArray[np.float32],
    tempos: NDArray[np.float64],
    other_beats: NDArray[np.float32],
    other_tempos: NDArray[np.float64],
) -> float:
    """The same in seconds, given each side's rows of (beat, seconds per beat)."""
    return beat_ratio(_elapsed_seconds(beats, tempos), _elapsed_seconds(other_beats, other_tempos))


@kernel
def _elapsed_seconds(beats: NDArray[np.float32], tempos: NDArray[np.float64]) -> NDArray[np.float32]:
    seconds, row, now, elapsed = np.empty(len(beats), np.float32), 0, float(beats[0]), 0.0
    for index in range(len(beats)):
        while row + 1 < len(tempos) and tempos[row + 1, 0] <= beats[index]:
            elapsed += max(tempos[row + 1, 0] - now, 0.0) * tempos[row, 1]
            row, now = row + 1, max(tempos[row + 1, 0], now)
        seconds[index] = elapsed + (beats[index] - now) * tempos[row, 1]
    return seconds
