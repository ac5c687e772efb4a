"""The matcher: runs BMM against the members of an upload's clusters, and records its verdict and alerts.

A verdict, its alerts and their events are one commit. A work that has its verdict is not scored again, unless a
recheck asks for that by name.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec.structs import replace

from melstream.melody import Melody
from melstream.search import Hit, is_too_short
from streams.agents.poison import SET_ASIDE_REASON, isolating, set_aside
from streams.contract.records import Metadata, Standing, alert_id
from streams.replica.library import MAX_CRASHES, Library, matching
from streams.replica.replica import Replica
from streams.rules import cases
from streams.rules.findings import Candidate, Finding, Query, assess
from streams.rules.notes import NEVER, Notes
from streams.rules.priority import Version, precedes
from streams.runtime.metrics import Meters
from streams.store import keys
from streams.store.entries import Recheck, Sweep
from streams.store.ledger import Ledger
from streams.store.store import Music, Store
from streams.store.transaction import Outdated

TOO_SHORT_REASON = "the melody has too few notes to tell a copy from chance"


@dataclass(frozen=True, slots=True)
class Subject:
    """An upload being judged, and the numbers of the sources to look at whether or not the search lists them."""

    version: Version
    memberships: bytes
    known_sources: list[int]


class Matcher:
    def __init__(self, store: Store, replica: Replica, library: Library, meters: Meters) -> None:
        self._store = store
        self._replica = replica
        self._library = library
        self._meters = meters

    async def judge(self, work_ids: Sequence[str], again: Mapping[str, Sequence[str]] | None = None) -> None:
        """Give these works their verdicts, through any outage. `again` names those to recheck, each with sources."""

        async def handle(some: Sequence[str]) -> None:
            self._meters.record(await self._store.change(partial(self._judge, some, again or {})))

        await isolating(self._store, list(dict.fromkeys(work_ids)), handle, matching)

    async def check(self, melody: Melody, owner: str) -> list[Finding] | None:
        """What an upload of this melody would be found to resemble, or None if it is too short. Stores nothing."""
        if is_too_short(melody):
            return None
        while True:
            await self._replica.catch_up()
            hits = await self._library.run(lambda: self._replica.view.search(melody))
            try:
                sources = await self._versions(self._store.ledger(), [hit.number for hit in hits])
            except Outdated:
                continue
            notes, candidates = Notes(melody), [Candidate(sources[hit.number], hit) for hit in hits]
            return await self._library.run(assess, Query(notes, np.full(len(notes), NEVER), owner), candidates)

    async def _judge(self, ids: Sequence[str], again: Mapping[str, Sequence[str]], ledger: Ledger) -> list[Standing]:
        await ledger.load(subjects=ids, crashes=map(matching, ids))
        infos = [info for work_id in ids if (info := ledger.work(work_id).info) and not info.reference]
        due = [info.id for info in infos if info.id in again or ledger.is_pending(info.id)]
        await ledger.load_alerts_of(due)
        poisonous = [work_id for work_id in due if ledger.crashes(matching(work_id)) >= MAX_CRASHES]
        if poisonous:
            await self._store.change(partial(_set_aside, poisonous))
            raise Outdated
        if not due:
            return []

        subjects = await self._subjects(ledger, due, again)
        await self._replica.catch_up()
        searches = await self._library.run(lambda: [self._search(subject) for subject in subjects])
        wanted = [
            (subject, number)
            for subject, hits in zip(subjects, searches, strict=True)
            for number in (*subject.known_sources, *(hits or ()))
        ]
        sources = await self._versions(ledger, [number for _, number in wanted], wanted)
        findings = await self._library.run(
            lambda: [self._assess(ledger, *each, sources) for each in zip(subjects, searches, strict=True)]
        )
        verdicts = [_record(ledger, subject.version, found) for subject, found in zip(subjects, findings, strict=True)]
        for subject, hits, verdict in zip(subjects, searches, verdicts, strict=True):
            if hits and verdict:
                _reclaim(
                    ledger, subject.version, verdict, [sources[hit.number] for hit in hits.values() if hit.flagged]
                )
        return [verdict for verdict in verdicts if verdict]

    async def _subjects(self, ledger: Ledger, ids: list[str], again: Mapping[str, Sequence[str]]) -> list[Subject]:
        known = {work_id: set(again.get(work_id, ())) - {work_id} for work_id in ids}
        for work_id, sources in known.items():
            sources.update(alert.source.id for alert in ledger.alerts(work_id) if alert.status != "resolved")
        await ledger.load(works=[source for sources in known.values() for source in sources])
        music = await self._music([number for work_id in ids if (number := ledger.number(work_id))])
        return [
            Subject(
                _version(ledger, number, each),
                each.memberships,
                [source for source in map(ledger.number, known[each.work_id]) if source],
            )
            for number, each in music.items()
        ]

    async def _versions(
        self, ledger: Ledger, numbers: list[int], pairs: Sequence[tuple[Subject, int]] = ()
    ) -> dict[int, Version]:
        music = await self._music(numbers)
        await ledger.load(
            works=[each.work_id for each in music.values()],
            pairs=[(subject.version.work.id, music[number].work_id) for subject, number in pairs],
        )
        return {number: _version(ledger, number, each) for number, each in music.items()}

    async def _music(self, numbers: list[int]) -> dict[int, Music]:
        music = await self._store.music(numbers)
        if len(music) < len(set(numbers)):
            raise Outdated
        return music

    def _search(self, subject: Subject) -> dict[int, Hit] | None:
        version = subject.version
        with self._library.blaming(matching(version.work.id)):
            if is_too_short(version.melody):
                return None
            hits = self._replica.view.search(version.melody, subject.memberships, version.number)
            return {hit.number: hit for hit in hits}

    def _assess(
        self, ledger: Ledger, subject: Subject, hits: dict[int, Hit] | None, sources: dict[int, Version]
    ) -> list[Finding] | None:
        if hits is None:
            return None
        version, compare = subject.version, self._replica.view.catalogue.compare
        with self._library.blaming(matching(version.work.id)):
            missed = {number for number in subject.known_sources if number not in hits}
            hits = hits | {number: compare(version.melody, sources[number].melody) for number in missed}
            candidates = [_candidate(ledger, version, sources[number], hit) for number, hit in hits.items()]
            return assess(Query(version.notes, version.ages, version.info.owner), candidates)


def _version(ledger: Ledger, number: int, music: Music) -> Version:
    work = ledger.work(music.work_id)
    if work.info is None or ledger.number(work.id) != number:
        raise Outdated
    return Version(work, work.info, number, Melody.from_bytes(music.melody))


def _candidate(ledger: Ledger, upload: Version, source: Version, hit: Hit) -> Candidate:
    pair = (upload.work.id, source.work.id)
    alert, reverse = ledger.alert(alert_id(*pair)), ledger.alert(alert_id(*reversed(pair)))
    active = alert if alert and alert.active else None
    return Candidate(
        source,
        hit,
        licensed=ledger.is_licensed(*pair),
        dismissed=active is None and any(each and each.status == "dismissed" for each in (alert, reverse)),
        alert=active,
        unchanged=active is not None
        and (active.upload.received_at, active.source.received_at)
        == (upload.info.received_at, source.info.received_at),
    )


def _record(ledger: Ledger, version: Version, findings: list[Finding] | None) -> Standing | None:
    """Gives the verdict if it is this version's first."""
    work_id = version.work.id
    before = ledger.standing(work_id)
    assert before is not None
    cases.settle_alerts(ledger, version.info, findings or [])
    if findings is None:
        after = replace(before, verdict="too_short", reason=TOO_SHORT_REASON)
    else:
        after = cases.with_matches(before, [cases.source_match(work_id, finding) for finding in findings])
    if before.verdict != "pending":
        cases.revise(ledger, before, after)
        return None
    standing = ledger.put_verdict(after)
    ledger.count(standing)
    ledger.answer(work_id, version.work.ticket, standing)
    ledger.transaction.run("ZREM", keys.UNJUDGED, work_id)
    ledger.transaction.put(keys.CRASHES, matching(work_id), None)
    return standing


