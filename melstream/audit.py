"""Finds every pair of similar works in a folder, with no server, and groups them into songs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from melstream.matching.results import Kind
from melstream.melody import Melody
from melstream.search import Catalogue, Model, all_flagged

_MOST_CHANCE_FROM_ONE_SIDE = 0.001
"""A pair has two chances to pass by luck. So a match that only one of the two works finds needs more than an alert."""


@dataclass(frozen=True, slots=True)
class Pair:
    """Two similar works. `work` is the one that was listed first."""

    query: Path
    work: Path
    score: float
    kind: Kind


class _Sighting(NamedTuple):
    score: float
    kind: Kind
    is_sure: bool


def audit(works: Mapping[Path, Melody]) -> list[Pair]:
    """Each similar pair once, in the order of the works. Every work is searched for among all the others."""
    paths, melodies = list(works), list(works.values())
    catalogue, numbers = Catalogue.of(melodies, Model.initial()), np.arange(len(works))
    found: defaultdict[tuple[int, int], list[_Sighting]] = defaultdict(list)
    for number, melody in enumerate(melodies):
        for hit in all_flagged(catalogue, melody, numbers != number):
            is_sure = hit.identical or hit.chance_matches <= _MOST_CHANCE_FROM_ONE_SIDE
            found[max(number, hit.number), min(number, hit.number)].append(_Sighting(hit.score, hit.kind, is_sure))
    return [
        Pair(paths[query], paths[work], max(sightings).score, max(sightings).kind)
        for (query, work), sightings in sorted(found.items())
        if len(sightings) == 2 or sightings[0].is_sure
    ]


def songs(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """The pairs in groups that have no work in common, the largest first."""
    groups: dict[Path, list[Pair]] = {}
    for pair in pairs:
        large, small = sorted((groups.setdefault(path, []) for path in (pair.query, pair.work)), key=len, reverse=True)
        if small is not large:
            large += small
            groups |= {path: large for each in (*small, pair) for path in (each.query, each.work)}
        large.append(pair)
    return sorted({id(group): group for group in groups.values()}.values(), key=len, reverse=True)
