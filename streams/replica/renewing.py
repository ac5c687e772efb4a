"""Brings a data folder's snapshot up to date with the record, starting from whatever saves the most work."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import structlog

from melstream.search import Catalogue, Model
from streams.cache.centroids import Centroids
from streams.record.database import Database
from streams.record.state import State
from streams.replica.sharing import SharedSnapshot
from streams.replica.snapshots import Snapshots, Stamp
from streams.replica.view import Basis, Progress, View
from streams.runtime.outages import describe

log = structlog.get_logger()

FAR_BEHIND_WORKS = 2048

Run = Callable[..., Awaitable[Any]]
"""Calls a function in another thread."""
Read = Callable[[View, bool], Awaitable[bool]]
"""Adds the record's news to a view, if so told only until it is due to be saved. Gives whether there is more."""


class Renewer:
    """Use all but `saved_view` during the process's turn."""

    def __init__(
        self, database: Database, centroids: Centroids, snapshots: Snapshots, shared: SharedSnapshot | None
    ) -> None:
        self._database = database
        self._centroids = centroids
        self._snapshots = snapshots
        self._shared = shared
        self._seen: Stamp = None

    @property
    def is_snapshot_new(self) -> bool:
        """Whether another process has saved one since this one last looked."""
        return self._snapshots.stamp() != self._seen

    def is_saved(self, view: View) -> bool:
        return view.progress == view.saved_progress and not self.is_snapshot_new

    def pass_over_snapshot(self) -> None:
        self._seen = self._snapshots.stamp()

    async def saved_view(self, may_be_far_behind: bool = True) -> View | None:
        """The snapshot, if it is of the record's history and melodies."""
        view, self._seen = await asyncio.to_thread(self._snapshots.load)
        state = await self._state()
        if not (view and _fits(view.progress, state)):
            return None
        return view if may_be_far_behind or not _is_far_behind(view.last_number, state) else None

    async def starting_view(self) -> View:
        """This machine's snapshot; the shared one if that has many more works; or else an empty catalogue."""
        view = await self.saved_view()
        if await self._fetch_shared(view.last_number if view else 0):
            view = await self.saved_view()
        return view or await self.empty_view()

    async def empty_view(self) -> View:
        (generation, model), state = await self._centroids.current(), await self._state()
        return View(Catalogue(model), generation, Basis.of(state), state.last_change)

    async def current(self, view: View, read: Read, run: Run) -> View:
        """The view with every work, under the current generation. It is saved as it grows, to bound its memory."""
        generation = await self._centroids.current()
        while True:
            has_more = await read(view, True)
            try:
                view = await self.saved(view, run, generation if generation[0] != view.generation else None)
            except OSError as error:
                log.warning("the snapshot cannot be saved; keeping the catalogue in memory", error=describe(error))
                await read(view, False)
                return view if generation[0] == view.generation else await run(view.under, *generation)
            if not has_more:
                return view

    async def saved(self, view: View, run: Run, generation: tuple[int, Model] | None = None) -> View:
        if generation or not self.is_saved(view):
            view, self._seen = await run(self._snapshots.save, view, generation)
        return view

    async def _fetch_shared(self, last_number: int) -> bool:
        state = await self._state()
        if not self._shared or (last_number and not _is_far_behind(last_number, state)) or not state.last_number:
            return False
        try:
            manifest = await asyncio.to_thread(self._shared.manifest)
            progress = Progress.of(manifest)
            if not _fits(progress, state) or progress.last_number <= last_number:
                return False
            await asyncio.to_thread(self._shared.fetch, manifest)
        except Exception as error:  # It is only a cache, and may be missing, damaged or another release's.
            log.info("the shared files have no segments to start from", reason=describe(error))
            return False
        log.info("fetched the segments from the shared files", segments=len(manifest.files))
        return True

    async def _state(self) -> State:
        return await self._database.read(lambda tx: tx.state)


def _fits(progress: Progress, state: State) -> bool:
    return progress.basis == Basis.of(state) and progress.position <= state.last_change


def _is_far_behind(last_number: int, state: State) -> bool:
    return state.last_number - last_number > FAR_BEHIND_WORKS
