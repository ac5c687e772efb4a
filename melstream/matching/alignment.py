"""Grows each seed into an alignment under one transposition and one tempo.

A step may skip up to two notes of either melody. Its rhythm is judged by the whole time it spans, so a note that
was split or merged keeps its place. The band follows the best cell, and growth stops when the score has fallen far.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel, unsigned, wide
from melstream.matching.lines import SAME_GAP_STEPS, STEPS_PER_DOUBLING, FlatLines
from melstream.matching.lookups import runs_holding
from melstream.matching.odds import PITCH_CLASSES, RHYTHM_CLASSES, SEARCH_ODDS, Odds
from melstream.matching.query import Seeds
from melstream.matching.surprise import Surprise
from melstream.sorting import stable_order

_HALF_BAND = 3
_BAND = 2 * _HALF_BAND + 1
_MARGIN = 5
_MOST_ROWS = 2048
_GIVE_UP_BITS = 14.0
# A monotonous melody aligns with itself at every offset. Past these allowances, alignments are kept short.
_PAIRS_PER_NOTE_AND_LINE, _SPARE_PAIRS_PER_LINE, _SPARE_PAIRS = 4, 1000, 1_000_000
_SHORT_ROWS = 24
_COVERING_ALIGNMENTS = 256
_NOTHING = np.float32(-1e9)
_QUERY_STEPS = np.array([1, 2, 3, 1, 1])
_SOURCE_STEPS = np.array([1, 1, 1, 2, 3])
_SUM_STEPS = np.rint(STEPS_PER_DOUBLING * np.log2(1 + 0.5 ** (np.arange(512) / STEPS_PER_DOUBLING))).astype(np.int8)

ALIGNMENT = np.dtype(
    [(name, np.int64) for name in ("query_line", "source_line", "first", "stop", "semitones", "tempo")]
)
"""`first` and `stop` bound its pairs of notes. `semitones` and `tempo` (in gap steps) are query minus source."""


class Alignments(NamedTuple):
    table: NDArray[np.void]
    query_notes: NDArray[np.int64]
    source_notes: NDArray[np.int64]


@kernel
def align(query: FlatLines, surprise: Surprise, sources: FlatLines, seeds: Seeds) -> Alignments:
    """One alignment for each seed that no earlier alignment passes through, ordered by source line."""
    query_lines = runs_holding(query.line_starts, seeds[:, 0])
    source_lines, sorted_by = runs_holding(sources.line_starts, seeds[:, 1]), np.empty(len(seeds))
    for seed in range(len(seeds)):
        sorted_by[seed] = source_lines[seed]
    placed, table = np.empty((len(seeds), 5), np.int64), np.empty(len(seeds), ALIGNMENT)
    for row, seed in enumerate(stable_order(sorted_by)):
        placed[row, 0], placed[row, 1], placed[row, 2] = seeds[seed, 0], seeds[seed, 1], seeds[seed, 2]
        placed[row, 3], placed[row, 4] = query_lines[seed], source_lines[seed]
    count, used, pairs = _align(query, surprise, sources, placed, SEARCH_ODDS, table)
    return Alignments(table[:count], pairs[0][:used], pairs[1][:used])


@kernel
def joined_gap(first: int, second: int) -> int:
    """The gap that lasts as long as both."""
    return max(first, second) + _SUM_STEPS[unsigned(abs(first - second))]


@kernel
def _align(
    query: FlatLines,
    surprise: Surprise,
    sources: FlatLines,
    seeds: NDArray[np.int64],
    odds: Odds,
    table: NDArray[np.void],
) -> tuple[int, int, NDArray[np.int64]]:
    pairs = np.empty((2, 24 * len(seeds) + 4 * _MOST_ROWS), np.int64)
    scores = np.empty((4, _BAND + 2 * _MARGIN), np.float32)
    moves, centres = np.empty((_MOST_ROWS, _BAND), np.uint8), np.zeros(_MOST_ROWS + 3, np.int64)
    count = used = line_count = line_used = wide(0)
    allowance = _PAIRS_PER_NOTE_AND_LINE * len(query.pitches)
    for seed in range(len(seeds)):
        note, source_note, semitones = seeds[seed, 0], seeds[seed, 1], seeds[seed, 2]
        query_line, source_line = seeds[seed, 3], seeds[seed, 4]
        if seed and source_line != seeds[seed - 1, 4]:
            line_count, line_used = count, used
        if _is_covered(table[line_count:count][:_COVERING_ALIGNMENTS], pairs, note, source_note, semitones):
            continue
        spent = used - line_used > allowance + _SPARE_PAIRS_PER_LINE or used > allowance + _SPARE_PAIRS
        most_rows = _SHORT_ROWS if spent else _MOST_ROWS
        if used + 2 * _MOST_ROWS > pairs.shape[1]:
            longer = np.empty((2, 2 * pairs.shape[1]), np.int64)
            for pair in range(used):
                longer[0, pair], longer[1, pair] = pairs[0, pair], pairs[1, pair]
            pairs = longer
        bounds = (
            query.line_starts[query_line],
            query.line_starts[query_line + 1],
            sources.line_starts[source_line],
            sources.line_starts[source_line + 1],
        )
        tempo = _tempo(query.gaps, sources.gaps, note, source_note, bounds)
        row = table[count]
        row.query_line, row.source_line, row.semitones, row.tempo = query_line, source_line, semitones, tempo
        row.first = used
        for direction in (-1, 1):
            anchor = (note, source_note, direction, semitones, tempo)
            end = _extend(query, surprise, sources, anchor, bounds, odds, most_rows, scores, moves, centres)
            used = _trace(anchor, end, moves, centres, pairs, used)
        row.stop = used
        count += 1
    return count, used, pairs


@borrowing_kernel
def _is_covered(table: NDArray[np.void], pairs: NDArray[np.int64], note: int, source_note: int, semitones: int) -> bool:
    for row in table:
        if row.semitones == semitones and pairs[0, row.first] <= note <= pairs[0, row.stop - 1]:
            pair = max(row.first, row.stop - 1 - (pairs[0, row.stop - 1] - note))
            while pairs[0, pair] < note:
                pair += 1
            if abs(pairs[1, pair] - source_note) <= 2:
                return True
    return False


@borrowing_kernel
def _tempo(
    gaps: NDArray[np.uint8], source_gaps: NDArray[np.uint8], note: int, source_note: int, bounds: tuple[int, ...]
) -> int:
    """Of the tempos that the gaps beside the seed suggest, the one that most gaps around it agree with."""
    first = max(-8, bounds[0] + 1 - note, bounds[2] + 1 - source_note)
    stop = min(10, bounds[1] - note, bounds[3] - source_note)
    tempo = most = 0
    for near in range(max(first, -1), min(stop, 3)):
        suggested = wide(gaps[note + near]) - wide(source_gaps[source_note + near])
        agreeing = total = 0
        for offset in range(first, stop):
            steps = wide(gaps[note + offset]) - wide(source_gaps[source_note + offset])
            agrees = abs(steps - suggested) <= SAME_GAP_STEPS
            agreeing += agrees
            total += steps * agrees
        if agreeing > most:
            tempo, most = (2 * total + agreeing) // (2 * agreeing), agreeing
    return tempo


@borrowing_kernel
def _extend(
    query: FlatLines,
    surprise: Surprise,
    sources: FlatLines,
    anchor: tuple[int, ...],
    bounds: tuple[int, ...],
    odds: Odds,
    most_rows: int,
    scores: NDArray[np.float32],
    moves: NDArray[np.uint8],
    centres: NDArray[np.int64],
) -> tuple[int, int]:
    """Fill the band in one direction. Returns the best cell: its row, and its drift from the anchor's diagonal."""
    anchor_note, anchor_source, direction, semitones, tempo = anchor
    rows = min(most_rows, bounds[1] - anchor_note if direction > 0 else anchor_note - bounds[0] + 1)
    columns = bounds[3] - anchor_source if direction > 0 else anchor_source - bounds[2] + 1
    ahead = 0 if direction > 0 else 1  # going backward, the gap just crossed belongs to the following note
    pitch_bits, rhythm_bits, source_pitches, source_gaps = odds[0], odds[1], sources.pitches, sources.gaps
    scores[:] = _NOTHING
    scores[0, _MARGIN + _HALF_BAND] = 0
    best, best_row, best_drift, lead, centre, last_top = np.float32(0), 0, 0, _HALF_BAND, 0, np.float32(0)
    one = two = 0
    for row in range(1, rows):
        note = anchor_note + direction * row
        centre += min(max(lead - _HALF_BAND, -1), 1)
        centres[row] = centre
        gap = wide(query.gaps[note + ahead])
        one, two, three = gap, joined_gap(gap, one), joined_gap(gap, two)
        pitch = wide(query.pitches[note]) - semitones
        pitch_level, rhythm_level = surprise.levels.pitch[note], surprise.levels.rhythm[note + ahead]
        novelty = surprise.novelty[note]
        skip_weight = max(novelty, np.float32(0.5))
        keep, skip, skip_two = novelty * odds[2][0, 0], skip_weight * odds[2][0, 1], skip_weight * odds[2][0, 2]
        back1 = scores[(row - 1) & 3, _MARGIN + centre - centres[row - 1] - 2 :]
        back2 = scores[(row - 2) & 3, _MARGIN + centre - centres[row - 2] + 1 :]
        back3 = scores[(row - 3) & 3, _MARGIN + centre - centres[row - 3] + 2 :]
        top = _NOTHING
        source_one = source_two = 0
        first_column = row + centre - _HALF_BAND
        for column in range(max(first_column - 2, 1), min(first_column, columns)):
            gap = wide(source_gaps[unsigned(anchor_source + direction * column + ahead)])
            source_one, source_two = gap, joined_gap(gap, source_one)
        for cell in range(_BAND):
            column = first_column + cell
            score = _NOTHING
            if 0 < column < columns:
                source_note = anchor_source + direction * column
                gap = wide(source_gaps[unsigned(source_note + ahead)])
                source_three = joined_gap(gap, source_two)
                source_one, source_two = gap, joined_gap(gap, source_one)
                move = 0
                for option, (before, steps, cost) in enumerate(
                    (
                        (back1[cell + 2], one - source_one, keep),
                        (back2[cell], two - source_one, skip),
                        (back3[cell], three - source_one, skip_two),
                        (back1[cell + 1], one - source_two, skip),
                        (back1[cell], one - source_three, skip_two),
                    )
                ):
                    rhythm_class = RHYTHM_CLASSES[unsigned(abs(steps - tempo))]
                    total = before + cost + novelty * rhythm_bits[0, rhythm_level, rhythm_class]
                    move = option if total > score else move
                    score = max(score, total)
                pitch_class = PITCH_CLASSES[unsigned(abs(pitch - wide(source_pitches[unsigned(source_note)])))]
                score += novelty * pitch_bits[0, pitch_level, pitch_class]
                moves[row, cell] = move
                lead = cell if score > top else lead
                top = max(top, score)
            scores[row & 3, _MARGIN + cell] = score
        if top > best:
            best, best_row, best_drift = top, row, centre + lead - _HALF_BAND
        if max(top, last_top) < best - _GIVE_UP_BITS:
            break
        last_top = top
    return best_row, best_drift


@borrowing_kernel
def _trace(
    anchor: tuple[int, ...],
    end: tuple[int, int],
    moves: NDArray[np.uint8],
    centres: NDArray[np.int64],
    pairs: NDArray[np.int64],
    used: int,
) -> int:
    """Append the pairs between the best cell and the anchor in rising order, the anchor with the forward half."""
    (row, drift), direction, first = end, anchor[2], used
    while row > 0 or (row == 0 and direction > 0):
        pairs[0, used], pairs[1, used] = anchor[0] + direction * row, anchor[1] + direction * (row + drift)
        used += 1
        move = moves[row, drift - centres[row] + _HALF_BAND] if row else 0
        row -= _QUERY_STEPS[move]
        drift += _QUERY_STEPS[move] - _SOURCE_STEPS[move]
    if direction > 0:
        for offset in range((used - first) // 2):
            for side in range(2):
                early, late = first + offset, used - 1 - offset
                pairs[side, early], pairs[side, late] = pairs[side, late], pairs[side, early]
    return used
