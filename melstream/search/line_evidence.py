"""Aligns a query's lines with the works that were seeded, and matches each work's passages."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.matching.alignment import Alignments, align
from melstream.matching.assigning import Passages, match_passages
from melstream.matching.bipartite import Edge, Side
from melstream.matching.evidence import AlignmentWeights, weigh
from melstream.matching.fragments import price_fragments
from melstream.matching.lines import FlatLines
from melstream.matching.outline import likeness_bits, outline_losses
from melstream.matching.query import Query, Seeds
from melstream.matching.rests import split_at_rests
from melstream.matching.weights import Weights
from melstream.search.works import Works

_BASS_PITCH, _LOWEST_TUNE_PITCH = 45, 53


class LineEvidence(NamedTuple):
    lines: tuple[FlatLines, FlatLines]
    """The query's, and the whole catalogue's."""
    alignments: Alignments
    evidence: AlignmentWeights
    slots: NDArray[np.int32]
    """Each alignment's work."""
    tune_bits: NDArray[np.float64]


class Matchings(NamedTuple):
    """Each aligned work's matching. Work k has the alignments `order[bounds[k]:bounds[k + 1]]`, strongest first."""

    found: LineEvidence
    passages: Passages
    order: NDArray[np.int64]
    bounds: NDArray[np.int64]
    slots: NDArray[np.int32]
    scores: NDArray[np.float64]

    def edges(self, work: int, first_line: int) -> list[Edge]:
        (query, sources), alignments, evidence, _, _ = self.found
        rows, edges = self.order[self.bounds.item(work) : self.bounds.item(work + 1)], []
        for row in rows[self.passages.matched[rows]].tolist():
            query_line, source_line, _, _, semitones, _ = alignments.table.item(row)
            first, stop, weight_bits, place_bits = self.passages.table.item(row)
            notes, source_notes = alignments.query_notes[first:stop], alignments.source_notes[first:stop]
            source_start = sources.line_starts.item(source_line)
            edges.append(
                Edge(
                    Side(query_line, notes - query.line_starts.item(query_line), query.onsets_beats[notes]),
                    Side(source_line - first_line, source_notes - source_start, sources.onsets_beats[source_notes]),
                    semitones,
                    evidence.same_pitch[first:stop],
                    evidence.same_rhythm[first:stop],
                    self.passages.bits[first:stop],
                    place_bits,
                    weight_bits,
                )
            )
        return edges


def line_evidence(query: Query, works: Works, seeds: Seeds) -> LineEvidence:
    sources = works.lines
    alignments = split_at_rests(query.lines, sources, align(query, sources, seeds))
    evidence = weigh(query, sources, works.levels, alignments)
    price_fragments(sources, alignments, evidence)
    slots = works["line_slots"][alignments.table["source_line"]]
    tune_bits = _tune_bits(query, works, slots, alignments, evidence)
    return LineEvidence((query.lines, sources), alignments, evidence, slots, tune_bits)


def updated(found: LineEvidence, fresh: LineEvidence, slots: list[int]) -> LineEvidence:
    """The evidence in which `fresh` takes the place of all that was found in the works of these slots."""
    [kept], pairs = (found.slots[:, None] != slots).all(axis=1).nonzero(), len(found.evidence.bits)

    def joined(old: tuple[NDArray[Any], ...], new: tuple[NDArray[Any], ...]) -> list[NDArray[Any]]:
        table = np.concatenate([old[0].take(kept), new[0]], dtype=new[0].dtype, casting="no")
        for bound in ("first", "stop"):
            table[bound][len(kept) :] += pairs
        return [table, *map(np.concatenate, zip(old[1:], new[1:], strict=True))]

    return LineEvidence(
        found.lines,
        Alignments(*joined(found.alignments, fresh.alignments)),
        AlignmentWeights(*joined(found.evidence, fresh.evidence)),
        np.concatenate([found.slots[kept], fresh.slots]),
        np.concatenate([found.tune_bits[kept], fresh.tune_bits]),
    )


def match_lines(found: LineEvidence, weights: Weights) -> Matchings:
    passages = Passages(found.evidence.table.copy(), found.evidence.bits.copy(), np.zeros(len(found.slots), np.bool_))
    _weigh_saliences(found.lines, found.alignments, passages, weights[:4])
    order = np.lexsort((-passages.table["bits"] - found.tune_bits, found.slots))
    bounds = _add_tune_bits(passages, order, found.slots, found.tune_bits)
    scores = match_passages(found.lines, found.alignments, passages, order, bounds, weights.concurrent_share)
    return Matchings(found, passages, order, bounds, found.slots[order[bounds[:-1]]], scores)


@kernel
def _weigh_saliences(
    lines: tuple[FlatLines, FlatLines], alignments: Alignments, passages: Passages, weights: tuple[float, ...]
) -> None:
    """Lines that are less like tunes agree by chance more often, and each of their notes proves less."""
    (least, salience_bits, trust_exponent, bass_share), (table, notes, source_notes) = weights, alignments
    for row in range(len(table)):
        query, source = lines[0].saliences[table[row].query_line], lines[1].saliences[table[row].source_line]
        product, passage = (query + least) * (source + least) / (1 + least) ** 2, passages.table[row]
        height = 0.0
        for pair in range(passage.first, passage.stop):
            height += max(lines[0].pitches[notes[pair]], lines[1].pitches[source_notes[pair]])
        depth = (_LOWEST_TUNE_PITCH - height / (passage.stop - passage.first)) / (_LOWEST_TUNE_PITCH - _BASS_PITCH)
        trust = product**trust_exponent * bass_share ** min(max(depth, 0.0), 1.0)
        passage.place_bits -= salience_bits * np.log2(product)
        passage.bits = trust * passage.bits - passage.place_bits
        for pair in range(passage.first, passage.stop):
            passages.bits[pair] *= trust


@kernel
def _add_tune_bits(
    passages: Passages, order: NDArray[np.int64], slots: NDArray[np.int32], tune_bits: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Only each work's strongest alignment gains by the likeness of the whole tunes. Returns the works' bounds."""
    bounds, works = np.full(len(order) + 1, len(order)), 0
    for place, row in enumerate(order):
        if place == 0 or slots[row] != slots[order[place - 1]]:
            bounds[works], passage = place, passages.table[row]
            works += 1
            passage.bits += tune_bits[row]
            for pair in range(passage.first, passage.stop):
                passages.bits[pair] += tune_bits[row] / (passage.stop - passage.first)
    return bounds[: works + 1]


def _tune_bits(
    query: Query, works: Works, slots: NDArray[np.int32], alignments: Alignments, evidence: AlignmentWeights
) -> NDArray[np.float64]:
    """What the likeness of two lead lines adds to each alignment of them. It can double the evidence at most."""
    if not query.outline.any():
        return np.zeros(len(slots))
    lines, semitones = alignments.table["source_line"].copy(), alignments.table["semitones"][:, None].copy()
    losses = outline_losses(query.outline, works["outlines"].take(slots, axis=0))
    losses[(alignments.table["query_line"] > 0) | (lines != works["first_lines"][slots])] = np.inf
    likeness = likeness_bits(query.lines.pitches[: query.lines.line_starts[1]], works.lines, lines, semitones, losses)
    # Any two scales are alike as wholes.
    figure_free = min(2 * float(query.surprise.novelty[: query.lines.line_starts[1]].mean()), 1.0)
    return figure_free * np.minimum(np.logaddexp2(0, likeness[:, 0]), np.maximum(evidence.table["bits"], 0))
