"""A look-up that a search makes for thousands of values at a time."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, unsigned


@kernel
def runs_holding(starts: NDArray[np.int64], notes: NDArray[np.int64]) -> NDArray[np.int64]:
    """The line or work in which each note lies, given where each starts.

    All the binary searches take each step together, so that none waits for memory or for a wrongly guessed branch.
    """
    runs, count = np.zeros(len(notes), np.int64), len(starts)
    while count > 1:
        half = count // 2
        for index in range(len(notes)):
            runs[index] += half * (starts[unsigned(runs[index] + half)] <= notes[index])
        count -= half
    return runs