def _reclaim(ledger: Ledger, version: Version, verdict: Standing, similar: list[Version]) -> None:
    """Works that arrived later but were registered first, from other partitions, were judged without this one."""
    work = version.work
    overtakers = [each for each in similar if each.number < version.number and precedes(version.since, each.since)]
    for each in overtakers:
        ledger.add_job(Recheck(each.work.id, work.id))
    if overtakers and verdict.verdict == "clear":
        # It leads its tune, and the search lists only a few of the copies.
        work = replace(work, overtaken=True)
        ledger.put_work(work)
        ledger.rerank(work, version.number)
        ledger.add_job(Sweep((work.id,), earlier_only=True))


async def _set_aside(work_ids: Sequence[str], ledger: Ledger) -> None:
    await ledger.load(subjects=work_ids, crashes=map(matching, work_ids))
    await ledger.load_alerts_of(work_ids)
    for work_id in work_ids:
        work, standing = ledger.work(work_id), ledger.standing(work_id)
        if work.info is None or standing is None or ledger.crashes(matching(work_id)) < MAX_CRASHES:
            continue
        for alert in ledger.active_alerts(work_id):
            cases.resolve(ledger, alert, "replaced")
        metadata = Metadata(work.info.owner, work.info.title, work.info.released)
        set_aside(ledger, matching(work_id), work_id, metadata, work.sha256)
        ledger.unregister(work_id)
        ledger.put_work(replace(work, info=None, sha256="", kept=(), public_domain=()))
        standing = ledger.put_verdict(replace(standing, verdict="rejected", reason=SET_ASIDE_REASON, matches=()))
        ledger.count(standing)
        ledger.answer(work_id, work.ticket, standing)
