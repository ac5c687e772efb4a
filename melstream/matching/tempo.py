"""The tempo of one side of a passage against the other's, told from all its notes and not from its ends."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.sorting import median

_SPAN_PAIRS = 6


@kernel
def length_ratio(times: NDArray[np.float32], other_times: NDArray[np.float32]) -> float:
    """How many times as long the first side takes: the median over each few pairs of notes, or 1 if it has none."""
    span = min(_SPAN_PAIRS, max(len(times) // 3, 1))
    ratios, count = np.empty(len(times)), 0
    for pair in range(span, len(times)):
        length, other_length = times[pair] - times[pair - span], other_times[pair] - other_times[pair - span]
        if length > 0 and other_length > 0:
            ratios[count] = length / other_length
            count += 1
    return median(ratios[:count]) if count else 1.0
