"""Applies the events that the featurizer has deferred, such as scores and packs, so that they hold up no other upload.

They keep the priority of their arrival. A later upload waits for one until `sketcher` shows that it is no copy.
"""

import asyncio
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from melstream.errors import RefusedFile
from melstream.formats import read_score
from melstream.midi import Score
from streams.agents.featurizer import Featurizer
from streams.cache.lease import Lease
from streams.cache.signals import Signals
from streams.contract.uploads import Upload
from streams.record import deferred, faults, signals
from streams.record.database import Database
from streams.record.transaction import Transaction
from streams.replica.threads import ComputeThread, CrashNote, run_aside
from streams.runtime.outages import retry_on_outage

MOST_AT_ONCE = 3
HEAD_START_SECONDS = 1.0
POLL_SECONDS = 0.1

Found = TypeVar("Found")


class SlowLane:
    def __init__(
        self,
        database: Database,
        wakeups: Signals,
        featurizer: Featurizer,
        thread: ComputeThread,
        lease: Lease,
        data: Path,
    ) -> None:
        self._database = database
        self._wakeups = wakeups
        self._featurizer = featurizer
        self._thread = thread
        self._lease = lease
        self._data = data

    async def run(self) -> None:
        """Take the events in turn. The next starts when the last has ended, or has had its head start."""
        busy: set[str] = set()
        places = asyncio.Semaphore(MOST_AT_ONCE)

        async def finish(upload: Upload) -> None:
            await self._featurizer.apply_deferred(upload, partial(self._read, upload), self._thread)
            busy.remove(upload.id)
            places.release()
            self._wakeups.send({signals.DEFERRED})

        async with asyncio.TaskGroup() as tasks:
            while await places.acquire():
                upload = await self._next(busy)
                busy.add(upload.id)
                await asyncio.wait([tasks.create_task(finish(upload))], timeout=HEAD_START_SECONDS)

    async def _read(self, upload: Upload) -> Score | RefusedFile:
        with closing(CrashNote(self._data)) as note, note.blaming(faults.reading(upload.id)):
            try:
                return await run_aside(partial(read_score, upload.data or b""))
            except RefusedFile as refusal:
                return refusal

    async def _next(self, busy: set[str]) -> Upload:
        async def read(query: Callable[[Transaction], Found]) -> Found:
            await self._lease.until_held()
            return await retry_on_outage("deferred uploads", partial(self._database.read, query))

        async def first() -> Upload | None:
            return await read(partial(deferred.first, except_ids=set(busy)))

        while True:
            await self._wakeups.wait_for(signals.DEFERRED, partial(read, deferred.count))
            # No signal tells that an id's last upload has been judged.
            if upload := await self._wakeups.wait_for(signals.DEFERRED, first, POLL_SECONDS):
                return upload
