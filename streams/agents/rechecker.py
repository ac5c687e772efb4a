"""Second looks: after a source is withdrawn or replaced, a licence or mark changes, or references are imported."""

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec.json import Decoder, encode
from numpy.typing import NDArray

from melstream.melody import Melody
from melstream.search import is_too_short
from streams.agents.matcher import Matcher
from streams.replica.library import Library
from streams.replica.replica import Replica
from streams.store import keys, signals
from streams.store.entries import Job, Recheck, RecheckCopies, Sweep
from streams.store.ledger import Ledger
from streams.store.store import Store

STRAY_BATCH = 32
STRAY_SECONDS = 30
_JOB: Decoder[Job] = Decoder(Job)


class Rechecker:
    """A job is crossed off after its effects are committed, and running it twice does no harm."""

    def __init__(self, store: Store, replica: Replica, library: Library, matcher: Matcher) -> None:
        self._store = store
        self._replica = replica
        self._library = library
        self._matcher = matcher

    async def run_waiting(self) -> None:
        """Wait for jobs, and run some. Sweeps are slow, so they take turns with everything else."""
        waiting = await self._store.signals.wait_for(signals.JOBS, self._waiting, signals.LOOK_AGAIN_SECONDS)
        sweeps = [job for job in waiting if isinstance(job, Sweep)]
        await self.run([job for job in waiting if not isinstance(job, Sweep)] + sweeps[:1])

    async def run(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            if nonce := await self._store.redis.hget(keys.JOBS, encode(job)):
                await self._recheck(await self._uploads_of(job))
                await self._store.change(partial(_cross_off, job, nonce))

    async def judge_strays(self) -> None:
        """Judge the registered works whose word to the matcher was lost, as when a lone broker loses power."""
        cutoff = time.time() - STRAY_SECONDS
        while strays := await self._store.redis.zrangebyscore(keys.UNJUDGED, 0, cutoff, start=0, num=STRAY_BATCH):
            await self._matcher.judge([work_id.decode() for work_id in strays])

    async def _waiting(self) -> list[Job]:
        return [_JOB.decode(job) for job in await self._store.redis.hrandfield(keys.JOBS, 100)]

    async def _uploads_of(self, job: Job) -> dict[str, list[str]]:
        """The uploads to judge again, each with the sources to look at."""
        match job:
            case Recheck(work, source):
                return {work: [source] if source else []}
            case RecheckCopies(work):
                return {copy.decode(): [work] for copy in await self._store.redis.smembers(keys.copies(work))}
            case Sweep():
                return await self._sweep(job)

    async def _recheck(self, uploads: dict[str, list[str]]) -> None:
        # One at a time, so that a fresh upload never waits behind a batch of them.
        for work_id in sorted(uploads):
            await self._matcher.judge([work_id], again=uploads)

    async def _sweep(self, job: Sweep) -> dict[str, list[str]]:
        stored = await self._store.redis.hmget(keys.NUMBERS, job.works)
        sources = {int(number): work_id for number, work_id in zip(stored, job.works, strict=True) if number}
        await self._replica.catch_up()
        uploads = await self._library.run(self._replica.view.is_upload.copy)
        if job.earlier_only:
            uploads[max(sources, default=0) :] = False
        # Likeness goes both ways, so search from whichever side has fewer works.
        if np.count_nonzero(uploads) < len(sources):
            among = np.isin(np.arange(len(uploads)), list(sources))
            pairs = await self._flagged_pairs(np.flatnonzero(uploads).tolist(), among)
        else:
            pairs = [(upload, source) for source, upload in await self._flagged_pairs(list(sources), uploads)]
        ids = await self._store.redis.hmget(keys.IDS, [upload for upload, _ in pairs]) if pairs else []
        found = defaultdict(list)
        for work_id, (_, source) in zip(ids, pairs, strict=True):
            if work_id:
                found[work_id.decode()].append(sources[source])
        return found

    async def _flagged_pairs(self, queries: list[int], among: NDArray[np.bool_]) -> list[tuple[int, int]]:
        def search(stored: bytes) -> list[int]:
            melody = Melody.from_bytes(stored)
            return [] if is_too_short(melody) else self._replica.view.all_flagged(melody, among)

        # One search at a time, so that fresh uploads get the library's thread in between.
        return [
            (number, found)
            for number, music in (await self._store.music(queries)).items()
            for found in await self._library.run(search, music.melody)
        ]


async def _cross_off(job: Job, nonce: bytes, ledger: Ledger) -> None:
    ledger.transaction.run("HDELIF", keys.JOBS, encode(job), nonce)
