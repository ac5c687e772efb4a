"""Loads the view, follows the record, and builds each new generation beside the live one."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import structlog

from melstream.search import Catalogue
from streams.actions.arrivals import MAX_CRASHES
from streams.cache.centroids import Centroids
from streams.cache.signals import Signals
from streams.record import faults, signals, versions
from streams.record.database import Database
from streams.record.transaction import Transaction
from streams.record.versions import Rank
from streams.replica.features import Features
from streams.replica.melodies import Decoded, Melodies, decode
from streams.replica.snapshots import Snapshots
from streams.replica.threads import ComputeThread
from streams.replica.view import Basis, View
from streams.runtime.background import in_background
from streams.runtime.outages import describe

log = structlog.get_logger()

PAGE = 256
STAGGER_SECONDS_PER_WORK = 0.0004


class News(NamedTuple):
    """What the record has that a view lacks, with at most a page of new works."""

    basis: Basis
    generation: int
    position: int
    changed: list[Rank]
    added: list[Rank]
    melodies: Decoded
    crashes: Counter[str]


class Replica:
    view: View
    """Touch its catalogue only in the searching thread."""

    def __init__(
        self,
        database: Database,
        centroids: Centroids,
        wakeups: Signals,
        melodies: Melodies,
        thread: ComputeThread,
        snapshots: Snapshots,
    ) -> None:
        self._database = database
        self._centroids = centroids
        self._wakeups = wakeups
        self._melodies = melodies
        self._thread = thread
        self._snapshots = snapshots
        self._lock = asyncio.Lock()
        self._saved_position: int | None = None

    async def load(self) -> None:
        snapshot = await asyncio.to_thread(self._snapshots.load)
        if snapshot and snapshot.basis == await self._database.read(_basis):
            self.view, self._saved_position = snapshot, snapshot.position
        else:
            self.view = await self._read_everything(live=True)
        await self.catch_up()

    async def catch_up(self) -> News:
        """Apply every change that was committed before this call."""
        async with self._lock:
            while (news := await self._apply_news(self.view, live=True)) is None:
                log.warning("the record has another history than the catalogue in memory; loading it anew")
                self.view = await self._read_everything(live=True)
            return news

    async def follow(self) -> None:
        """Stay current until the view must be built anew; then build it, while the old one goes on matching."""

        async def is_outdated() -> bool:
            news = await self.catch_up()
            return (news.basis, news.generation) != (self.view.basis, self.view.generation)

        await self._wakeups.wait_for(signals.CATALOGUE, is_outdated)
        # If every process rebuilt at once, none would be left at full speed.
        await asyncio.sleep(random.uniform(0, STAGGER_SECONDS_PER_WORK * len(self.view.catalogue)))
        await self.renew()

    async def renew(self) -> None:
        """Switch to the current generation and melodies, if the view is on earlier ones."""
        news = await self.catch_up()
        if news.basis != self.view.basis:
            await self._swap(await self._read_everything(live=False))
        elif news.generation != self.view.generation:
            view = await self.frozen()
            view.generation, model = await self._centroids.current()
            view.catalogue = await in_background(view.catalogue.with_model, model)
            await self._swap(view)

    async def frozen(self) -> View:
        """A copy for slow work in another thread."""
        async with self._lock:
            return await self._thread.run(self.view.copy)

    async def save(self) -> None:
        """Write a snapshot, unless nothing has changed since the last."""
        if self.view.position != self._saved_position:
            view = await self.frozen()
            await in_background(self._snapshots.save, view)
            self._saved_position = view.position

    async def _swap(self, view: View) -> None:
        await self._apply_news(view, live=False)
        async with self._lock:
            await self._apply_news(view, live=False)
            self.view, self._saved_position = view, None
        log.info("switched generation", generation=view.generation, works=len(view.catalogue))

    async def _read_everything(self, live: bool) -> View:
        generation, model = await self._centroids.current()
        basis, position = await self._database.read(lambda tx: (_basis(tx), tx.state.last_change))
        view = View(Catalogue(model), generation, basis, position)
        await self._apply_news(view, live)
        return view

    async def _apply_news(self, view: View, live: bool) -> News | None:
        """Gives None if the record was restored or rolled back, and so never had the changes that the view has."""
        run: Callable[..., Awaitable[Any]] = self._thread.run if live else asyncio.to_thread
        blaming = self._thread.blaming if live else nullcontext
        while True:
            news = await self._database.read(_news, view.position, view.last_number)
            if news.basis.timeline != view.basis.timeline or news.position < view.position:
                return None
            if news.changed or news.added:
                features = await self._melodies.mended(news.melodies)
                if failures := await run(_apply, view, news, features, blaming):
                    await self._melodies.report(failures)
            view.position = news.position
            if len(news.added) < PAGE:
                return news


def _basis(tx: Transaction) -> Basis:
    return Basis(tx.state.timeline, tx.state.reloads)


def _news(tx: Transaction, position: int, last_number: int) -> News:
    state = tx.state
    changed = versions.ranks_changed_after(tx, position, up_to=last_number) if state.last_change > position else []
    added = versions.ranks_after(tx, last_number, PAGE) if state.last_number > last_number else []
    melodies, crashes = decode(tx, (rank.number for rank in added)), faults.crash_counts(tx) if added else Counter()
    generation = state.generation.number if state.generation else 0
    return News(_basis(tx), generation, state.last_change, changed, added, melodies, crashes)


def _apply(
    view: View, news: News, features: dict[int, Features], blaming: Callable[[str], AbstractContextManager]
) -> dict[int, tuple[str, str]]:
    """Gives the versions that the catalogue failed to take, each with its work's id and the reason."""
    for rank in news.changed:
        view.update(rank)
    failures = {}
    for rank in news.added:
        if rank.number <= view.last_number:
            continue
        view.last_number = rank.number
        try:
            if news.crashes[step := faults.matching(rank.work_id)] >= MAX_CRASHES:
                failures[rank.number] = rank.work_id, "it crashes the worker"
            elif rank.number in features:
                with blaming(step):
                    view.add(rank, features[rank.number])
        except Exception as error:
            log.exception("the catalogue cannot take a work", work=rank.work_id)
            failures[rank.number] = rank.work_id, describe(error)
    return failures
