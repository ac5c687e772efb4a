"""Extends an alignment from its anchor, by dynamic programming in a narrow band around the best cell.

A row is a note of the query and a column a note of the source, both counted from the anchor. A row of the band is one
vector. Growth stops when the score has fallen far.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel, unsigned, wide
from melstream.matching.lines import FlatLines, joined_gap
from melstream.matching.odds import FAR, PITCH_BANDS, RHYTHM_BANDS, SEARCH_ODDS
from melstream.matching.surprise import Surprise
from melstream.vectors import FLOAT_LANES, Vector, greatest, lanes_reaching, larger, load, store, where_above, zeros_for

MOST_ROWS = 2048

_HALF_BAND = 3
_GIVE_UP_BITS = 14.0
_NOTHING = np.float32(-1e9)
_LANES = np.arange(FLOAT_LANES, dtype=np.float32)
_MARGIN, _SCORES_WIDTH = 8, 2 * FLOAT_LANES
_QUERY_STEPS = np.array([1, 2, 3, 1, 1])
_SOURCE_STEPS = np.array([1, 1, 1, 2, 3])
_PITCH_BITS, _RHYTHM_BITS, _SKIP_BITS = (table[0] for table in SEARCH_ODDS)
# The rows of `Band.columns`. The band moves on by at most two columns a row.
_COLUMNS = 2 * MOST_ROWS + 5 * FLOAT_LANES
_PITCH, _ONE_GAP, _TWO_GAPS, _THREE_GAPS, _OUTSIDE_LINE = range(_MARGIN, 5 * _COLUMNS, _COLUMNS)


class Band(NamedTuple):
    """Working memory."""

    scores: NDArray[np.float32]
    """Of the last four rows."""
    moves: NDArray[np.float32]
    centres: NDArray[np.int64]
    """How far each row's middle has drifted from the anchor's diagonal."""
    columns: NDArray[np.float32]
    """What is known of each column's note, in the order in which they are met."""


@kernel
def new_band() -> Band:
    scores, moves = np.empty(4 * _SCORES_WIDTH, np.float32), np.empty((MOST_ROWS, FLOAT_LANES), np.float32)
    centres = np.empty(MOST_ROWS + 3, np.int64)
    centres[-2] = centres[-1] = centres[0] = 0
    return Band(scores, moves, centres, np.empty(5 * _COLUMNS, np.float32))


