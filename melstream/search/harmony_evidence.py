"""Compares the query's whole arrangement with the works that its signature or its lines nominate."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.matching.agreement import Agreement
from melstream.matching.harmony import HarmonyQuery, Warp, agreement
from melstream.matching.lines import FlatLines
from melstream.matching.signature import SIGNATURE_UNITS
from melstream.matching.tempo import length_ratio
from melstream.search.line_evidence import Matchings
from melstream.search.whole_clusters import least_losses, typicalities
from melstream.search.works import Works


class Breadth(NamedTuple):
    """How many works are nominated by signature and by lines, and how many of those are weighed in full."""

    by_signature: int
    by_lines: int
    weighed: int


_BREADTH = Breadth(24, 8, 5)
_BREADTH_ONCE_FOUND, _FOUND_BITS = Breadth(6, 3, 3), 60.0
"""Once the lines have found the song, what is left is to find its other versions, which are the nearest."""
_TRIED_AT_BOTH_PACES = 2
_PROMISE_PER_BIT, _PROMISE_OF_SIGNATURE = 0.3, 15.0
_LEAST_WARPING_SCORE, _FEWEST_FRAMES = 3.0, 24
_SAME_PACE_DOUBLINGS = 0.1
_ROTATIONS = (np.arange(12)[:, None] + np.arange(12)) % 12

Trial = tuple[int, float, int]
"""A work's slot, the stretch of the query's frames, and the semitones from the work up to the query."""


def compare_harmonies(
    lines: FlatLines, query: HarmonyQuery, works: Works, matchings: Matchings, near: NDArray[np.int64]
) -> dict[int, tuple[Warp, Agreement]]:
    """By slot, for the few works whose harmony is most promising. `near` are those in the query's clusters."""
    breadth = _BREADTH_ONCE_FOUND if matchings.scores.max(initial=0) >= _FOUND_BITS else _BREADTH
    signatures, grids = works["signatures"], works["frame_grids"]
    best = np.argsort(-matchings.scores, kind="stable")[: breadth.by_lines]
    nearest = near[least_losses(query.signatures, signatures.take(near, axis=0)).argsort()[: breadth.by_signature]]
    slots = np.concatenate([nearest, matchings.slots[best]])
    slots = slots[grids[slots, 2] > 0]
    likenesses = query.signatures @ signatures[slots].T.astype(np.float32) / SIGNATURE_UNITS**2
    alike = dict(zip(slots.tolist(), likenesses.max(axis=0).tolist(), strict=True))
    trials = {*_likeliest(query, works, slots, likenesses), *_suggested(query, grids, matchings, best)}
    warps: dict[int, Warp] = {}
    for slot, stretch, semitones in sorted(trials):
        chroma = works.frames_of(slot).chroma
        found = query.warp(chroma, stretch, semitones)
        # A few bars of two long works may be no more than one stock figure. If they are more, the lines will say so.
        long_enough = len(found.pairs) >= min(_FEWEST_FRAMES, len(chroma) / 3, len(found.pace.novelty) / 3)
        if long_enough and found.score > (warps[slot].score if slot in warps else _LEAST_WARPING_SCORE):
            warps[slot] = found

    line_bits = dict(zip(matchings.slots[best].tolist(), matchings.scores[best].clip(0).tolist(), strict=True))

    def promise(slot: int) -> float:
        return warps[slot].score + _PROMISE_PER_BIT * line_bits.get(slot, 0) + _PROMISE_OF_SIGNATURE * alike[slot]

    harmonies, weighed = {}, sorted(warps, key=promise)[-breadth.weighed :]
    own, *others = typicalities(np.vstack([query.signatures[:1], signatures[weighed]])).tolist()
    for slot, typicality in zip(weighed, others, strict=True):
        tempo = warps[slot].pace.stretch * query.harmony.frame_seconds / grids.item(slot, 2)
        source = works.lines_of(slot), works.frames_of(slot)
        harmonies[slot] = warps[slot], agreement(lines, source, warps[slot], (alike[slot], tempo, own + typicality))
    return harmonies


def _likeliest(
    query: HarmonyQuery, works: Works, slots: NDArray[np.int64], likenesses: NDArray[np.float32]
) -> Iterator[Trial]:
    """Versions are mostly played at about one speed, and their keys are told by the pitch classes they use most."""
    stretches = 2 ** np.rint(np.log2(works["frame_grids"][slots, 2] / query.harmony.frame_seconds)).clip(-1, 1)
    semitones = (works["key_profiles"][slots] @ query.harmony.mean[_ROTATIONS].T).argmax(axis=1).tolist()
    yield from zip(slots.tolist(), stretches.tolist(), semitones, strict=True)
    for place, row in enumerate(likenesses[:, :_TRIED_AT_BOTH_PACES].argmax(axis=0).tolist()):
        yield slots.item(place), query.signature_stretch(row), semitones[place]


def _suggested(
    query: HarmonyQuery, grids: NDArray[np.float64], matchings: Matchings, best: NDArray[np.int64]
) -> Iterator[Trial]:
    """The pace and key of each of these works' strongest passage."""
    (lines, sources), alignments, *_ = matchings.found
    for work in best[matchings.scores[best] > 0].tolist():
        slot, row = matchings.slots.item(work), matchings.order.item(matchings.bounds.item(work))
        first, stop, _, _ = matchings.passages.table.item(row)
        pairs = slice(first, stop)
        ratio = length_ratio(
            lines.onsets_beats[alignments.query_notes[pairs]], sources.onsets_beats[alignments.source_notes[pairs]]
        )
        stretch = ratio * grids.item(slot, 1) / query.harmony.frames.frame_beats
        if 0.2 < stretch < 5:
            doublings = math.log2(stretch)
            if abs(doublings - round(doublings)) < _SAME_PACE_DOUBLINGS:
                stretch = 2.0 ** round(doublings)
            yield slot, stretch, alignments.table["semitones"].item(row) % 12
