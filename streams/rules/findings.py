"""Turns a search's hits into findings: which pairs are flagged, which are exempt, and which source leads."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from melstream.matching.results import Match
from melstream.melody import Melody
from melstream.search import Hit
from streams.records import Alert, Exemption, Range, WorkInfo
from streams.rules.priority import Version, held_first, inherited_claims
from streams.rules.ranges import share_covered, shared_ranges, with_repeats
from streams.store.entries import Claim

LEAD_LINE = 0
MAX_SOURCES_OF_A_PASSAGE = 3
SAME_PASSAGE_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class Query:
    melody: Melody
    owner: str
    claims: Sequence[Claim] = ()
    public_domain: Sequence[Range] = ()


@dataclass(frozen=True, slots=True)
class Candidate:
    source: Version
    hit: Hit
    licensed: bool = False
    dismissed: bool = False
    alert: Alert | None = None
    """The pair's alert, if it is active."""
    unchanged: bool = False
    """That alert is about these very versions, so a threshold that has moved since does not end it."""


@dataclass(frozen=True, slots=True)
class Finding:
    source: WorkInfo
    match: Match
    exemption: Exemption | None = None
    earliest: bool = False


def assess(query: Query, candidates: Sequence[Candidate]) -> list[Finding]:
    """What to list, in no order. Only the first few sources of any one passage are flagged."""
    strong = [each for each in candidates if each.hit.flagged or each.unchanged]
    public = with_repeats(query.melody, LEAD_LINE, query.public_domain)
    claims = list(query.claims)
    for each in strong:
        public += shared_ranges(each.hit, query.melody, each.source.melody, each.source.work.public_domain)
        if each.licensed or same_owner(query.owner, each.source.info.owner):
            claims += inherited_claims(each.hit, query.melody, each.source)

    findings = [
        Finding(each.source.info, _describe(each.hit, query, each))
        for each in candidates
        if not (each.hit.flagged or each.unchanged) and each.hit.edges
    ]
    passages_taken: list[list[Range]] = []
    for each in sorted(strong, key=partial(_seniority, query)):
        hit, exemption = _reduce(query, each, public, claims)
        earliest = False
        if exemption in (None, "dismissed"):
            ranges = hit.query_ranges_beats()
            earlier = sum(share_covered(ranges, taken) >= SAME_PASSAGE_SHARE for taken in passages_taken)
            if earlier >= MAX_SOURCES_OF_A_PASSAGE and not (each.alert or exemption):
                continue
            passages_taken.append(_with_repeats(hit, query) if len(strong) > 1 else ranges)
            earliest = earlier == 0
        match = each.alert.match if each.alert and each.unchanged and not hit.flagged else _describe(hit, query, each)
        match = msgspec.structs.replace(match, flagged=exemption is None)
        findings.append(Finding(each.source.info, match, exemption, earliest))
    return findings


def same_owner(first: str, second: str) -> bool:
    """Accents and spaces may be encoded either way. Case counts, because an owner may be an account's id."""
    first_words, second_words = (unicodedata.normalize("NFC", owner).split() for owner in (first, second))
    return bool(first_words) and first_words == second_words


def _reduce(
    query: Query, candidate: Candidate, public: list[Range], claims: list[Claim]
) -> tuple[Hit, Exemption | None]:
    """The part of a hit that counts against the query or, with the reason why none does, the whole hit."""
    whole = candidate.hit
    if same_owner(query.owner, candidate.source.info.owner):
        return whole, "same_owner"
    if candidate.licensed:
        return whole, "licensed"
    if candidate.dismissed:
        return whole, "dismissed"
    first = held_first(claims, whole, query.melody, candidate.source)
    steps: list[tuple[Exemption, list[Range]]] = [("public_domain", public), ("had_it_first", public + first)]
    hit, last_beat = whole, max((end for _, end in whole.query_ranges_beats()), default=0.0)
    for exemption, ranges in steps:
        if ranges:
            hit = whole.excluding((start, min(end, last_beat)) for start, end in ranges if start <= last_beat)
            if not hit.flagged and (whole.flagged or hit.score < whole.score):
                return whole, exemption
    return hit, None


def _with_repeats(hit: Hit, query: Query) -> list[Range]:
    line = hit.edges[0].query.line if hit.edges else LEAD_LINE
    return with_repeats(query.melody, line, hit.query_ranges_beats())


def _seniority(query: Query, candidate: Candidate) -> tuple[int, int]:
    source = candidate.source
    ages = [claim.since for claim in inherited_claims(candidate.hit, query.melody, source)] if source.work.kept else []
    return min(ages, default=source.since), source.number


def _describe(hit: Hit, query: Query, candidate: Candidate) -> Match:
    return hit.describe(query.melody, candidate.source.melody)