@borrowing_kernel
def extend(
    query: FlatLines,
    surprise: Surprise,
    sources: FlatLines,
    anchor: tuple[int, ...],
    bounds: tuple[int, ...],
    most_rows: int,
    band: Band,
) -> tuple[int, int]:
    """Fill the band in one direction. Returns the best cell: its row, and its drift from the anchor's diagonal."""
    (anchor_note, anchor_source, direction, semitones, tempo), (scores, moves, centres, columns) = anchor, band
    rows = min(most_rows, bounds[1] - anchor_note if direction > 0 else anchor_note - bounds[0] + 1)
    column_count = bounds[3] - anchor_source if direction > 0 else anchor_source - bounds[2] + 1
    ahead = 0 if direction > 0 else 1  # going backward, the gap just crossed belongs to the following note
    for cell in range(0, len(scores), FLOAT_LANES):
        store(scores, cell, zeros_for(scores) + _NOTHING)
    store(columns, _OUTSIDE_LINE - _MARGIN, zeros_for(scores) + _NOTHING)
    scores[_MARGIN + _HALF_BAND] = 0
    best, best_row, best_drift, lead, centre, last_top = np.float32(0), 0, 0, _HALF_BAND, 0, np.float32(0)
    one = two = source_one = source_two = known = 0
    for row in range(1, rows):
        note = anchor_note + direction * row
        centre += min(max(lead - _HALF_BAND, -1), 1)
        centres[row], first = centre, row + centre - _HALF_BAND
        if known < first + 2 * _HALF_BAND:
            for column in range(known + 1, known + FLOAT_LANES + 1):
                columns[unsigned(_OUTSIDE_LINE + column)] = 0 if column < column_count else _NOTHING
                if column < column_count:
                    gap = wide(sources.gaps[unsigned(anchor_source + direction * column + ahead)])
                    columns[unsigned(_THREE_GAPS + column)] = joined_gap(gap, source_two) + tempo
                    source_one, source_two = gap, joined_gap(gap, source_one)
                    columns[unsigned(_TWO_GAPS + column)] = source_two + tempo
                    columns[unsigned(_ONE_GAP + column)] = gap + tempo
                    columns[unsigned(_PITCH + column)] = sources.pitches[unsigned(anchor_source + direction * column)]
            known += FLOAT_LANES
        gap = wide(query.gaps[note + ahead])
        one, two, three = gap, joined_gap(gap, one), joined_gap(gap, two)
        novelty, rhythm_bits = surprise.novelty[note], _RHYTHM_BITS[surprise.levels.rhythm[note + ahead]]
        skip_weight = max(novelty, np.float32(0.5))
        keep, skip, skip_two = novelty * _SKIP_BITS[0], skip_weight * _SKIP_BITS[1], skip_weight * _SKIP_BITS[2]
        back1 = ((row - 1) & 3) * _SCORES_WIDTH + _MARGIN + centre - centres[row - 1]
        back2 = ((row - 2) & 3) * _SCORES_WIDTH + _MARGIN + centre - centres[row - 2] + 1
        back3 = ((row - 3) & 3) * _SCORES_WIDTH + _MARGIN + centre - centres[row - 3] + 2
        options = (
            (back1, one, _ONE_GAP, keep),
            (back2, two, _ONE_GAP, skip),
            (back3, three, _ONE_GAP, skip_two),
            (back1 - 1, one, _TWO_GAPS, skip),
            (back1 - 2, one, _THREE_GAPS, skip_two),
        )
        score, move = zeros_for(scores) + _NOTHING, zeros_for(scores)
        for option in range(len(options)):
            before, steps, source_steps, cost = options[option]
            gain = _bits_by_distance(load(columns, source_steps + first) - steps, RHYTHM_BANDS, rhythm_bits) * novelty
            total = load(scores, before) + cost + gain
            score, move = larger(score, total), where_above(total, score, option, move)
        distances = load(columns, _PITCH + first) - (wide(query.pitches[note]) - semitones)
        score += _bits_by_distance(distances, PITCH_BANDS, _PITCH_BITS[surprise.levels.pitch[note]]) * novelty
        outside = where_above(load(_LANES, 0), 2 * _HALF_BAND, _NOTHING, load(columns, _OUTSIDE_LINE + first))
        score = larger(score + outside, _NOTHING)
        store(scores, (row & 3) * _SCORES_WIDTH + _MARGIN, score)
        store(moves, row * FLOAT_LANES, move)
        top = greatest(score)
        lead = lanes_reaching(score, top)[0] if top > _NOTHING else lead
        if top > best:
            best, best_row, best_drift = top, row, centre + lead - _HALF_BAND
        if max(top, last_top) < best - _GIVE_UP_BITS:
            break
        last_top = top
    return best_row, best_drift


@borrowing_kernel
def _bits_by_distance(differences: Vector, bands: tuple[tuple[int, int], ...], bits: NDArray[np.float32]) -> Vector:
    """What each difference is worth, given the bits of each class."""
    squares, found = differences * differences, zeros_for(bits) + bits[FAR]
    for place in range(len(bands) - 1, -1, -1):
        most, kind = bands[place]
        found = where_above(squares, most * most, found, bits[kind])
    return found


@borrowing_kernel
def trace(anchor: tuple[int, ...], end: tuple[int, int], band: Band, pairs: NDArray[np.int64], used: int) -> int:
    """Append the pairs between the best cell and the anchor in rising order, the anchor with the forward half."""
    (row, drift), direction, first = end, anchor[2], used
    while row > 0 or (row == 0 and direction > 0):
        pairs[0, used], pairs[1, used] = anchor[0] + direction * row, anchor[1] + direction * (row + drift)
        used += 1
        move = int(band.moves[row, drift - band.centres[row] + _HALF_BAND]) if row else 0
        row -= _QUERY_STEPS[move]
        drift += _QUERY_STEPS[move] - _SOURCE_STEPS[move]
    if direction > 0:
        for offset in range((used - first) // 2):
            for side in range(2):
                early, late = first + offset, used - 1 - offset
                pairs[side, early], pairs[side, late] = pairs[side, late], pairs[side, early]
    return used
