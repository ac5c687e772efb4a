"""One atomic change to works, verdicts and alerts, together with the events that announce it."""

import time
import unicodedata
import uuid
from collections.abc import Iterable
from typing import TypeVar

from msgspec.json import decode, encode
from msgspec.structs import replace

from streams.contract.events import AlertChange, CloudEvent, alert_event, verdict_event
from streams.contract.records import Alert, Standing, WorkInfo, alert_id, now
from streams.store import keys, signals
from streams.store.entries import NUMBERS_A_SECOND, REFERENCE_PRIORITY, AlertRow, Change, Job, Rank, RecheckCopies, Work
from streams.store.transaction import Transaction

RECEIPT_SECONDS = 60

Record = TypeVar("Record")


class Ledger:
    """Load what a decision rests on, record the decision, then commit. Getters see this ledger's own writes."""

    def __init__(self, transaction: Transaction, public_url: str, has_outbox: bool) -> None:
        self.transaction = transaction
        self._public_url = public_url
        self._has_outbox = has_outbox

    async def load(
        self,
        *,
        works: Iterable[str] = (),
        subjects: Iterable[str] = (),
        pairs: Iterable[tuple[str, str]] = (),
        alerts: Iterable[str] = (),
        crashes: Iterable[str] = (),
    ) -> None:
        """Subjects are works whose verdict is needed too. A pair brings its licence and its alerts, both ways."""
        subjects, pairs = list(subjects), list(pairs)
        works = [*works, *subjects]
        await self.transaction.read(
            {
                keys.WORKS: works,
                keys.NUMBERS: works,
                keys.STANDINGS: subjects,
                keys.SOURCES: subjects,
                keys.LICENCES: [_licence(*pair) for pair in pairs],
                keys.ALERTS: [*alerts, *(alert_id(*way) for pair in pairs for way in (pair, pair[::-1]))],
                keys.CRASHES: crashes,
            }
        )

    async def load_alerts_of(self, work_ids: Iterable[str]) -> None:
        await self.load(alerts=[alert_id(work, source) for work in work_ids for source in self.sources(work)])

    async def commit(self) -> None:
        await self.transaction.commit()

    def work(self, work_id: str) -> Work:
        return self._get(keys.WORKS, work_id, Work) or Work(work_id)

    def number(self, work_id: str) -> int | None:
        return self._get(keys.NUMBERS, work_id, int)

    def standing(self, work_id: str) -> Standing | None:
        return self._get(keys.STANDINGS, work_id, Standing)

    def is_pending(self, work_id: str) -> bool:
        standing = self.standing(work_id)
        return standing is not None and standing.verdict == "pending"

    def sources(self, work_id: str) -> list[str]:
        return self._get(keys.SOURCES, work_id, list[str]) or []

    def alert(self, identifier: str) -> Alert | None:
        return self._get(keys.ALERTS, identifier, Alert)

    def alerts(self, work_id: str) -> list[Alert]:
        return [alert for source in self.sources(work_id) if (alert := self.alert(alert_id(work_id, source)))]

    def active_alerts(self, work_id: str) -> list[Alert]:
        return [alert for alert in self.alerts(work_id) if alert.active]

    def is_licensed(self, first_id: str, second_id: str) -> bool:
        return self.transaction.get(keys.LICENCES, _licence(first_id, second_id)) is not None

    def crashes(self, step: str) -> int:
        return self._get(keys.CRASHES, step, int) or 0

    def last_revision(self, work_id: str) -> int:
        standing = self.standing(work_id)
        return standing.revision if standing else self.work(work_id).retired_revision

    def put_work(self, work: Work) -> None:
        self.transaction.put(keys.WORKS, work.id, encode(work))

    def put_standing(self, standing: Standing) -> None:
        self.transaction.put(keys.STANDINGS, standing.id, encode(standing))

    def put_licence(self, first_id: str, second_id: str, licensed: bool) -> None:
        self.transaction.put(keys.LICENCES, _licence(first_id, second_id), b"1" if licensed else None)

    def put_verdict(self, standing: Standing) -> Standing:
        """Store a verdict under the next revision, and announce it."""
        standing = replace(standing, revision=self.last_revision(standing.id) + 1, judged_at=now())
        self.put_standing(standing)
        self.announce(standing)
        return standing

    def announce(self, standing: Standing) -> None:
        self._send("verdicts", verdict_event(standing))

    def put_alert(self, alert: Alert, change: AlertChange) -> None:
        event, row = alert_event(alert, change, self._public_url), encode(AlertRow.of(alert))
        self.transaction.put(keys.ALERTS, alert.id, encode(alert))
        self.transaction.put(keys.ALERT_ROWS, alert.id, row)
        if alert.revision == 1:
            upload, source = alert.upload.id, alert.source.id
            self.transaction.put(keys.SOURCES, upload, encode([*self.sources(upload), source]))
            self.transaction.run("SADD", keys.copies(source), upload)
        self.transaction.run("XADD", keys.ALERT_EVENTS, "*", "event", encode(event), "row", row)
        self.transaction.signal(signals.ALERTS)
        self._send("alerts", event)

    def answer(self, work_id: str, ticket: str, standing: Standing | None) -> None:
        """Tell the HTTP request that holds this ticket what came of its upload or withdrawal."""
        if ticket:
            self.transaction.run("SET", keys.receipt(ticket), encode(standing), "EX", RECEIPT_SECONDS)
            self.transaction.run("HDELIF", keys.PENDING, work_id, ticket)
            self.transaction.signal(ticket)

    def count(self, standing: Standing) -> None:
        self.transaction.run("HINCRBY", keys.VERDICT_COUNTS, standing.verdict, 1)

    def add_job(self, job: Job) -> None:
        # The nonce keeps a job that is asked for again while it runs from being crossed off.
        self.transaction.run("HSET", keys.JOBS, encode(job), uuid.uuid4().hex)
        self.transaction.signal(signals.JOBS)

    def register(self, work: Work, melody: bytes, memberships: bytes) -> None:
        """Give a work the next number and its memberships. Any earlier version must be unregistered first."""
        assert work.info is not None
        rank = _rank(work)
        change = encode(Change("add", work.id, rank))
        self.put_work(work)
        self.transaction.run("REGISTER", work.id, melody, memberships, change, encode(rank) if rank else "")
        self.transaction.run("ZADD", keys.LABELS, work.info.received_at.timestamp(), _label(work.info))
        if not work.info.reference:
            self.transaction.run("ZADD", keys.UNJUDGED, time.time(), work.id)
        self.transaction.signal(signals.CATALOGUE)

    def unregister(self, work_id: str) -> None:
        """Delete a work's music from Redis, and have the uploads flagged against it judged again."""
        number, info = self.number(work_id), self.work(work_id).info
        if number is None or info is None:
            return
        for key in (keys.IDS, keys.MELODIES, keys.MEMBERSHIPS, keys.PRIORITIES):
            self.transaction.run("HDEL", key, number)
        self.transaction.run("HDEL", keys.NUMBERS, work_id)
        self.transaction.run("ZREM", keys.LABELS, _label(info))
        self.transaction.run("ZREM", keys.UNJUDGED, work_id)
        self.log(Change("remove"), number)
        self.add_job(RecheckCopies(work_id))

    def relabel(self, before: WorkInfo, after: WorkInfo) -> None:
        self.transaction.run("ZREM", keys.LABELS, _label(before))
        self.transaction.run("ZADD", keys.LABELS, after.received_at.timestamp(), _label(after))

    def rerank(self, work: Work, number: int) -> None:
        if rank := _rank(work):
            self.transaction.run("HSET", keys.PRIORITIES, number, encode(rank))
            self.log(Change("rank", rank=rank), number)

    def erase_files(self, work_id: str, count: int) -> None:
        """Have every data folder delete the first files that were kept under this id."""
        if count:
            self.transaction.run("XADD", keys.ERASURES, "*", "work", work_id, "files", count)

    def log(self, change: Change, number: int = 0) -> None:
        self.transaction.run("XADD", keys.LOG, "*", "number", number, "change", encode(change))
        self.transaction.signal(signals.CATALOGUE)

    def _send(self, topic: str, event: CloudEvent) -> None:
        if self._has_outbox:
            self.transaction.run("XADD", keys.OUTBOX, "*", "topic", topic, "key", event.subject, "event", encode(event))
            self.transaction.signal(signals.OUTBOX)

    def _get(self, key: str, field: str, kind: type[Record]) -> Record | None:
        value = self.transaction.get(key, field)
        return None if value is None else decode(value, type=kind)


def searchable(text: str) -> str:
    """Text as it is compared in a search."""
    return unicodedata.normalize("NFKC", text).casefold()


def _label(info: WorkInfo) -> str:
    return f"{searchable(f'{info.id} {info.title} {info.owner}')}\0{info.id}"


def _licence(first_id: str, second_id: str) -> str:
    return encode(sorted((first_id, second_id))).decode()


def _rank(work: Work) -> Rank | None:
    reference = work.info is not None and work.info.reference
    if reference or work.public_domain:
        return Rank(REFERENCE_PRIORITY, reference, pinned=bool(work.public_domain))
    if work.overtaken:
        return Rank(REFERENCE_PRIORITY, reference, pinned=True)
    if work.kept:
        # Pinned, or an author's new version would be crowded out by the copies of the old one.
        oldest = max(REFERENCE_PRIORITY, min(claim.since for claim in work.kept))
        return Rank(oldest % NUMBERS_A_SECOND, reference, pinned=True)
    return None
