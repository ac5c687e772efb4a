"""From findings to hits, for the works that may be flagged or listed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from melstream.matching.bipartite import FURTHER_PASSAGE_BITS, Edge
from melstream.matching.chance import alert_bits, rivals
from melstream.matching.hit import Hit
from melstream.matching.kinds import kind_of
from melstream.matching.weights import Weights, evidence_weights
from melstream.melody.network import shipped_network
from melstream.search.findings import Findings

_WEAK_HARMONY_SHARE = 0.15


def harmony_bits(log_odds: NDArray[np.float64], weights: Weights) -> NDArray[np.float64]:
    """The weights of passages of harmony. Those too weak to add to anything fall slowly, and so rank near misses."""
    bits = weights.harmony_bits + weights.harmony_scale * log_odds
    return np.maximum(bits, FURTHER_PASSAGE_BITS + _WEAK_HARMONY_SHARE * (bits - FURTHER_PASSAGE_BITS))


def joint_bits(line_bits: NDArray[np.float64], other_bits: NDArray[np.float64]) -> NDArray[np.float64]:
    """The score of a matching of lines once a passage of harmony joins it, as `matching_bits` would give it."""
    weaker = np.minimum(line_bits, other_bits)
    return np.maximum(line_bits, other_bits) + np.maximum(weaker - FURTHER_PASSAGE_BITS, 0.0)


def rank(findings: Findings, size: int, frames: int, top: int) -> list[Hit]:
    """Every hit that is flagged among this many works and frames, and the best `top` of all, in no order."""
    query, works, matchings, harmonies, identical = findings
    harmonised = _weigh_harmonies(findings)
    aligned = matchings.slots.tolist()
    slots = aligned + sorted(harmonised.keys() - aligned)
    scores = np.concatenate([matchings.scores, np.full(len(slots) - len(aligned), -np.inf)])
    if harmonised:
        scores = joint_bits(scores, np.array([harmonised.get(slot, -np.inf) for slot in slots]))
    rival_works = rivals(size, scores, frames if query.harmony else 0)
    listed_bits = np.sort(scores)[-top:][0] if top and slots else np.inf
    wanted = scores >= min(listed_bits, alert_bits(rival_works))
    wanted[[slots.index(slot) for slot in identical]] = True

    hits = []
    for work in np.flatnonzero(wanted).tolist():
        slot = slots[work]
        edges: list[Edge] = matchings.edges(work, works["first_lines"].item(slot)) if work < len(aligned) else []
        bits = harmonised.get(slot, -np.inf)
        if bits > (min(edges[0].weight_bits, FURTHER_PASSAGE_BITS) if edges else -np.inf):
            edges = [edge for edge in edges if edge.weight_bits > FURTHER_PASSAGE_BITS]
            edges.append(harmonies[slot].edge(bits))
            edges.sort(key=lambda edge: -edge.weight_bits)
        hit = Hit(works["numbers"].item(slot), tuple(edges), rival_works, slot in identical)
        if hit.flagged:
            shared = harmonies[slot].shared_share if slot in harmonies else None
            hit = replace(hit, kind=kind_of(hit, query.lines, works.lines_of(slot), shared))
        hits.append(hit)
    return hits


def _weigh_harmonies(findings: Findings) -> dict[int, float]:
    """In bits, by slot."""
    if not findings.harmonies:
        return {}
    features = np.array([passage.features for passage in findings.harmonies.values()]).T.copy()
    bits = harmony_bits(shipped_network("harmony").log_odds(features).astype(float), evidence_weights())
    return dict(zip(findings.harmonies, bits.tolist(), strict=True))
