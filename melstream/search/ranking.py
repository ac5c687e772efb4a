"""From seeds to hits, for the works that may be flagged or listed."""

import numpy as np
from numpy.typing import NDArray

from melstream.matching.alignment import Alignments, align
from melstream.matching.bipartite import FURTHER_PASSAGE_BITS, MOST_EDGES, Edge, Side, match_edges
from melstream.matching.chance import alert_bits, rivals
from melstream.matching.evidence import Evidence, weigh
from melstream.matching.hit import Hit
from melstream.matching.lines import FlatLines
from melstream.matching.outline import likeness_bits, outline_losses
from melstream.matching.query import Query, Seeds
from melstream.matching.results import Kind
from melstream.search.works import Works


def rank(
    query: Query, outline: NDArray[np.int8], works: Works, seeds: Seeds, identical: list[int], size: int, top: int
) -> list[Hit]:
    """Every hit that is flagged in a catalogue of this size, and the best `top` of all, in no order."""
    if not len(seeds):
        return []
    sources = works.lines
    alignments = align(query, sources, seeds)
    evidence = weigh(query, sources, works.levels, alignments)
    slots = works["line_slots"][alignments.table["source_line"]]
    weights = evidence.table["bits"] - evidence.table["place_bits"]
    tune_bits = _tune_bits(query, outline, works, slots, alignments, evidence)

    # Each work's alignments, strongest first. Only the strongest gains by the likeness of the whole tunes.
    order = np.lexsort((-weights - tune_bits, slots))
    _, starts = np.unique(slots[order], return_index=True)
    further = np.maximum(weights[order] - FURTHER_PASSAGE_BITS, 0.0)
    further[starts] = 0
    leaders = order[starts]
    at_least = weights[leaders] + tune_bits[leaders]
    rival_works = rivals(size, at_least)
    listed_bits = np.sort(at_least)[-top:][0] if top else np.inf
    wanted = at_least + np.add.reduceat(further, starts) >= min(listed_bits, alert_bits(rival_works))
    if identical:
        wanted |= np.isin(slots[leaders], identical)

    hits = []
    counts = np.minimum(1 + np.add.reduceat(further > 0, starts), MOST_EDGES)
    for start, count in zip(starts[wanted].tolist(), counts[wanted].tolist(), strict=True):
        leader, *others = order[start : start + count].tolist()
        slot = slots.item(leader)
        first_line = works["first_lines"].item(slot)
        edges = [_edge(query.lines, sources, first_line, alignments, evidence, leader, tune_bits.item(leader))]
        edges += (_edge(query.lines, sources, first_line, alignments, evidence, row, 0.0) for row in others)
        matched, same = match_edges(edges), slot in identical
        most = 2 * sum(len(edge.note_bits) for edge in matched) > query.lines.line_starts[1]
        kind: Kind = "same_sequence" if same else "version" if most else "passage"
        hits.append(Hit(works["numbers"].item(slot), matched, rival_works, same, kind))
    return hits


def _tune_bits(
    query: Query,
    outline: NDArray[np.int8],
    works: Works,
    slots: NDArray[np.int32],
    alignments: Alignments,
    evidence: Evidence,
) -> NDArray[np.float64]:
    """What the likeness of two lead lines adds to each alignment of them. It can double the evidence at most."""
    if not outline.any():
        return np.zeros(len(slots))
    lines, semitones = alignments.table["source_line"].copy(), alignments.table["semitones"].copy()
    losses = outline_losses(outline, works["outlines"][slots])
    losses[(alignments.table["query_line"] > 0) | (lines != works["first_lines"][slots])] = np.inf
    likeness = likeness_bits(query.lines.pitches[: query.lines.line_starts[1]], works.lines, lines, semitones, losses)
    # Any two scales are alike as wholes.
    figure_free = min(2 * float(query.surprise.novelty[: query.lines.line_starts[1]].mean()), 1.0)
    return figure_free * np.minimum(np.logaddexp2(0, likeness), np.maximum(evidence.table["bits"], 0))


def _edge(
    query: FlatLines,
    sources: FlatLines,
    first_line: int,
    alignments: Alignments,
    evidence: Evidence,
    row: int,
    tune_bits: float,
) -> Edge:
    query_line, source_line, _, _, semitones, _ = alignments.table.item(row)
    first, stop, bits, place_bits = evidence.table.item(row)
    notes, source_notes = alignments.query_notes[first:stop], alignments.source_notes[first:stop]
    return Edge(
        Side(query_line, notes - query.line_starts[query_line], query.onsets_beats[notes]),
        Side(
            source_line - first_line,
            source_notes - sources.line_starts[source_line],
            sources.onsets_beats[source_notes],
        ),
        semitones,
        evidence.same_pitch[first:stop],
        evidence.same_rhythm[first:stop],
        evidence.bits[first:stop] + tune_bits / (stop - first),
        place_bits,
        bits + tune_bits - place_bits,
    )
