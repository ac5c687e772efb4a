"""What is kept of a work: its melody lines, and the map from beats to seconds and bars.

A beat is a quarter note, counted from the start of the file. Bars count from 1.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Line:
    """One note at a time, with strictly rising onsets. Every array has one entry per note."""

    pitches: NDArray[np.uint8]
    onsets_beats: NDArray[np.float64]
    durations_beats: NDArray[np.float32]
    velocities: NDArray[np.uint8]
    part: str
    """Where in the arrangement the line lies, in a reviewer's words."""
    salience: float
    """From 0 to 1: how likely the line is to carry a tune and not an accompaniment."""

    def __len__(self) -> int:
        return len(self.pitches)
