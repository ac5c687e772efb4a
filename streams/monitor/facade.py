"""Everything that the HTTP layer can ask of the monitor. Refusals are the errors of `streams.contract.errors`."""

import asyncio
import functools
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from msgspec.json import decode
from msgspec.structs import replace

from melstream.errors import RefusedFile
from melstream.matching.results import Match
from melstream.melody import Melody, read_melody
from streams.agents.matcher import TOO_SHORT_REASON
from streams.contract.errors import Invalid, NotFound, Unavailable
from streams.contract.records import (
    Alert,
    AlertPage,
    AlertQuery,
    Decision,
    Metadata,
    Operations,
    Range,
    Readiness,
    Standing,
    WorkInfo,
    WorkPage,
    check_id,
    now,
)
from streams.monitor import operations
from streams.monitor.health import Health
from streams.monitor.parts import Parts
from streams.rules import cases, review
from streams.rules.arrivals import standing_of
from streams.runtime.outages import OUTAGES, describe
from streams.store import keys, signals
from streams.store.alert_index import Edge, last_position
from streams.store.entries import WHOLE_WORK, Job, Position, RecheckCopies
from streams.store.generations import request_refit
from streams.transport.base import Transport, Upload

START_PATIENCE_SECONDS = 5
RECHECK_PATIENCE_SECONDS = 5
METRICS_PATIENCE_SECONDS = 3

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _served(
    method: Callable[Concatenate["Monitor", Arguments], Awaitable[Result]],
) -> Callable[Concatenate["Monitor", Arguments], Coroutine[Any, Any, Result]]:
    """Turn an outage into `Unavailable`."""

    @functools.wraps(method)
    async def guarded(self: "Monitor", /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return await method(self, *arguments, **options)
        except OUTAGES as error:
            raise Unavailable(f"a server is failing ({describe(error)}); try again shortly") from error

    return guarded


class Monitor:
    def __init__(self, parts: Parts, transport: Transport, health: Health, stage: Callable[[], str]) -> None:
        self.settings = parts.settings
        self.redis = parts.store.redis
        self._parts = parts
        self._store = parts.store
        self._transport = transport
        self._health = health
        self._stage = stage

    async def submit(self, work_id: str, data: bytes, metadata: Metadata) -> str:
        """Accept an upload. It is durable on return, and the ticket finds its verdict."""
        return await self._send(check_id(work_id), data, metadata)

    async def submit_refused(self, work_id: str, reason: str, metadata: Metadata) -> str:
        """Give a `rejected` verdict, in its turn, to an upload whose file was not read to its end."""
        return await self._send(check_id(work_id), b"", metadata, reason)

    @_served
    async def wait(self, ticket: str, seconds: float) -> Standing | None:
        """The verdict of that very upload, or None if it takes longer."""
        receipt = await self._receipt(ticket, seconds)
        return decode(receipt, type=Standing) if receipt else None

    @_served
    async def withdraw(self, work_id: str, seconds: float = 10) -> bool:
        """Durable on return. Gives False if the withdrawal is still in the queue after this long."""
        # Over Kafka, the upload itself may still be in the queue unseen.
        if not self.settings.kafka and not await self.redis.hexists(keys.WORKS, check_id(work_id)):
            await self.standing(work_id)
        if not await self._receipt(await self._send(check_id(work_id), None, Metadata()), seconds):
            return False
        await self._hasten([RecheckCopies(work_id)])
        return True

    @_served
    async def standing(self, work_id: str) -> Standing:
        if standing := await self._store.standing(check_id(work_id)):
            return standing
        raise NotFound("there is no work with this id")

    @_served
    async def work(self, work_id: str) -> WorkInfo:
        for work in await self._store.works([check_id(work_id)]):
            if work.info:
                return work.info
        raise NotFound("the catalogue holds no work with this id")

    @_served
    async def works_by_id(self, work_ids: list[str]) -> list[WorkInfo]:
        """Those that the catalogue holds."""
        return [work.info for work in await self._store.works(work_ids) if work.info]

    @_served
    async def melody(self, work_id: str) -> Melody:
        while number := await self.redis.hget(keys.NUMBERS, check_id(work_id)):
            if stored := await self.redis.hget(keys.MELODIES, number):
                return Melody.from_bytes(stored)
        raise NotFound("the catalogue holds no work with this id")

    @_served
    async def works(self, text: str = "", offset: int = 0, limit: int = 20) -> WorkPage:
        return await self._store.find_works(text, offset, limit)

    @_served
    async def check(self, data: bytes, owner: str = "") -> tuple[Standing, Melody | None]:
        """The verdict that this file would get. Nothing is stored."""
        await self._until_loaded()
        standing = Standing(id="", verdict="rejected", owner=owner, received_at=now(), judged_at=now())
        try:
            melody = await asyncio.to_thread(read_melody, data)
        except RefusedFile as refusal:
            return replace(standing, reason=str(refusal)), None
        findings = await self._parts.matcher.check(melody, owner)
        if findings is None:
            return replace(standing, verdict="too_short", reason=TOO_SHORT_REASON), melody
        return cases.with_matches(standing, [cases.source_match(None, finding) for finding in findings]), melody

    async def compare_melodies(self, query: Melody, source: Melody) -> Match:
        await self._until_loaded()
        replica = self._parts.replica
        return await self._parts.library.run(
            lambda: replica.view.catalogue.compare(query, source).describe(query, source)
        )

    @_served
    async def alerts(self, query: AlertQuery) -> AlertPage:
        return await self._parts.alert_index.page(query)

    @_served
    async def alert(self, alert_id: str) -> Alert:
        for alert in await self._store.alerts([alert_id]):
            return alert
        raise NotFound("there is no alert with this id")

    @_served
    async def alert_ids(self, query: AlertQuery) -> list[str]:
        """All that pass the filters, sorted, for an export that a live queue cannot shift."""
        return await self._parts.alert_index.ids(query)

    @_served
    async def alerts_by_id(self, alert_ids: list[str]) -> list[Alert]:
        return await self._store.alerts(alert_ids)

    @_served
    async def alert_edges(self, alert_id: str | None, limit: int = 2000) -> list[Edge]:
        """The alerts that connect to this one, nearest first; with None, the newest alerts."""
        if alert_id is None:
            return await self._parts.alert_index.newest_edges(limit)
        alert = await self.alert(alert_id)
        return await self._parts.alert_index.edges_around(alert.upload.id, alert.source.id, limit)

    @_served
    async def decide(
        self, alert_id: str, decision: Decision, *, revision: int | None, reviewer: str, note: str = ""
    ) -> Alert:
        """`revision` is the one that the reviewer saw; if the alert has moved on, this raises `Conflict`."""
        return await self._store.change(lambda it: review.decide(it, alert_id, decision, revision, reviewer, note))

    @_served
    async def reopen(self, alert_id: str, *, revision: int | None, reviewer: str, note: str = "") -> Alert:
        return await self._store.change(lambda it: review.decide(it, alert_id, None, revision, reviewer, note))

    @_served
    async def license(self, first_id: str, second_id: str, licensed: bool = True) -> None:
        """Holds in both directions, and may precede either upload."""
        pair = (check_id(first_id), check_id(second_id))
        await self._hasten(await self._store.change(lambda it: review.license_pair(it, *pair, licensed)))

    async def mark_public_domain(self, work_id: str, range_beats: Range | None = None) -> Standing:
        """Mark a passage or, with no range, the whole work."""
        return await self._mark(work_id, range_beats or WHOLE_WORK)

    async def unmark_public_domain(self, work_id: str) -> Standing:
        return await self._mark(work_id, None)

    @_served
    async def alert_events(self, after: str, seconds: float = 0, limit: int = 200) -> list[tuple[str, bytes]]:
        """The position and JSON of the events after a position, waiting this long for the first. "0" is the start."""
        if not re.fullmatch(r"[0-9]{1,19}(-[0-9]{1,19})?", after):
            raise Invalid("a position in the log of alerts is 0, or the id of a server-sent event")
        read = partial(self.redis.xrange, keys.ALERT_EVENTS, f"({after}", count=limit)
        entries = await self._store.signals.wait_for(signals.ALERTS, read, seconds)
        return [(entry.decode(), fields[b"event"]) for entry, fields in entries]

    @_served
    async def last_alert_position(self) -> str:
        return await last_position(self._store, keys.ALERT_EVENTS)

    @_served
    async def request_refit(self) -> None:
        await request_refit(self._store)

    async def readiness(self) -> Readiness:
        problems = await self._health.problems()
        if (stage := self._stage()) != "running":
            problems.append(f"the monitor is {stage}")
        return Readiness(not problems, problems)

    @_served
    async def operations(self) -> Operations:
        await self._until_loaded()
        parts = self._parts
        clusters = await parts.library.run(lambda: operations.describe_clusters(parts.replica.view))
        return await operations.summarize(
            self._store, self._health.backlog, await parts.alert_index.status_counts(), clusters
        )

    async def metrics(self) -> bytes:
        """In Prometheus's text format. It answers in an outage or a stall too."""
        figures = None
        with suppress(Unavailable, TimeoutError):
            figures = await asyncio.wait_for(self.operations(), METRICS_PATIENCE_SECONDS)
        return self._parts.meters.render((await self.readiness()).ready, bool(self._health.stalled()), figures)

    @_served
    async def _send(self, work_id: str, data: bytes | None, metadata: Metadata, refusal: str = "") -> str:
        await self._until_past("connecting")
        arrival = Position(0, 0, int(time.time() * 1000))
        upload = Upload(work_id, data, metadata, refusal, uuid.uuid4().hex, arrival)
        await self._transport.send(upload, None if upload.is_withdrawal else standing_of(upload, "pending"))
        return upload.ticket

    async def _receipt(self, ticket: str, seconds: float) -> bytes | None:
        async def look() -> bytes | None:
            # The upload is safe in the queue, so an outage is only a longer wait.
            with suppress(*OUTAGES):
                return await self.redis.get(keys.receipt(ticket))
            return None

        return await self._store.signals.wait_for(ticket, look, seconds)

    @_served
    async def _mark(self, work_id: str, range_beats: Range | None) -> Standing:
        check_id(work_id)
        await self._hasten(await self._store.change(lambda it: review.mark_public_domain(it, work_id, range_beats)))
        return await self.standing(work_id)

    async def _hasten(self, jobs: Sequence[Job]) -> None:
        """Run queued jobs now, so that the caller's next request sees their effect. A worker finishes long ones."""
        with suppress(Unavailable, *OUTAGES):
            await self._until_loaded()
            await asyncio.wait_for(self._parts.rechecker.run(jobs), RECHECK_PATIENCE_SECONDS)

    async def _until_loaded(self) -> None:
        await self._until_past("connecting", "loading")

    async def _until_past(self, *stages: str) -> None:
        deadline = time.monotonic() + START_PATIENCE_SECONDS
        while (stage := self._stage()) in stages:
            if time.monotonic() > deadline:
                raise Unavailable(f"the monitor is {stage}; try again shortly")
            await asyncio.sleep(0.02)
