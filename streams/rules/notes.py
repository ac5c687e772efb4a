"""Every note of a work in one row, and how a value on each note carries over to the same music elsewhere."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from melstream.matching.bipartite import Side
from melstream.melody import Melody
from melstream.search import Hit

PATTERN_NOTES = 8
"""This many notes with the same intervals are the same passage again."""
NEVER = np.iinfo(np.int64).max

Ages = NDArray[np.int64]
"""For each note, the priority with which it is its publisher's. Lower is earlier."""


class Notes:
    """The lines of a melody, end to end."""

    def __init__(self, melody: Melody) -> None:
        self.melody = melody

    def __len__(self) -> int:
        return sum(map(len, self.melody.lines))

    @cached_property
    def line_starts(self) -> NDArray[np.int64]:
        return np.cumsum([0, *map(len, self.melody.lines)])

    @cached_property
    def onsets_beats(self) -> NDArray[np.float64]:
        return np.concatenate([line.onsets_beats for line in self.melody.lines])

    def of(self, side: Side) -> NDArray[np.int64]:
        """Where an aligned passage's notes lie in the row."""
        return side.notes + self.line_starts[side.line]

    def inherit(self, hit: Hit, source: "Notes", source_ages: Ages) -> Ages:
        """Each note's age in the source, or NEVER if the source does not have it.

        A hit pairs each passage once, in one line. The patterns find its repeats and the other lines.
        """
        ages = self.echo(source, source_ages)
        for edge in hit.edges:
            paired = self.of(edge.query)
            span = np.arange(paired[0], paired[-1] + 1)
            # An unpaired note inside the passage goes with the pair before it.
            partners = source.of(edge.source)[paired.searchsorted(span, "right") - 1]
            ages[span] = np.minimum(ages[span], source_ages[partners])
        return np.minimum(ages, self.echo(self, ages))

    def echo(self, model: "Notes", model_ages: Ages) -> Ages:
        """Each note's age in the model, going by the patterns that both play, in any line and any key."""
        starts, patterns = model._patterns
        if not len(starts):
            return np.full(len(self), NEVER)
        pattern_ages = sliding_window_view(model_ages, PATTERN_NOTES).max(axis=1)[starts]
        order = np.lexsort((pattern_ages, patterns))
        own_starts, own_patterns = self._patterns
        oldest = order.take(patterns[order].searchsorted(own_patterns), mode="clip")
        found = np.where(patterns[oldest] == own_patterns, pattern_ages[oldest], NEVER)
        padded = np.full(len(self) + PATTERN_NOTES - 1, NEVER)
        padded[own_starts + PATTERN_NOTES - 1] = found
        return sliding_window_view(padded, PATTERN_NOTES).min(axis=1)

    @cached_property
    def _patterns(self) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
        """The first note of each window that lies within one line, and the window's intervals as one number."""
        bounds = zip(self.line_starts[:-1], self.line_starts[1:], strict=True)
        starts = np.concatenate([np.arange(start, stop - PATTERN_NOTES + 1) for start, stop in bounds])
        intervals = np.diff(np.concatenate([line.pitches for line in self.melody.lines]))
        patterns = np.zeros(len(starts), np.uint64)
        for step in range(PATTERN_NOTES - 1):
            patterns = patterns << np.uint64(8) | intervals[starts + step]
        return starts, patterns
