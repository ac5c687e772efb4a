"""Searches for a pack one member at a time, so that each is judged exactly as if it had been sent alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from melstream.matching.hit import Hit
from melstream.melody import Melody
from melstream.melody.medley import split_members


def search_members(pack: Melody, search: Callable[[Melody], Iterable[Hit]], top: int) -> list[Hit]:
    """One hit for each source, with the passages of every member that is flagged for it. Best first.

    Members that only come near a source never add up to a flag.
    """
    by_source = defaultdict(list)
    for first_line, member in split_members(pack):
        for hit in search(member):
            edges = (edge.moved(first_line) for edge in hit.edges)
            by_source[hit.number].append(replace(hit, edges=tuple(edges)))
    merged = []
    for hits in by_source.values():
        best, *others = sorted(hits, key=_strength, reverse=True)
        more = tuple(edge for hit in others if hit.flagged for edge in hit.edges)
        merged.append(replace(best, edges=best.edges + more) if more else best)
    merged.sort(key=_strength, reverse=True)
    return merged[: max(top, sum(hit.flagged for hit in merged))]


def _strength(hit: Hit) -> tuple[bool, float]:
    return hit.flagged, hit.score
