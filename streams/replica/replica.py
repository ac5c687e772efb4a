"""Loads the view, follows the log, and builds each new generation beside the live one."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import structlog
from msgspec.json import Decoder

from melstream.melody import Melody
from melstream.search import Catalogue
from streams.replica.library import MAX_CRASHES, Library, matching
from streams.replica.snapshots import Snapshots
from streams.replica.view import View
from streams.runtime.background import in_background
from streams.store import keys, signals
from streams.store.alert_index import last_position
from streams.store.entries import Change, Rank
from streams.store.generations import ensure_model, read_generation, read_model
from streams.store.store import Music, Store

log = structlog.get_logger()

PAGE = 256
STAGGER_SECONDS_PER_WORK = 0.0004
_CHANGE = Decoder(Change)
_RANK = Decoder(Rank)


class Step(NamedTuple):
    number: int
    change: Change
    music: Music | None


class Replica:
    view: View
    """Touch it only in the library's thread."""

    def __init__(self, store: Store, library: Library, snapshots: Snapshots) -> None:
        self._store = store
        self._library = library
        self._snapshots = snapshots
        self._lock = asyncio.Lock()
        self._saved_position: str | None = None

    async def load(self) -> None:
        if snapshot := await asyncio.to_thread(self._snapshots.load):
            self.view, self._saved_position = snapshot, snapshot.position
        else:
            self.view = await self._read_everything(live=True)
        await self.catch_up()

    async def catch_up(self) -> None:
        """Apply every change that was committed before this call."""
        async with self._lock:
            while not await self._apply_log(self.view, live=True):
                log.warning("Redis has another history than the catalogue in memory; loading it anew")
                if not await self._store.redis.hexists(keys.META, "generation"):
                    await ensure_model(self._store, self.view.catalogue.model.routing)
                self.view = await self._read_everything(live=True)

    async def follow(self) -> None:
        """Stay current until the view must be built anew; then build it, while the old one goes on matching."""

        async def is_outdated() -> bool:
            await self.catch_up()
            return self.view.needs_reload or self.view.needs_model

        await self._store.signals.wait_for(signals.CATALOGUE, is_outdated)
        # If every process rebuilt at once, none would be left at full speed.
        await asyncio.sleep(random.uniform(0, STAGGER_SECONDS_PER_WORK * len(self.view.catalogue)))
        await self.renew()

    async def renew(self) -> None:
        """Switch to the current generation and features, if the view is on earlier ones."""
        if self.view.needs_reload:
            return await self._swap(await self._read_everything(live=False))
        async with self._lock:
            self.view.needs_model = (await read_generation(self._store)).number != self.view.generation
        if self.view.needs_model:
            view = await self.frozen()
            view.generation, model = await read_model(self._store)
            view.catalogue, view.needs_model = await in_background(view.catalogue.with_model, model), False
            await self._swap(view)

    async def frozen(self) -> View:
        """A copy for slow work in another thread."""
        async with self._lock:
            return await self._library.run(self.view.copy)

    async def save(self) -> None:
        """Write a snapshot, unless nothing has changed since the last."""
        if self.view.position != self._saved_position and not (view := await self.frozen()).needs_reload:
            await in_background(self._snapshots.save, view)
            self._saved_position = view.position

    async def _swap(self, view: View) -> None:
        await self._apply_log(view, live=False)
        async with self._lock:
            await self._apply_log(view, live=False)
            self.view, self._saved_position = view, None
        log.info("switched generation", generation=view.generation, works=len(view.catalogue))

    async def _read_everything(self, live: bool) -> View:
        redis = self._store.redis
        position = await last_position(self._store, keys.LOG)
        generation, model = await read_model(self._store)
        # Numbers must be added in order, and a scan may miss some of those that are given out while it runs.
        last_number = int(await redis.hget(keys.META, "last_number") or 0)
        scanned = {int(number) async for number, _ in redis.hscan_iter(keys.IDS, count=10_000)}
        numbers = sorted(number for number in scanned if number <= last_number)
        view, crashes = View(Catalogue(model), generation, position), await redis.hgetall(keys.CRASHES)
        for start in range(0, len(numbers), PAGE):
            page = numbers[start : start + PAGE]
            music, ranks = await self._store.music(page), await redis.hmget(keys.PRIORITIES, page)
            steps = [
                Step(number, Change("add", rank=_RANK.decode(rank) if rank else None), music.get(number))
                for number, rank in zip(page, ranks, strict=True)
            ]
            await self._apply(view, steps, position, crashes, live)
        return view

    async def _apply_log(self, view: View, live: bool) -> bool:
        """Gives False if the view's position is not in the log.

        A position is a time, so that is how a restored or emptied Redis, or another's snapshot, shows itself.
        """
        while True:
            pipeline = self._store.redis.pipeline(transaction=False)
            entries, crashes = (
                await pipeline.xrange(keys.LOG, view.position, count=PAGE).hgetall(keys.CRASHES).execute()
            )
            if not entries or entries[0][0].decode() != view.position:
                return False
            changes = [(int(fields[b"number"]), _CHANGE.decode(fields[b"change"])) for _, fields in entries[1:]]
            added = [number for number, change in changes if change.kind == "add"]
            music = await self._store.music(added)
            if steps := [Step(number, change, music.get(number)) for number, change in changes]:
                await self._apply(view, steps, entries[-1][0].decode(), crashes, live)
            # Music that has gone may have been replaced further down the log, by a version that keeps its priority.
            if len(entries) < PAGE and len(music) == len(added):
                return True

    async def _apply(
        self, view: View, steps: list[Step], position: str, crashes: dict[bytes, bytes], live: bool
    ) -> None:
        poison = {step.decode() for step, count in crashes.items() if int(count) >= MAX_CRASHES}
        run: Callable[..., Awaitable[Any]] = self._library.run if live else asyncio.to_thread
        blaming = self._library.blaming if live else nullcontext
        for step in await run(_apply_steps, view, steps, position, poison, blaming):
            await self._store.redis.hset(keys.CRASHES, step, MAX_CRASHES)


def _apply_steps(
    view: View, steps: list[Step], position: str, poison: set[str], blaming: Callable[[str], AbstractContextManager]
) -> list[str]:
    """Gives the works that the catalogue failed to take, for the matcher to set aside."""
    failed = []
    for number, change, music in steps:
        view.needs_model |= change.kind == "generation"
        view.needs_reload |= change.kind == "reload"
        if change.kind == "remove":
            view.remove(number)
        elif change.kind == "rank" and change.rank:
            view.rank(number, change.rank)
        elif change.kind == "add" and music and (step := matching(music.work_id)) not in poison:
            try:
                with blaming(step):
                    view.add(number, Melody.from_bytes(music.melody), music.memberships, change.rank)
            except Exception:
                log.exception("the catalogue cannot take a work", work=music.work_id)
                failed.append(step)
    view.position = position
    return failed
