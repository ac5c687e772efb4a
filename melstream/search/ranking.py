"""From findings to hits, for the works that may be flagged or listed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from melstream.matching.bipartite import FURTHER_PASSAGE_BITS, Edge
from melstream.matching.chance import alert_bits, rivals
from melstream.matching.harmony import harmony_edge
from melstream.matching.hit import Hit
from melstream.matching.kinds import kind_of
from melstream.matching.weights import evidence_weights
from melstream.melody.network import shipped_network
from melstream.search.findings import Findings


def harmony_log_odds(findings: Findings) -> dict[int, float]:
    """By slot: the log odds, from the whole arrangements alone, that the work and the query are one song."""
    if not findings.harmonies:
        return {}
    features = np.column_stack([agreed.features for _, agreed in findings.harmonies.values()])
    return dict(zip(findings.harmonies, shipped_network("harmony").log_odds(features).tolist(), strict=True))


def joint_bits(line_bits: NDArray[np.float64], harmony_bits: NDArray[np.float64]) -> NDArray[np.float64]:
    """The score of a matching of lines once a passage of harmony joins it, as `matching_bits` would give it."""
    weaker = np.minimum(line_bits, harmony_bits)
    return np.maximum(line_bits, harmony_bits) + np.maximum(weaker - FURTHER_PASSAGE_BITS, 0.0)


def rank(findings: Findings, size: int, top: int) -> list[Hit]:
    """Every hit that is flagged in a catalogue of this size, and the best `top` of all, in no order."""
    query, works, matchings, harmonies, identical = findings
    weights = evidence_weights()
    harmony_bits = {
        slot: weights.harmony_bits + weights.harmony_scale * odds for slot, odds in harmony_log_odds(findings).items()
    }
    aligned = matchings.slots.tolist()
    slots = aligned + sorted(harmony_bits.keys() - aligned)
    scores = np.concatenate([matchings.scores, np.full(len(slots) - len(aligned), -np.inf)])
    if harmony_bits:
        scores = joint_bits(scores, np.array([harmony_bits.get(slot, -np.inf) for slot in slots]))
    rival_works = rivals(size, scores)
    listed_bits = np.sort(scores)[-top:][0] if top and slots else np.inf
    wanted = scores >= min(listed_bits, alert_bits(rival_works))
    wanted[[slots.index(slot) for slot in identical]] = True

    hits = []
    for work in np.flatnonzero(wanted).tolist():
        slot = slots[work]
        edges: list[Edge] = matchings.edges(work, works["first_lines"].item(slot)) if work < len(aligned) else []
        bits = harmony_bits.get(slot, -np.inf)
        if bits > (min(edges[0].weight_bits, FURTHER_PASSAGE_BITS) if edges else -np.inf):
            edges = [edge for edge in edges if edge.weight_bits > FURTHER_PASSAGE_BITS]
            edges.append(
                harmony_edge(query.lines, (works.lines_of(slot), works.frames_of(slot)), *harmonies[slot], bits)
            )
            edges.sort(key=lambda edge: -edge.weight_bits)
        hit = Hit(works["numbers"].item(slot), tuple(edges), rival_works, slot in identical)
        if hit.flagged:
            shared = harmonies[slot][1].shared_onsets if slot in harmonies else None
            hit = replace(hit, kind=kind_of(hit, query.lines, works.lines_of(slot), shared))
        hits.append(hit)
    return hits
