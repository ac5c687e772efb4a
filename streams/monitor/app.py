"""One running monitor: its start, its agents and chores, and its orderly end."""

import asyncio
import gc
import os
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import structlog

from streams.agents.eraser import erase_originals, rewrite_redis_log
from streams.agents.relay import relay_events
from streams.agents.topology import Topology
from streams.contract.records import WorkerReport, now
from streams.monitor import operations
from streams.monitor.facade import Monitor
from streams.monitor.health import Health
from streams.monitor.parts import Parts, open_parts
from streams.replica.warming import warm_up
from streams.runtime.outages import OUTAGES, forever, patiently
from streams.runtime.settings import Settings
from streams.store import keys
from streams.store.generations import ensure_model
from streams.store.lease import Lease
from streams.transport.base import Transport
from streams.transport.inbox import InboxTransport
from streams.transport.kafka import KafkaTransport

log = structlog.get_logger()

TICK_SECONDS = 1.0
FAREWELL_SECONDS = 2


@asynccontextmanager
async def running_monitor(settings: Settings) -> AsyncIterator[Monitor]:
    """The monitor is given at once, and is ready when it has reached its servers and loaded the catalogue."""
    async with open_parts(settings) as parts:
        # A Redis that is not up yet is waited for below; data of another release is refused now.
        with suppress(*OUTAGES):
            await parts.store.check_format()
        service = Service(parts)
        try:
            service.spawn(forever("starting", service.start))
            yield Monitor(parts, service.transport, service.health, service.stage)
        finally:
            await service.stop()


def open_transport(parts: Parts) -> Transport:
    settings = parts.settings
    return (
        KafkaTransport(parts.store, settings) if settings.kafka else InboxTransport(parts.store, settings.queue_limit)
    )


class Service:
    def __init__(self, parts: Parts) -> None:
        self.transport = open_transport(parts)
        self.health = Health(parts.store, self.transport, parts.settings.stall_seconds)
        self._parts = parts
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._lease = Lease(parts.store.redis, "kafka" if parts.settings.kafka else "inbox")
        self._topology = Topology(self.transport, parts.featurizer, parts.matcher, parts.refitter, self._lease)
        self._tasks: list[asyncio.Task[Any]] = []
        self._agents: asyncio.Task[None] | None = None
        self._stage = "connecting"
        self._restarted_at = time.monotonic()

    def stage(self) -> str:
        """`connecting`, `loading`, `starting its agents`, then `running`."""
        return "starting its agents" if self._agents and not self._topology.running else self._stage

    def spawn(self, work: Coroutine[None, None, object]) -> None:
        self._tasks.append(asyncio.create_task(work))

    async def start(self) -> None:
        parts, store = self._parts, self._parts.store
        await store.check_format()
        await ensure_model(store, parts.settings.routing)
        if gaps := await store.durability_gaps():
            log.warning("this Redis can lose accepted uploads and decisions; change its settings", wanted=gaps)
        if parts.settings.dashboard:
            await store.share_public_url()
        if parts.settings.agents:
            await store.redis.hset(keys.META, "transport", "kafka" if parts.settings.kafka else "inbox")
        await parts.library.report_crashes(store.redis)
        if self._stage == "connecting":
            await patiently("connecting to Kafka", self.transport.start)
            self._repeat("listening", store.signals.listen)
            self._stage = "loading"
        await parts.replica.load()
        await parts.library.run(warm_up, parts.replica.view.catalogue.model)
        # Else each full collection walks numba's and Faust's objects, and stops the stream for a tenth of a second.
        gc.freeze()
        self._start_chores()
        self._stage = "running"
        log.info("loaded the catalogue", works=len(parts.replica.view.catalogue))
        await asyncio.Event().wait()

    async def stop(self) -> None:
        """The agents first, then their last events, then the chores. What is cut short here is replayed later."""
        if self._agents:
            self._topology.close()
            await asyncio.wait([self._agents])
            await _briefly(self._drain_outbox())
        await _cancel(self._tasks)
        if self._agents:
            await _briefly(self._lease.release())
            await _briefly(self._parts.store.redis.hdel(keys.WORKERS, self._name))
        await _briefly(self.transport.stop())
        if self._stage == "running":
            await _briefly(self._parts.replica.catch_up())
            with suppress(OSError):
                await self._parts.replica.save()

    def _start_chores(self) -> None:
        parts, store, erase_seconds = self._parts, self._parts.store, self._parts.settings.erase_seconds
        self._repeat("following the catalogue", parts.replica.follow)
        self._repeat("watching the queue", self.health.look, TICK_SECONDS)
        self._repeat("erasing originals", partial(erase_originals, store, parts.originals), TICK_SECONDS)
        self.spawn(patiently("indexing alerts", parts.alert_index.catch_up))
        self._repeat("saving a snapshot", parts.replica.save, erase_seconds)
        if not (parts.settings.dashboard or parts.settings.public_url):
            self._repeat("finding the dashboard", store.adopt_public_url, TICK_SECONDS)
        if not parts.settings.agents:
            return
        self._agents = asyncio.create_task(self._topology.run())
        self._repeat("holding the lease", self._lease.keep)
        self._repeat("reporting", self._report, TICK_SECONDS)
        self._lead("rechecking", parts.rechecker.run_waiting)
        self._lead("judging strays", parts.rechecker.judge_strays, TICK_SECONDS)
        self._lead("rewriting Redis's log", partial(rewrite_redis_log, store), erase_seconds)
        if isinstance(self.transport, KafkaTransport):
            self._lead("relaying events", partial(relay_events, store, self.transport, self._lease, TICK_SECONDS))

    def _repeat(self, what: str, step: Callable[[], Awaitable[object]], pause_seconds: float = 0) -> None:
        self.spawn(forever(what, step, pause_seconds))

    def _lead(self, what: str, step: Callable[[], Awaitable[object]], pause_seconds: float = 0) -> None:
        async def as_leader() -> None:
            await self._lease.until_held()
            await step()

        self._repeat(what, as_leader, pause_seconds)

    async def _report(self) -> None:
        parts, mine = self._parts, self._topology.partitions()
        stalled = self.health.stalled()
        is_stalled = bool(stalled & mine if mine else stalled)
        # Faust's consumer can stop fetching without a word. A new one takes up from the last commit.
        if is_stalled and time.monotonic() - self._restarted_at > parts.settings.stall_seconds:
            self._restarted_at = time.monotonic()
            # A restart mends neither an outage nor a slow batch, which it would only begin again.
            if not (parts.library.is_on_an_upload or await self.health.redis_error()):
                self._topology.restart()
        await parts.library.report_crashes(parts.store.redis)
        numbers = sorted({partition for _, partition in mine})
        worker = WorkerReport(
            self._name, now(), parts.replica.view.generation, numbers, parts.meters.judged, is_stalled
        )
        await operations.report(parts.store, worker, parts.meters.take_latencies())

    async def _drain_outbox(self) -> None:
        while self._lease.held and await self._parts.store.redis.xlen(keys.OUTBOX):
            await asyncio.sleep(0.01)


async def _cancel(tasks: list[asyncio.Task[Any]]) -> None:
    """Libraries that wait with a timeout can swallow a cancellation, so it is repeated."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=0.1)


async def _briefly(step: Awaitable[object]) -> None:
    with suppress(*OUTAGES):
        await asyncio.wait_for(step, FAREWELL_SECONDS)
