"""From weighed alignments to hits, for the works that may be flagged or listed."""

from collections.abc import Mapping

import numpy as np

from melstream.matching.alignment import Alignments, align
from melstream.matching.bipartite import FURTHER_PASSAGE_BITS, MOST_EDGES, Edge, Side, match_edges
from melstream.matching.chance import alert_bits
from melstream.matching.evidence import Evidence, weigh
from melstream.matching.hit import Hit
from melstream.matching.odds import SAME
from melstream.matching.outline import whole_tune_bits
from melstream.matching.query import Query, Seeds
from melstream.search.works import Works

_MOST_TUNE_BITS_PER_BIT = 1.0


def rank(
    query: Query,
    works: Works,
    seeds: Seeds,
    outline_distances: Mapping[int, int],
    identical: list[int],
    catalogue_works: int,
    top: int,
) -> list[Hit]:
    """Every hit that is flagged and the best `top` of all, in no order. `outline_distances` is keyed by slot."""
    lines = works.lines
    alignments = align(query, lines, seeds)
    evidence = weigh(query, lines, alignments)
    slots = works["line_slots"][alignments.table["source_line"]]
    weights = evidence.table["bits"] - evidence.table["place_bits"]
    order = np.lexsort((-weights, slots))
    starts = np.flatnonzero(np.diff(slots[order], prepend=-1))
    leaders = order[starts]

    tune_bits = np.zeros(len(starts))
    if outline_distances:
        for group, (slot, leader) in enumerate(zip(slots[leaders].tolist(), leaders.tolist(), strict=True)):
            if slot in outline_distances:
                row = alignments.table[leader]
                if row["query_line"] == 0 and row["source_line"] == works["first_lines"][slot]:
                    source = lines.pitches[slice(*lines.line_starts[row["source_line"] :][:2])]
                    lead = query.lines.pitches[: query.lines.line_starts[1]]
                    bits = whole_tune_bits(outline_distances[slot], lead, source, row["semitones"])
                    tune_bits[group] = min(bits, _MOST_TUNE_BITS_PER_BIT * evidence.table["bits"][leader])

    further = np.maximum(weights[order] - FURTHER_PASSAGE_BITS, 0.0)
    further[starts] = 0
    at_least = weights[leaders] + tune_bits
    at_most = at_least + np.add.reduceat(further, starts) if len(starts) else at_least
    listed_bits = np.sort(at_least)[-top] if 0 < top <= len(starts) else -np.inf if top else np.inf
    wanted = at_most >= min(listed_bits, alert_bits(catalogue_works))
    if identical:
        wanted |= np.isin(slots[leaders], identical)

    counts = 1 + np.add.reduceat(further > 0, starts) if len(starts) else starts
    hits = []
    for group in np.flatnonzero(wanted).tolist():
        slot = int(slots[leaders[group]])
        rows = order[starts[group] : starts[group] + min(counts[group], MOST_EDGES)].tolist()
        edges = [_edge(query, works, slot, alignments, evidence, row) for row in rows]
        number = int(works["numbers"][slot])
        hits.append(Hit(number, match_edges(edges), catalogue_works, tune_bits.item(group), slot in identical))
    return hits


def _edge(query: Query, works: Works, slot: int, alignments: Alignments, evidence: Evidence, row: int) -> Edge:
    query_line, source_line, _, _, semitones, _ = alignments.table.item(row)
    first, stop, bits, place_bits = evidence.table.item(row)
    notes, source_notes = alignments.query_notes[first:stop], alignments.source_notes[first:stop]
    return Edge(
        Side(query_line, notes - query.lines.line_starts[query_line], query.lines.onsets_beats[notes]),
        Side(
            source_line - works["first_lines"].item(slot),
            source_notes - works["line_starts"][source_line],
            works["onsets_beats"][source_notes],
        ),
        semitones,
        evidence.pitch_classes[first:stop] == SAME,
        evidence.rhythm_classes[first:stop] == SAME,
        evidence.bits[first:stop],
        place_bits,
        bits - place_bits,
    )
