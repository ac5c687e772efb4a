"""Who had a passage first. A lower number is earlier; a reference is earlier than every upload."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from melstream.melody import Melody
from melstream.search import Hit
from streams.records import Range, WorkInfo
from streams.rules.ranges import shared_ranges, subtract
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


def inherited_claims(hit: Hit, query: Melody, source: Version) -> list[Claim]:
    """The stretches of the query that a source has too, each as old as it is in the source. None overlap."""
    claims: list[Claim] = []
    for since, ranges in _oldest_first(source.claims):
        shared = shared_ranges(hit, query, source.melody, ranges)
        claims += [Claim(stretch, since) for stretch in subtract(shared, [claim.range_beats for claim in claims])]
    return claims


def held_first(claims: Sequence[Claim], hit: Hit, query: Melody, source: Version) -> list[Range]:
    """The stretches of the query whose claim is no later than the source's."""
    held = []
    for since, ranges in _oldest_first(claims):
        if since <= source.since:
            older = [kept.range_beats for kept in source.work.kept if kept.since < since]
            held += subtract(ranges, shared_ranges(hit, query, source.melody, older))
    return held


def _oldest_first(claims: Iterable[Claim]) -> list[tuple[int, list[Range]]]:
    by_age = defaultdict(list)
    for claim in claims:
        by_age[claim.since].append(claim.range_beats)
    return sorted(by_age.items())
