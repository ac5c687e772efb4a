"""Turns a search's hits into findings: which pairs are flagged, which are exempt, and which source leads."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from melstream.matching.results import Match
from melstream.search import Hit
from streams.contract.records import Alert, Exemption, WorkInfo
from streams.rules.notes import NEVER, Ages, Notes
from streams.rules.priority import Version, precedes
from streams.store.entries import PUBLIC_PRIORITY

MAX_SOURCES_OF_A_PASSAGE = 3
SAME_PASSAGE_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class Query:
    notes: Notes
    ages: Ages
    owner: str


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
    """What to list, in no order.

    A passage's earliest source always gets a case. Others get one only while the passage has few, and its earliest
    source's has not been dismissed: a second look may find other versions of a tune, and must not pile them up.
    """
    strong = [each for each in candidates if each.hit.flagged or each.unchanged]
    ages = _ages_with_rights(query, strong)
    findings = [
        Finding(each.source.info, _describe(each.hit, query, each))
        for each in candidates
        if not (each.hit.flagged or each.unchanged) and each.hit.edges
    ]
    strong.sort(key=_seniority)
    reduced = [_reduce(query, ages, each) for each in strong]
    counted = [at for at, (_, exemption) in enumerate(reduced) if exemption in (None, "dismissed")]
    explained_by = cache(lambda at: _explained_by(query, strong[at]))
    with_case = [at for at in counted if strong[at].alert or strong[at].dismissed]
    for at, (each, (hit, exemption)) in enumerate(zip(strong, reduced, strict=True)):
        earliest = False
        if at in counted:
            sharing = [
                other
                for other in sorted(with_case)
                if other != at and _share_explained(query, hit, explained_by(other)) >= SAME_PASSAGE_SHARE
            ]
            earliest = not sharing or at < sharing[0]
            if at not in with_case:
                if not earliest and (len(sharing) >= MAX_SOURCES_OF_A_PASSAGE or strong[sharing[0]].dismissed):
                    continue
                with_case.append(at)
        match = each.alert.match if each.alert and each.unchanged and not hit.flagged else _describe(hit, query, each)
        match = msgspec.structs.replace(match, flagged=exemption is None)
        findings.append(Finding(each.source.info, match, exemption, earliest))
    return findings


def same_owner(first: str, second: str) -> bool:
    """Accents and spaces may be encoded either way. Case counts, because an owner may be an account's id."""
    first_words, second_words = (unicodedata.normalize("NFC", owner).split() for owner in (first, second))
    return bool(first_words) and first_words == second_words


def _ages_with_rights(query: Query, strong: Sequence[Candidate]) -> Ages:
    """A note is as old as it is in the publisher's own and licensed works, and public wherever any work's is."""
    ages = query.ages
    for each in strong:
        has_rights = each.licensed or same_owner(query.owner, each.source.info.owner)
        if has_rights or each.source.has_public_domain:
            inherited = query.notes.inherit(each.hit, each.source.notes, each.source.ages)
            ages = np.where((inherited < ages) & (has_rights | (inherited == PUBLIC_PRIORITY)), inherited, ages)
    return ages


def _reduce(query: Query, ages: Ages, candidate: Candidate) -> tuple[Hit, Exemption | None]:
    """The part of a hit that counts against the query or, with the reason why none does, the whole hit."""
    whole, source = candidate.hit, candidate.source
    if same_owner(query.owner, source.info.owner):
        return whole, "same_owner"
    if candidate.licensed:
        return whole, "licensed"
    if candidate.dismissed:
        return whole, "dismissed"
    pairs = [(ages[query.notes.of(edge.query)], source.ages[source.notes.of(edge.source)]) for edge in whole.edges]
    steps: dict[Exemption, list[NDArray[np.bool_]]] = {
        "public_domain": [ours != PUBLIC_PRIORITY for ours, _ in pairs],
        "had_it_first": [precedes(theirs, ours) for ours, theirs in pairs],
    }
    for exemption, counted in steps.items():
        hit = whole.counting(counted)
        if not hit.flagged and (whole.flagged or hit.score < whole.score):
            return whole, exemption
    return hit, None


def _explained_by(query: Query, candidate: Candidate) -> NDArray[np.bool_]:
    """The query's notes that this source has too, or that sound while it is matched."""
    source, onsets = candidate.source, query.notes.onsets_beats
    explained = query.notes.inherit(candidate.hit, source.notes, source.ages) != NEVER
    for start, end in (edge.query.range_beats for edge in candidate.hit.edges):
        explained |= (onsets >= start) & (onsets <= end)
    return explained


def _share_explained(query: Query, hit: Hit, explained: NDArray[np.bool_]) -> float:
    """The share of this hit's evidence, in notes, that an earlier source has too."""
    notes = [note for edge in hit.edges for note in query.notes.of(edge.query)[edge.note_bits != 0].tolist()]
    return float(explained[notes].mean()) if notes else 1.0


def _seniority(candidate: Candidate) -> tuple[int, int]:
    source = candidate.source
    ages = (source.ages[source.notes.of(edge.source)] for edge in candidate.hit.edges)
    oldest = (int(each.min(initial=source.since, where=each != PUBLIC_PRIORITY)) for each in ages)
    return min(oldest, default=source.since), source.number


def _describe(hit: Hit, query: Query, candidate: Candidate) -> Match:
    return hit.describe(query.notes.melody, candidate.source.melody)
