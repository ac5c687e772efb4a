"""BMM-Det's compiled loops. A melody is an array with one row per note: pitch, weighted length and emphasis.

The segments of several works are laid side by side as lanes, so that one vector instruction fills the same cell
of many edit-distance tables.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.assignment import heaviest_assignment
from melstream.compiling import kernel
from melstream.methods.notes import SEGMENT_NOTES, STRIDE_NOTES

Features = NDArray[np.float32]
Indices = NDArray[np.int64]
Weights = NDArray[np.float64]

PITCH, LENGTH, EMPHASIS = 0, 1, 2
EDGES_SUMMED = 10

_LANES = 256
_LANES_PER_STEP = 16  # lanes left over from the vector loop would be filled one at a time
_WHOLE_DISTANCE_WEIGHTS = np.log1p(np.exp(-np.arange(4.0 * SEGMENT_NOTES)))


@kernel
def matching_scores(query: Features, works: Features, starts: Indices, stops: Indices, cap: np.float32) -> Weights:
    """The sum of the heaviest matched edges between the query and each of `works[start:stop]`."""
    scores = np.zeros(len(starts))
    first = 0
    while first < len(starts):
        last, lanes = first, 0
        while last < len(starts) and lanes < _LANES:
            lanes += _segment_count(stops[last] - starts[last])
            last += 1
        weights = _edge_weights(query, works, starts[first:last], stops[first:last], lanes, cap)
        lane = 0
        for work in range(first, last):
            segments = _segment_count(stops[work] - starts[work])
            scores[work] = _sum_heaviest(_match(weights, lane, segments)[2])
            lane += segments
        first = last
    return scores


@kernel
def matched_edges(query: Features, source: Features, cap: np.float32) -> tuple[Indices, Indices, Weights]:
    """The query's segment, the source's segment and the weight of every edge in the matching."""
    segments = _segment_count(len(source))
    weights = _edge_weights(query, source, np.full(1, 0), np.full(1, len(source)), segments, cap)
    return _match(weights, np.int64(0), segments)  # type: ignore[arg-type]  # a literal would be compiled again


@kernel
def whole_scores(query: Features, works: Features, starts: Indices, stops: Indices, cap: np.float32) -> Weights:
    """1 / (1 + edit distance) between the whole query and each whole work."""
    scores = np.zeros(len(starts))
    for work in range(len(starts)):
        notes = works[starts[work] : stops[work]]
        costs = np.zeros(len(notes) + 1, np.float32)
        for v in range(len(notes)):
            costs[v + 1] = costs[v] + notes[v, EMPHASIS]
        for u in range(len(query)):
            note = (query[u, PITCH], query[u, LENGTH], query[u, EMPHASIS])
            diagonal = costs[0]
            costs[0] = left = diagonal + note[EMPHASIS]
            for v in range(len(notes)):
                above, other = costs[v + 1], (notes[v, PITCH], notes[v, LENGTH], notes[v, EMPHASIS])
                costs[v + 1] = left = _cheapest_edit(diagonal, above, left, note, other, cap)
                diagonal = above
        if len(query) and len(notes):
            scores[work] = 1 / (1 + costs[-1])
    return scores


@kernel
def _segment_count(notes: int) -> int:
    return (notes + STRIDE_NOTES - 1) // STRIDE_NOTES


@kernel
def _cheapest_edit(diagonal: float, above: float, left: float, note: tuple, other: tuple, cap: np.float32) -> float:
    pitch_cost = abs(note[PITCH] - other[PITCH])
    difference = (pitch_cost if pitch_cost < cap else cap) + abs(note[LENGTH] - other[LENGTH])
    substituted = diagonal + difference * note[EMPHASIS] * other[EMPHASIS]
    deleted, inserted = above + note[EMPHASIS], left + other[EMPHASIS]
    cheaper = substituted if substituted < deleted else deleted
    return cheaper if cheaper < inserted else inserted


@kernel
def _edge_weights(
    query: Features, works: Features, starts: Indices, stops: Indices, lanes: int, cap: np.float32
) -> Weights:
    """One row for each segment of the query, and one column for each segment of the works, then padding."""
    lanes += -lanes % _LANES_PER_STEP
    notes, sizes = np.zeros((SEGMENT_NOTES, 3, lanes), np.float32), np.zeros(lanes, np.int64)
    top_row = np.zeros((SEGMENT_NOTES + 1, lanes), np.float32)
    lane = 0
    for work in range(len(starts)):
        for start in range(starts[work], stops[work], STRIDE_NOTES):
            sizes[lane] = min(SEGMENT_NOTES, stops[work] - start)
            for v in range(sizes[lane]):
                for feature in range(3):
                    notes[v, feature, lane] = works[start + v, feature]
                top_row[v + 1, lane] = top_row[v, lane] + works[start + v, EMPHASIS]
            lane += 1
    weights = np.empty((_segment_count(len(query)), lanes))
    # The cells to the left and on the diagonal get arrays of their own; views of `row` would not be vectorised.
    left, diagonal = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    for segment in range(len(weights)):
        row = top_row.copy()
        for u in range(segment * STRIDE_NOTES, min(segment * STRIDE_NOTES + SEGMENT_NOTES, len(query))):
            note = (query[u, PITCH], query[u, LENGTH], query[u, EMPHASIS])
            diagonal[:] = row[0, 0]
            left[:] = row[0] = row[0, 0] + note[EMPHASIS]
            for v in range(SEGMENT_NOTES):
                cells, pitches, lengths, emphases = row[v + 1], notes[v, PITCH], notes[v, LENGTH], notes[v, EMPHASIS]
                for lane in range(lanes):
                    above, other = cells[lane], (pitches[lane], lengths[lane], emphases[lane])
                    cells[lane] = left[lane] = _cheapest_edit(diagonal[lane], above, left[lane], note, other, cap)
                    diagonal[lane] = above
        _weigh(row, sizes, weights[segment])
    return weights


@kernel
def _weigh(last_row: Features, sizes: Indices, weights: Weights) -> None:
    """Under the authors' settings every distance is whole, and its weight is looked up."""
    all_whole = True
    for lane in range(len(weights)):
        distance = last_row[sizes[lane], lane]
        all_whole &= int(distance) == distance
        weights[lane] = _WHOLE_DISTANCE_WEIGHTS[int(distance)]
    if not all_whole:
        for lane in range(len(weights)):
            weights[lane] = np.log1p(np.exp(-np.float64(last_row[sizes[lane], lane])))


@kernel
def _match(weights: Weights, first_lane: int, segments: int) -> tuple[Indices, Indices, Weights]:
    """The matching between the query's segments and one work's lanes."""
    query_is_rows = len(weights) <= segments
    graph = np.empty((min(len(weights), segments), max(len(weights), segments)))
    for row in range(graph.shape[0]):
        for column in range(graph.shape[1]):
            graph[row, column] = (
                weights[row, first_lane + column] if query_is_rows else weights[column, first_lane + row]
            )
    rows, columns, matched = np.arange(len(graph)), heaviest_assignment(graph), np.empty(len(graph))
    for row in range(len(graph)):
        matched[row] = graph[row, columns[row]]
    return (rows, columns, matched) if query_is_rows else (columns, rows, matched)


@kernel
def _sum_heaviest(weights: Weights) -> float:
    """Overwrites the weights that it sums."""
    total = 0.0
    for _ in range(min(EDGES_SUMMED, len(weights))):
        heaviest = 0
        for edge in range(len(weights)):
            if weights[edge] > weights[heaviest]:
                heaviest = edge
        total += weights[heaviest]
        weights[heaviest] = 0.0
    return total
