"""Chooses the passages that count: a maximum-weight matching between stretches of the query and of the source.

A node is a stretch of one line, so parts that were copied at the same time each count.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.assignment import heaviest_assignment
from melstream.compiling import borrowing_kernel, kernel, wide
from melstream.matching.alignment import Alignments
from melstream.matching.bipartite import FURTHER_PASSAGE_BITS
from melstream.matching.lines import FlatLines

MOST_EDGES = 256

_SAME_ONSET_BEATS = 0.08


class Passages(NamedTuple):
    """Alignments as the matching weighs and trims them. The table is of `WEIGHT` records, with `bits` net of place."""

    table: NDArray[np.void]
    bits: NDArray[np.float32]
    matched: NDArray[np.bool_]


@kernel
def match_passages(
    lines: tuple[FlatLines, FlatLines],
    alignments: Alignments,
    passages: Passages,
    order: NDArray[np.int64],
    bounds: NDArray[np.int64],
    concurrent_share: float,
) -> NDArray[np.float64]:
    """Mark each work's matching, and return its score. Work k has `order[bounds[k]:bounds[k + 1]]`, strongest first."""
    scores = np.zeros(len(bounds) - 1)
    for work in range(len(scores)):
        rows, count = order[bounds[work] : bounds[work + 1]], 1
        while count < min(len(rows), MOST_EDGES) and passages.table[rows[count]].bits > FURTHER_PASSAGE_BITS:
            count += 1
        rows = _assigned(alignments, passages, rows[:count]) if count > 1 else rows[:1].copy()
        passages.matched[rows[0]], scores[work] = True, passages.table[rows[0]].bits
        for place in range(1, len(rows)):
            for earlier in rows[:place]:
                if passages.matched[earlier]:
                    _discount(lines, alignments, passages, rows[place], earlier, concurrent_share)
            if _trim(passages, rows[place]) > FURTHER_PASSAGE_BITS:
                passages.matched[rows[place]] = True
                scores[work] += passages.table[rows[place]].bits - FURTHER_PASSAGE_BITS
    return scores


@kernel
def _assigned(alignments: Alignments, passages: Passages, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """The rows in the heaviest matching, in the same order."""
    left, right = _nodes(alignments.query_notes, passages, rows), _nodes(alignments.source_notes, passages, rows)
    size = max(left.max(), right.max()) + 1
    weights = np.zeros((size, size))
    for place in range(len(rows) - 1, -1, -1):
        weights[left[place], right[place]] = passages.table[rows[place]].bits
    partners, chosen, count = heaviest_assignment(weights), np.empty(len(rows), np.int64), 0
    for place in range(len(rows)):
        if partners[left[place]] == right[place]:
            partners[left[place]], chosen[count] = -1, rows[place]
            count += 1
    return chosen[:count]


@kernel
def _nodes(notes: NDArray[np.int64], passages: Passages, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """A stretch that lies mostly within a stronger one is the same node."""
    nodes, founders, count = np.empty(len(rows), np.int64), np.empty((len(rows), 2), np.int64), 0
    for place, row in enumerate(rows):
        first, last, node = notes[passages.table[row].first], notes[passages.table[row].stop - 1], 0
        while node < count and 4 * (min(last, founders[node, 1]) - max(first, founders[node, 0])) < 3 * (last - first):
            node += 1
        if node == count:
            founders[node, 0], founders[node, 1] = first, last
            count += 1
        nodes[place] = node
    return nodes


@borrowing_kernel
def _discount(
    lines: tuple[FlatLines, FlatLines], alignments: Alignments, passages: Passages, row: int, earlier: int, share: float
) -> None:
    """No note of either work counts twice, even if two lines have it. Other parts' notes beside it count in part."""
    ours, theirs = passages.table[row], passages.table[earlier]
    for side, notes in enumerate((alignments.query_notes, alignments.source_notes)):
        onsets, pitches, other = lines[side].onsets_beats, lines[side].pitches, theirs.first
        first, last = notes[theirs.first], notes[theirs.stop - 1]
        if onsets[notes[ours.first]] > onsets[last] or onsets[notes[ours.stop - 1]] < onsets[first]:
            continue
        for pair in range(ours.first, ours.stop):
            note = notes[pair]
            if first <= note <= last:
                passages.bits[pair] = 0
            elif onsets[first] <= onsets[note] <= onsets[last]:
                while other + 1 < theirs.stop and onsets[notes[other]] < onsets[note] - _SAME_ONSET_BEATS:
                    other += 1
                doubled = abs(onsets[notes[other]] - onsets[note]) <= _SAME_ONSET_BEATS
                if doubled and (wide(pitches[note]) - wide(pitches[notes[other]])) % 12 == 0:
                    passages.bits[pair] = 0
                elif side == 0:
                    passages.bits[pair] *= share


@borrowing_kernel
def _trim(passages: Passages, row: int) -> float:
    """Drop the pairs at either end that are no evidence, and return the passage's new weight."""
    passage = passages.table[row]
    while passage.stop - passage.first > 1 and passages.bits[passage.first] == 0:
        passage.first += 1
    while passage.stop - passage.first > 1 and passages.bits[passage.stop - 1] == 0:
        passage.stop -= 1
    passage.bits = -passage.place_bits
    for pair in range(passage.first, passage.stop):
        passage.bits += passages.bits[pair]
    return float(passage.bits)
