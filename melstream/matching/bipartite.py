"""The edges of the bipartite graph between stretches of the query and of the source, and a matching's score."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

OnsetRange = tuple[float, float]
"""From the onset of a stretch's first note to the onset of its last, in beats."""

FURTHER_PASSAGE_BITS = 4.0
"""What each passage after the strongest must earn before it counts, so that weak ones never add up to an alert."""


class Side(Struct, frozen=True, gc=False):
    """One work's half of an edge. Notes index the line."""

    line: int
    notes: NDArray[np.int64]
    onsets_beats: NDArray[np.float32]

    @property
    def range_beats(self) -> OnsetRange:
        return self.onsets_beats.item(0), self.onsets_beats.item(-1)

    def outside(self, ranges: Iterable[OnsetRange]) -> NDArray[np.bool_]:
        kept = np.ones(len(self.notes), np.bool_)
        for start, end in ranges:
            # The slack absorbs the rounding of onsets to single precision.
            slack = 1e-3 + 1e-6 * abs(end)
            kept[self.onsets_beats.searchsorted(start - slack) : self.onsets_beats.searchsorted(end + slack)] = False
        return kept


class Edge(Struct, frozen=True, gc=False):
    """An aligned passage. Each array has one entry for each pair of notes."""

    query: Side
    source: Side
    semitones: int
    same_pitch: NDArray[np.bool_]
    same_rhythm: NDArray[np.bool_]
    note_bits: NDArray[np.float32]
    place_bits: float
    weight_bits: float
    harmony: bool = False
    """Its pairs are frames of the whole arrangements, each under the next note of a line that plays there."""

    def moved(self, lines: int) -> "Edge":
        """The same passage, in a query that has so many further lines before its own."""
        return replace(self, query=replace(self.query, line=self.query.line + lines))

    def counting(self, counted: NDArray[np.bool_]) -> "Edge":
        """The same passage, with only some of its notes as evidence."""
        note_bits = self.note_bits * counted
        return replace(self, note_bits=note_bits, weight_bits=float(note_bits.sum()) - self.place_bits)


def matching_bits(weights_bits: Iterable[float]) -> float:
    """The score of a matching whose edges have these weights."""
    strongest, *further = sorted(weights_bits, reverse=True) or [0.0]
    return strongest + sum(max(bits - FURTHER_PASSAGE_BITS, 0.0) for bits in further) if further else strongest
