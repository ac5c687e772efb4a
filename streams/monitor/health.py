"""Watches the queue: how long it is, and whether it moves."""

import asyncio
import time
from collections.abc import Callable

import structlog

from streams.contract.records import FORMAT_VERSION
from streams.runtime.outages import OUTAGES, describe
from streams.store import keys
from streams.store.store import Store
from streams.transport.base import Backlog, Transport

log = structlog.get_logger()

REDIS_PATIENCE_SECONDS = 2
WARNING_PAUSE_SECONDS = 60
OUTBOX = (keys.OUTBOX, 0)

# Refused by a Redis that is full or read-only, and otherwise changes nothing.
_PROBE = ("HSETNX", keys.META, "format", FORMAT_VERSION)


class Health:
    def __init__(
        self, store: Store, transport: Transport, stall_seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.backlog = Backlog()
        self._store = store
        self._transport = transport
        self._stall_seconds = stall_seconds
        self._clock = clock
        self._queue_error: str | None = None
        self._heads: dict[tuple[str, int], tuple[object, float]] = {}
        self._warned_at = -float("inf")

    async def look(self) -> None:
        try:
            self.backlog = await self._transport.backlog()
            unsent = await self._store.redis.xrange(keys.OUTBOX, count=1)
        except OUTAGES as error:
            self._queue_error = describe(error)
            # Time spent in an outage is no sign of a stall.
            self._heads = {}
            return
        self._queue_error = None
        now, before = self._clock(), self._heads
        heads = self.backlog.heads | ({OUTBOX: unsent[0][0]} if unsent else {})
        self._heads = {
            name: before[name] if name in before and before[name][0] == head else (head, now)
            for name, head in heads.items()
        }
        if (self.backlog.nears_retention or self.stalled()) and now - self._warned_at > WARNING_PAUSE_SECONDS:
            self._warned_at = now
            if self.backlog.nears_retention:
                log.warning("uploads have waited half of their topic's retention; add workers", lag=self.backlog.lag)
            if self.stalled():
                log.error("the queue is stalled", partitions=sorted(self.stalled()), lag=self.backlog.lag)

    def stalled(self) -> set[tuple[str, int]]:
        """The partitions whose front has not moved for too long."""
        now = self._clock()
        return {name for name, (_, since) in self._heads.items() if now - since > self._stall_seconds}

    async def redis_error(self) -> str | None:
        try:
            async with asyncio.timeout(REDIS_PATIENCE_SECONDS):
                await self._store.redis.execute_command(*_PROBE)
        except OUTAGES as error:
            return describe(error)
        return None

    async def problems(self) -> list[str]:
        problems = []
        if error := await self.redis_error():
            problems.append(f"Redis is failing: {error}")
        elif self._queue_error:
            problems.append(f"the queue cannot be reached: {self._queue_error}")
        if self.stalled():
            problems.append(f"stalled: messages have waited {self._stall_seconds:g} s without progress")
        return problems
