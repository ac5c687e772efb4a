"""Gathers the evidence about a query's candidates: first line against line, then arrangement against arrangement."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.matching.agreement import Agreement
from melstream.matching.harmony import HarmonyQuery, Warp, agreement
from melstream.matching.lines import FlatLines
from melstream.matching.query import Query, Seeds
from melstream.matching.signature import SIGNATURE_UNITS
from melstream.matching.tempo import beat_ratio
from melstream.matching.weights import evidence_weights
from melstream.search.line_evidence import Matchings, line_evidence, match_lines
from melstream.search.model import Model
from melstream.search.routers import Neighbours, pair_seeds
from melstream.search.whole_clusters import least_losses
from melstream.search.wholes import identical_slots, outline_seeds
from melstream.search.works import Works

_SEEDED_AGAIN, _OPEN_BITS = 2, (10.0, 60.0)
_NEAREST_SIGNATURES = 24
_BEST_BY_LINES = 10
_MOST_WEIGHED = 5
_PROMISE_PER_BIT, _PROMISE_OF_SIGNATURE = 0.3, 15.0
_LEAST_WARPING_SCORE = 3.0
_SAME_PACE_DOUBLINGS = 0.1
_ROTATIONS = (np.arange(12)[:, None] + np.arange(12)) % 12


class Findings(NamedTuple):
    query: Query
    works: Works
    matchings: Matchings
    harmonies: dict[int, tuple[Warp, Agreement]]
    """By slot, for the few works whose harmony agrees best."""
    identical: list[int]


def find(query: Query, works: Works, passage_seeds: Seeds, neighbours: Neighbours, model: Model | None) -> Findings:
    """With a model, the few best works whose case is still open are seeded again, as `compare` would seed them."""
    seeds, identical = [passage_seeds], identical_slots(query, works, neighbours.fingerprint)
    if identical:
        seeds.append(np.array([(0, works.first_note(slot), 0) for slot in identical]))
    if query.outline.any():
        seeds.append(outline_seeds(query, works, neighbours.outline))
    matchings = match_lines(line_evidence(query, works, np.concatenate(seeds)), evidence_weights())
    best = np.argsort(-matchings.scores, kind="stable")[:_SEEDED_AGAIN]
    if model and (
        slots := [matchings.slots.item(work) for work in best if _OPEN_BITS[0] < matchings.scores[work] < _OPEN_BITS[1]]
    ):
        again = [
            pair_seeds(query, works.lines_of(slot), model) + np.array([0, works.first_note(slot), 0]) for slot in slots
        ]
        matchings = match_lines(line_evidence(query, works, np.concatenate(again + seeds)), evidence_weights())
    harmonies = _harmonies(query.lines, query.harmony, works, matchings, neighbours.signature) if query.harmony else {}
    return Findings(query, works, matchings, harmonies, identical)


def _harmonies(
    lines: FlatLines, query: HarmonyQuery, works: Works, matchings: Matchings, near: NDArray[np.int64]
) -> dict[int, tuple[Warp, Agreement]]:
    warps = _warps(query, works, matchings, near)
    slots = np.array([*warps], np.int64)
    alike = dict(
        zip(
            warps,
            (query.signatures @ works["signatures"][slots].T.astype(float)).max(0) / SIGNATURE_UNITS**2,
            strict=True,
        )
    )
    line_bits = dict(zip(matchings.slots.tolist(), matchings.scores.tolist(), strict=True))

    def promise(slot: int) -> float:
        return (
            warps[slot].score + _PROMISE_PER_BIT * max(line_bits.get(slot, 0), 0) + _PROMISE_OF_SIGNATURE * alike[slot]
        )

    return {
        slot: (warps[slot], agreement(lines, (works.lines_of(slot), works.frames_of(slot)), warps[slot], alike[slot]))
        for slot in sorted(warps, key=promise)[-_MOST_WEIGHED:]
    }


def _warps(query: HarmonyQuery, works: Works, matchings: Matchings, near: NDArray[np.int64]) -> dict[int, Warp]:
    """The best alignment of frames with each work that its signature or its lines nominate, if it is worth weighing."""
    grids = works["frame_grids"]
    best = np.argsort(-matchings.scores, kind="stable")[:_BEST_BY_LINES]
    nearest = near[least_losses(query.signatures, works["signatures"][near]).argsort()[:_NEAREST_SIGNATURES]]
    slots = np.concatenate([nearest, matchings.slots[best]])
    slots = slots[grids[slots, 2] > 0]
    # Versions are mostly played at about one speed, and their keys are told by the pitch classes that they use most.
    stretches = 2 ** np.rint(np.log2(grids[slots, 2] / query.harmony.frame_seconds)).clip(-1, 1)
    semitones = (works["key_profiles"][slots] @ query.harmony.mean[_ROTATIONS].T).argmax(axis=1)
    trials = {*zip(slots.tolist(), stretches.tolist(), semitones.tolist(), strict=True)}
    trials.update(_suggested(query, grids, matchings, best))
    warps: dict[int, Warp] = {}
    for slot, stretch, shift in sorted(trials):
        found = query.warp(works.frames_of(slot).chroma, stretch, shift)
        if found.score > (warps[slot].score if slot in warps else _LEAST_WARPING_SCORE):
            warps[slot] = found
    return warps


def _suggested(
    query: HarmonyQuery, grids: NDArray[np.float64], matchings: Matchings, best: NDArray[np.int64]
) -> Iterator[tuple[int, float, int]]:
    """The slot, stretch and transposition of each of these works' strongest passage."""
    (lines, sources), alignments, *_ = matchings.found
    for work in best[matchings.scores[best] > 0].tolist():
        slot, row = matchings.slots.item(work), matchings.order.item(matchings.bounds.item(work))
        first, stop, _, _ = matchings.passages.table.item(row)
        pairs = slice(first, stop)
        ratio = beat_ratio(
            lines.onsets_beats[alignments.query_notes[pairs]], sources.onsets_beats[alignments.source_notes[pairs]]
        )
        stretch = ratio * grids.item(slot, 1) / query.harmony.frames.frame_beats
        if 0.2 < stretch < 5:
            doublings = math.log2(stretch)
            if abs(doublings - round(doublings)) < _SAME_PACE_DOUBLINGS:
                stretch = 2.0 ** round(doublings)
            yield slot, stretch, alignments.table["semitones"].item(row) % 12
