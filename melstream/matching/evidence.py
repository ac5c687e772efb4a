"""Weighs each alignment: under the manner of copying that explains it best, and trimmed to where that holds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide
from melstream.matching.alignment import Alignments, joined_gap
from melstream.matching.lines import FlatLines
from melstream.matching.odds import EVIDENCE_ODDS, NEAR, PITCH_CLASSES, RHYTHM_CLASSES, SAME, Odds
from melstream.matching.query import Query
from melstream.matching.surprise import Surprise

_TEMPO_FOLLOWING = 0.3
_WRONG_FIRST_NOTE_BITS = -2.0
_OPENING_NOTES = 3
_SHARED_OPENING_BITS = 4.0
_TIMED_SKIP_BITS = 1.0

WEIGHT = np.dtype([("first", np.int64), ("stop", np.int64), ("bits", np.float64), ("place_bits", np.float64)])
"""`place_bits` is the price of having tried every place in both lines, and is not yet taken from `bits`."""


class Evidence(NamedTuple):
    """The table has a row for each alignment, and the other arrays an entry for each pair of notes."""

    table: NDArray[np.void]
    bits: NDArray[np.float32]
    pitch_classes: NDArray[np.int8]
    rhythm_classes: NDArray[np.int8]


def weigh(query: Query, sources: FlatLines, alignments: Alignments) -> Evidence:
    pairs = len(alignments.query_notes)
    evidence = Evidence(
        np.empty(len(alignments.table), WEIGHT),
        np.empty(pairs, np.float32),
        np.empty(pairs, np.int8),
        np.empty(pairs, np.int8),
    )
    _weigh(query.lines, query.surprise, sources, alignments, EVIDENCE_ODDS, evidence)
    return evidence


@kernel
def _weigh(
    query: FlatLines, surprise: Surprise, sources: FlatLines, alignments: Alignments, odds: Odds, evidence: Evidence
) -> None:
    notes, source_notes = alignments.query_notes, alignments.source_notes
    step_bits = np.empty(len(notes), np.float32)
    for index in range(len(alignments.table)):
        row, weight = alignments.table[index], evidence.table[index]
        _classify(query, sources, alignments, index, evidence)
        start, source_start = query.line_starts[row.query_line], sources.line_starts[row.source_line]
        weight.bits = -np.inf
        for manner in range(len(odds.skip_bits)):
            running, first, opening, improved = -np.inf, row.first, 0.0, False
            for pair in range(row.first, row.stop):
                note, pitch_class, rhythm_class = (
                    notes[pair],
                    evidence.pitch_classes[pair],
                    evidence.rhythm_classes[pair],
                )
                if pair > row.first:
                    novelty = surprise.novelty[note]
                    skipped = note - notes[pair - 1] + source_notes[pair] - source_notes[pair - 1] - 2
                    skip_bits = odds.skip_bits[manner, skipped]
                    if skipped:
                        skip_bits = (
                            (skip_bits + _TIMED_SKIP_BITS * (rhythm_class == SAME)) * max(novelty, 0.5) / novelty
                        )
                    step_bits[pair] = novelty * (
                        odds.pitch_bits[manner, surprise.pitch_levels[note], pitch_class]
                        + odds.rhythm_bits[manner, surprise.rhythm_levels[note], rhythm_class]
                        + skip_bits
                    )
                    running += step_bits[pair]
                fresh = 0.0 if pitch_class == SAME else _WRONG_FIRST_NOTE_BITS
                if note < start + _OPENING_NOTES and source_notes[pair] < source_start + _OPENING_NOTES:
                    fresh += _SHARED_OPENING_BITS
                if fresh > running:
                    running, first, first_bits = fresh, pair, fresh
                if running > weight.bits:
                    weight.bits, weight.first, weight.stop, opening, improved = (
                        running,
                        first,
                        pair + 1,
                        first_bits,
                        True,
                    )
            if improved:
                evidence.bits[weight.first] = opening
                for pair in range(weight.first + 1, weight.stop):
                    evidence.bits[pair] = step_bits[pair]
        places = (query.line_starts[row.query_line + 1] - start) / max(query.saliences[row.query_line], 0.01)
        places *= (sources.line_starts[row.source_line + 1] - source_start) / max(
            sources.saliences[row.source_line], 0.01
        )
        weight.place_bits = np.log2(places)


@kernel
def _classify(query: FlatLines, sources: FlatLines, alignments: Alignments, index: int, evidence: Evidence) -> None:
    row, notes, source_notes = alignments.table[index], alignments.query_notes, alignments.source_notes
    tempo = float(row.tempo)
    for pair in range(row.first, row.stop):
        semitones = wide(query.pitches[notes[pair]]) - wide(sources.pitches[source_notes[pair]])
        evidence.pitch_classes[pair] = PITCH_CLASSES[abs(semitones - row.semitones)]
        evidence.rhythm_classes[pair] = SAME
        if pair > row.first:
            steps = _gap_over(query.gaps, notes[pair - 1], notes[pair])
            steps -= _gap_over(sources.gaps, source_notes[pair - 1], source_notes[pair])
            evidence.rhythm_classes[pair] = RHYTHM_CLASSES[int(abs(steps - tempo) + 0.5)]
            if evidence.rhythm_classes[pair] <= NEAR:
                tempo += _TEMPO_FOLLOWING * (steps - tempo)


@kernel
def _gap_over(gaps: NDArray[np.uint8], earlier: int, later: int) -> int:
    gap = wide(gaps[later])
    for note in range(earlier + 1, later):
        gap = joined_gap(gap, wide(gaps[note]))
    return gap
