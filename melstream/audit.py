"""Finds every pair of similar works in a folder, with no server, and groups them into songs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from melstream.matching.results import Kind
from melstream.melody import Melody
from melstream.search import Catalogue, Model, all_flagged


@dataclass(frozen=True, slots=True)
class Pair:
    """Two similar works. `work` is the one that was listed first."""

    query: Path
    work: Path
    score: float
    kind: Kind


def audit(works: Mapping[Path, Melody]) -> list[Pair]:
    """Each similar pair once, in the order of the works."""
    paths, melodies = list(works), list(works.values())
    catalogue, numbers = Catalogue.of(melodies, Model.initial()), np.arange(len(works))
    best: dict[tuple[int, int], tuple[float, Kind]] = {}
    for number, melody in enumerate(melodies):
        for hit in all_flagged(catalogue, melody, numbers != number):
            pair = max(number, hit.number), min(number, hit.number)
            best[pair] = max(best.get(pair, (-np.inf, hit.kind)), (hit.score, hit.kind))
    return [Pair(paths[query], paths[work], *best[query, work]) for query, work in sorted(best)]


def songs(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """The pairs in groups that have no work in common, the largest first."""
    groups: dict[Path, list[Pair]] = {}
    for pair in pairs:
        large, small = sorted((groups.setdefault(path, []) for path in (pair.query, pair.work)), key=len, reverse=True)
        if small is not large:
            large += small
            groups |= dict.fromkeys(works_in([*small, pair]), large)
        large.append(pair)
    return sorted({id(group): group for group in groups.values()}.values(), key=len, reverse=True)


def works_in(pairs: Iterable[Pair]) -> list[Path]:
    return sorted({path for pair in pairs for path in (pair.query, pair.work)})
