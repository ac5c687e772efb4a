"""Who had a passage first. A lower number is earlier; a reference is earlier than every upload."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from melstream.melody import Melody
from melstream.search import Hit
from streams.records import Range, WorkInfo
from streams.store.entries import REFERENCE_PRIORITY, WHOLE_WORK, Claim, Work


@dataclass(frozen=True, slots=True)
class Version:
    """A work as the catalogue holds it."""

    work: Work
    info: WorkInfo
    number: int
    melody: Melody

    @property
    def since(self) -> int:
        return REFERENCE_PRIORITY if self.info.reference else self.number

    @property
    def claims(self) -> list[Claim]:
        return [Claim(WHOLE_WORK, self.since), *self.work.kept]


def inherited_claims(hit: Hit, source: Version) -> list[Claim]:
    """The stretches of the query that a source has too, each as old as it is in the source."""
    return [
        Claim(stretch, claim.since) for claim in source.claims for stretch in query_ranges(hit, [claim.range_beats])
    ]


def query_ranges(hit: Hit, source_ranges: Iterable[Range]) -> list[Range]:
    """Where these stretches of the source lie in the query."""
    return [
        (float(start), float(end))
        for stretch in source_ranges
        for start, end in hit.query_ranges_beats(None if stretch == WHOLE_WORK else stretch)
    ]


def held_first(claims: Sequence[Claim], hit: Hit, source: Version) -> list[Range]:
    """The stretches of the query whose claim is no later than the source's."""
    ranges = []
    for claim in claims:
        if claim.since <= source.since:
            older = [kept.range_beats for kept in source.work.kept if kept.since < claim.since]
            ranges += subtract(claim.range_beats, query_ranges(hit, older))
    return ranges


def subtract(whole: Range, holes: Iterable[Range]) -> list[Range]:
    start, end = whole
    left = []
    for hole_start, hole_end in sorted(holes):
        if start < min(hole_start, end):
            left.append((start, min(hole_start, end)))
        start = max(start, hole_end)
    return [*left, (start, end)] if start < end else left


def share_covered(ranges: Sequence[Range], cover: Sequence[Range]) -> float:
    """From 0 to 1: how much of the ranges lies inside the cover."""
    length = sum(end - start for start, end in ranges)
    outside = sum(end - start for stretch in ranges for start, end in subtract(stretch, cover))
    return 1 - outside / length if length else 0.0


def oldest_claims(claims: Iterable[Claim]) -> tuple[Claim, ...]:
    """The same claims without overlaps, so that they do not multiply with each new version."""
    kept: list[Claim] = []
    for claim in sorted(claims, key=lambda claim: claim.since):
        stretches = subtract(claim.range_beats, [each.range_beats for each in kept])
        kept += (Claim(stretch, claim.since) for stretch in stretches)
    return tuple(kept)
