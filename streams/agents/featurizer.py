"""The featurizer: reads each upload, assigns its passages to the nearest centroids, and registers it.

The order of its writes: one commit records the event as applied, with the work's new version, its melody and its file;
then the matcher is told; then the event is acknowledged. A score or a pack is slow to read, so its commit only moves
it to the record, from where `slow_lane` applies it.
"""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from melstream.errors import RefusedFile
from melstream.formats import is_slow
from melstream.midi import Score
from melstream.search import Catalogue
from streams.actions import arrivals
from streams.actions.arrivals import MAX_CRASHES, SET_ASIDE_REASON, Reading
from streams.cache.signals import Signals
from streams.contract.uploads import Upload
from streams.judging.crashes import isolating
from streams.judging.likening import likeness_between
from streams.record import deferred, faults, jobs, signals, versions, works
from streams.record.database import Database, WriteConflict
from streams.record.jobs import Job
from streams.record.transaction import Transaction
from streams.record.works import Work
from streams.replica.features import Features, featurize
from streams.replica.melodies import Decoded, Melodies, decode
from streams.replica.replica import Replica
from streams.replica.threads import ComputeThread
from streams.rules.facts import Version
from streams.rules.ordering import is_replay
from streams.rules.succession import kept_claims

RECHECK_SECONDS = 5
HEAD_START_SECONDS = 1.0
"""For this long after a score arrives, later uploads wait for it, so that most are judged in order."""


class Held(NamedTuple):
    """What the record has under some ids."""

    works: dict[str, Work]
    replaced: dict[int, Version]
    melodies: Decoded
    crashes: Counter[str]
    deferred_ids: set[str]


