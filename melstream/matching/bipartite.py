"""Chooses the passages that count: a maximum-weight matching between stretches of the query and of the source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from melstream.methods.assignment import heaviest_assignment

Range = tuple[float, float]
"""From the onset of a stretch's first note to the onset of its last, in beats."""

FURTHER_PASSAGE_BITS = 4.0
"""What each passage after the strongest must earn before it counts, so that weak ones never add up to an alert."""
MOST_EDGES = 256


@dataclass(frozen=True, slots=True)
class Side:
    """One work's half of an edge. Notes index the line."""

    line: int
    notes: NDArray[np.int64]
    onsets_beats: NDArray[np.float32]

    @property
    def range_beats(self) -> Range:
        return self.onsets_beats.item(0), self.onsets_beats.item(-1)

    def part(self, pairs: slice) -> "Side":
        return Side(self.line, self.notes[pairs], self.onsets_beats[pairs])

    def outside(self, ranges: Iterable[Range]) -> NDArray[np.bool_]:
        kept = np.ones(len(self.notes), np.bool_)
        for start, end in ranges:
            # The slack absorbs the rounding of onsets to single precision.
            slack = 1e-3 + 1e-6 * abs(end)
            kept[self.onsets_beats.searchsorted(start - slack) : self.onsets_beats.searchsorted(end + slack)] = False
        return kept


@dataclass(frozen=True, slots=True)
class Edge:
    """An aligned passage. Each array has one entry for each pair of notes."""

    query: Side
    source: Side
    semitones: int
    same_pitch: NDArray[np.bool_]
    same_rhythm: NDArray[np.bool_]
    note_bits: NDArray[np.float32]
    place_bits: float
    weight_bits: float

    def counting(self, counted: NDArray[np.bool_]) -> "Edge":
        """The same passage, with only some of its notes as evidence."""
        note_bits = self.note_bits * counted
        return replace(self, note_bits=note_bits, weight_bits=float(note_bits.sum()) - self.place_bits)

    def trimmed(self) -> "Edge":
        """Without the notes at either end that are no evidence."""
        counted = np.flatnonzero(self.note_bits)
        pairs = slice(counted[0], counted[-1] + 1)
        return replace(
            self,
            query=self.query.part(pairs),
            source=self.source.part(pairs),
            same_pitch=self.same_pitch[pairs],
            same_rhythm=self.same_rhythm[pairs],
            note_bits=self.note_bits[pairs],
        )


def matching_bits(weights_bits: Iterable[float]) -> float:
    """The score of a matching whose edges have these weights."""
    strongest, *further = sorted(weights_bits, reverse=True) or [0.0]
    return strongest + sum(max(bits - FURTHER_PASSAGE_BITS, 0.0) for bits in further)


def match_edges(edges: Sequence[Edge]) -> tuple[Edge, ...]:
    """The matching, strongest first. No note of either work counts twice, even if two lines share it."""
    if len(edges) == 1:
        return tuple(edges)
    edges = sorted(edges, key=lambda edge: -edge.weight_bits)
    rows = _nodes([edge.query.range_beats for edge in edges])
    columns = _nodes([edge.source.range_beats for edge in edges])
    heaviest: dict[tuple[int, int], Edge] = {}
    weights = np.zeros((max(*rows, *columns) + 1,) * 2)
    for edge, nodes in zip(edges, zip(rows, columns, strict=True), strict=True):
        weights[nodes] = heaviest.setdefault(nodes, edge).weight_bits
    partners = heaviest_assignment(weights)
    first, *others = (edge for (row, column), edge in heaviest.items() if partners[row] == column)
    matched = [first]
    for edge in others:
        fresh = edge.query.outside(other.query.range_beats for other in matched)
        fresh &= edge.source.outside(other.source.range_beats for other in matched)
        if (remainder := edge.counting(fresh)).weight_bits > FURTHER_PASSAGE_BITS:
            matched.append(remainder.trimmed())
    return tuple(matched)


def _nodes(ranges: Sequence[Range]) -> list[int]:
    """A stretch that lies mostly within a stronger one is the same node."""
    founders: list[Range] = []
    nodes = []
    for start, end in ranges:
        within = (
            n for n, (low, high) in enumerate(founders) if 4 * (min(end, high) - max(start, low)) >= 3 * (end - start)
        )
        nodes.append(next(within, len(founders)))
        if nodes[-1] == len(founders):
            founders.append((start, end))
    return nodes
