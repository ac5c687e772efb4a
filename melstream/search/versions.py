"""Keeps the list of sources short when the catalogue holds many versions of one tune."""

from collections import defaultdict
from collections.abc import Container, Iterable

import numpy as np
from numpy.typing import NDArray

from melstream.matching.bipartite import OnsetRange
from melstream.matching.hit import Hit

STRONGEST_VERSIONS = 4
EARLIEST_VERSIONS = 2
"""Should the earliest be withdrawn, the next is then known without another search."""


def shortlist(hits: Iterable[Hit], pinned: Container[int], top: int, seniority: NDArray[np.int64] | None) -> list[Hit]:
    """Best first: for each flagged passage its few earliest and strongest sources, then near misses up to `top`."""
    ranked = sorted(hits, key=lambda hit: (not hit.flagged, -hit.score, hit.number))
    flagged = [hit for hit in ranked if hit.flagged]
    if len(flagged) <= STRONGEST_VERSIONS:
        return ranked[: max(top, len(flagged))]
    by_age = sorted(flagged, key=lambda hit: hit.number if seniority is None else seniority.item(hit.number))
    kept = _leading(by_age, EARLIEST_VERSIONS) | _leading(flagged, STRONGEST_VERSIONS)
    kept |= {hit.number for hit in flagged if hit.number in pinned}
    listed = [hit for hit in flagged if hit.number in kept]
    return listed + ranked[len(flagged) :][: max(top - len(listed), 0)]


def _leading(flagged: list[Hit], count: int) -> set[int]:
    """For each passage, the first `count` works in this list that have it."""
    numbers: set[int] = set()
    for _ in range(count):
        numbers |= _explaining([hit for hit in flagged if hit.number not in numbers])
    return numbers


def _explaining(flagged: list[Hit]) -> set[int]:
    """The works that are still flagged without what the works before them in this list explain."""
    explained: defaultdict[tuple[int, bool], list[OnsetRange]] = defaultdict(list)
    numbers = set()
    for hit in flagged:
        if hit.counting([edge.query.outside(explained[edge.query.line, edge.harmony]) for edge in hit.edges]).flagged:
            numbers.add(hit.number)
            for edge in hit.edges:
                explained[edge.query.line, edge.harmony].append(edge.query.range_beats)
    return numbers