class Featurizer:
    def __init__(
        self,
        database: Database,
        wakeups: Signals,
        melodies: Melodies,
        replica: Replica,
        reading_thread: ComputeThread,
        searching_thread: ComputeThread,
    ) -> None:
        self._database = database
        self._wakeups = wakeups
        self._melodies = melodies
        self._replica = replica
        self._reading_thread = reading_thread
        self._searching_thread = searching_thread
        self._head_starts: dict[str, float] = {}  # when each ends, by the id of a deferred upload

    async def apply(self, uploads: Sequence[Upload]) -> list[str]:
        """Apply these events in order, through any outage. Gives the works that now await the matcher."""
        awaiting: dict[str, None] = {}

        async def handle(some: Sequence[Upload]) -> None:
            held = await self._database.read(_held, some)
            if prompt := await self._defer_slow(some, held):
                await self._let_head_starts_pass()
                readings = await self._readings(prompt, held, self._reading_thread, {})
                awaiting.update(dict.fromkeys(await self._database.write(arrivals.apply, prompt, readings)))

        for run in _runs_of_distinct_ids(uploads):
            await isolating(self._database, run, handle, lambda upload: faults.reading(upload.id))
        return list(awaiting)

    async def apply_deferred(
        self, upload: Upload, read: Callable[[], Awaitable[Score | RefusedFile]], thread: ComputeThread
    ) -> None:
        """Apply one deferred event, through any outage. `read` gives its score."""
        scores: dict[str, Score | RefusedFile] = {}

        async def handle(_: Sequence[Upload]) -> None:
            held = await self._database.read(_held, [upload])
            is_poisonous = held.crashes[faults.reading(upload.id)] >= MAX_CRASHES
            if arrivals.needs_reading(held.works[upload.id], upload) and not (scores or is_poisonous):
                scores[upload.id] = await read()
            await self._database.write(_apply_deferred, upload, await self._readings([upload], held, thread, scores))

        await isolating(self._database, [upload], handle, lambda each: faults.reading(each.id))

    async def _defer_slow(self, uploads: Sequence[Upload], held: Held) -> list[Upload]:
        """Move to the record those that are slow to read, or come after one that is. Gives the others."""
        late = {upload.id for upload in uploads if upload.id in held.deferred_ids}
        unread = [upload for upload in uploads if arrivals.needs_reading(held.works[upload.id], upload)]
        # One that is due to be set aside is not opened again, not even to tell its format.
        sound = [upload for upload in unread if held.crashes[faults.reading(upload.id)] < MAX_CRASHES]
        if others := [upload for upload in sound if not (upload.data or b"").startswith(b"MThd")]:
            late.update(await self._reading_thread.run(lambda: [it.id for it in others if is_slow(it.data or b"")]))
        if waiting := [upload for upload in uploads if upload.id in late]:
            await self._wakeups.wait_for(signals.DEFERRED, lambda: self._database.read(deferred.has_room))
            await self._database.write(deferred.add, waiting)
            now = time.time()
            self._head_starts = {work_id: end for work_id, end in self._head_starts.items() if end > now}
            for upload in waiting:
                self._head_starts[upload.id] = min(upload.received_at.timestamp(), now) + HEAD_START_SECONDS
        return [upload for upload in uploads if upload.id not in late]

    async def _let_head_starts_pass(self) -> None:
        ends, self._head_starts = self._head_starts, {}

        async def are_applied() -> bool:
            return not await self._database.read(deferred.waiting_ids, ends)

        if ends:
            await self._wakeups.wait_for(signals.DEFERRED, are_applied, max(ends.values()) - time.time())

    async def _readings(
        self, uploads: Sequence[Upload], held: Held, thread: ComputeThread, scores: Mapping[str, Score | RefusedFile]
    ) -> dict[str, Reading]:
        """What comes of the new files among these events. `scores` are those that have been parsed already."""
        fresh = [
            (upload, work) for upload in uploads if not is_replay((work := held.works[upload.id]).seen, upload.position)
        ]
        if unjudged := [work.id for _, work in fresh if work.is_pending]:
            await self._until_judged(unjudged)
            raise WriteConflict
        previous = await self._melodies.mended(held.melodies)
        # A replacement needs the catalogue. And after a crash only one upload is worked on at a time, so that the next
        # crash is blamed on the right one.
        thread = self._searching_thread if previous or held.crashes else thread

        def read_all() -> dict[str, Reading]:
            new = [(upload, work) for upload, work in fresh if arrivals.needs_reading(work, upload)]
            files = {upload.id: scores.get(upload.id, upload.data or b"") for upload, _ in new}
            return {work.id: self._read(thread, files[work.id], work, held, previous) for _, work in new}

        return await thread.run(read_all)

    async def _until_judged(self, work_ids: list[str]) -> None:
        """Every upload gets its own verdict, so one that is about to be replaced or withdrawn is judged first.

        That is asked of the second looks, because Faust may hold the matcher's messages back while this agent waits.
        """

        async def are_judged() -> bool:
            return not any(work.is_pending for work in (await self._database.read(works.load, work_ids)).values())

        await self._database.write(jobs.add, [Job(work_id, "judge") for work_id in work_ids])
        await self._wakeups.wait_for(signals.JUDGED, are_judged, RECHECK_SECONDS)

    def _read(
        self,
        thread: ComputeThread,
        file: bytes | Score | RefusedFile,
        work: Work,
        held: Held,
        previous: dict[int, Features],
    ) -> Reading:
        view, step = self._replica.view, faults.reading(work.id)
        if held.crashes[step] >= MAX_CRASHES:
            return Reading(work.version, refusal=SET_ASIDE_REASON)
        if isinstance(file, RefusedFile):
            return Reading(work.version, refusal=str(file))
        with thread.blaming(step):
            try:
                features = featurize(file, view.generation, view.catalogue.model)
            except RefusedFile as refusal:
                return Reading(work.version, refusal=str(refusal))
            if work.version is None or (old := previous.get(work.version)) is None:
                return Reading(work.version, features.music, unread=features.unread)
            # A trial: a replacement that would crash the matcher is set aside here, while the old version stands.
            view.search(features)
            compare = partial(likeness_between, Catalogue(view.catalogue.model), held.replaced[work.version])
            claims = kept_claims(compare(features.melody, old.melody))
            is_flagged = work.standing is not None and work.standing.verdict == "flagged"
            survival = compare(old.melody, features.melody) if is_flagged else None
            return Reading(work.version, features.music, claims, unread=features.unread, survival=survival)


def _held(tx: Transaction, uploads: Sequence[Upload]) -> Held:
    held = works.load(tx, (upload.id for upload in uploads))
    numbers = [it.version for each in uploads if (it := held[each.id]).version and arrivals.needs_reading(it, each)]
    return Held(
        held, versions.load(tx, numbers), decode(tx, numbers), faults.crash_counts(tx), deferred.waiting_ids(tx, held)
    )


def _apply_deferred(tx: Transaction, upload: Upload, readings: Mapping[str, Reading]) -> None:
    jobs.add(tx, (Job(work_id, "judge") for work_id in arrivals.apply(tx, [upload], readings)))
    deferred.remove(tx, upload)


def _runs_of_distinct_ids(uploads: Sequence[Upload]) -> Iterator[list[Upload]]:
    run: dict[str, Upload] = {}
    for upload in uploads:
        if upload.id in run:
            yield list(run.values())
            run = {}
        run[upload.id] = upload
    yield list(run.values())
