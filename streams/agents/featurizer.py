"""The featurizer: reads each upload, assigns its passages to the nearest centroids, and registers it.

The order of its writes: one commit records the event as applied, with the work's new version, its melody and its file;
then the matcher is told; then the event is acknowledged.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from melstream.errors import RefusedFile
from melstream.search import Catalogue
from streams.actions import arrivals
from streams.actions.arrivals import MAX_CRASHES, SET_ASIDE_REASON, Reading
from streams.cache.signals import Signals
from streams.contract.uploads import Upload
from streams.judging.crashes import isolating
from streams.judging.likening import likeness_of
from streams.record import faults, jobs, signals, versions, works
from streams.record.database import Database, WriteConflict
from streams.record.jobs import Job
from streams.record.transaction import Transaction
from streams.record.works import Work
from streams.replica.features import Features, featurize
from streams.replica.melodies import Decoded, Melodies, decode
from streams.replica.replica import Replica
from streams.replica.threads import ComputeThread
from streams.rules.facts import Version
from streams.rules.notes import NoteRow
from streams.rules.ordering import is_replay
from streams.rules.succession import kept_claims

RECHECK_SECONDS = 5


class Held(NamedTuple):
    """What the record has under some ids."""

    works: dict[str, Work]
    replaced: dict[int, Version]
    melodies: Decoded
    crashes: Counter[str]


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

    async def apply(self, uploads: Sequence[Upload]) -> list[str]:
        """Apply these events in order, through any outage. Gives the works that now await the matcher."""
        awaiting: dict[str, None] = {}

        async def handle(some: Sequence[Upload]) -> None:
            awaiting.update(dict.fromkeys(await self._apply(some)))

        for run in _runs_of_distinct_ids(uploads):
            await isolating(self._database, run, handle, lambda upload: faults.reading(upload.id))
        return list(awaiting)

    async def _apply(self, uploads: Sequence[Upload]) -> list[str]:
        held = await self._database.read(_held, uploads)
        fresh = [
            (upload, work) for upload in uploads if not is_replay((work := held.works[upload.id]).seen, upload.position)
        ]
        if unjudged := [work.id for _, work in fresh if work.is_pending]:
            await self._until_judged(unjudged)
            raise WriteConflict
        previous = await self._melodies.mended(held.melodies)
        # A replacement needs the catalogue. And after a crash only one upload is worked on at a time, so that the next
        # crash is blamed on the right one.
        thread = self._searching_thread if previous or held.crashes else self._reading_thread

        def read_all() -> dict[str, Reading]:
            new = [(upload, work) for upload, work in fresh if arrivals.needs_reading(work, upload)]
            return {upload.id: self._read(thread, upload, work, held, previous) for upload, work in new}

        return await self._database.write(arrivals.apply, uploads, await thread.run(read_all))

    async def _until_judged(self, work_ids: list[str]) -> None:
        """Every upload gets its own verdict, so one that is about to be replaced or withdrawn is judged first.

        That is asked of the second looks, because Faust may hold the matcher's messages back while this agent waits.
        """

        async def are_judged() -> bool:
            return not any(work.is_pending for work in (await self._database.read(works.load, work_ids)).values())

        await self._database.write(jobs.add, [Job(work_id, "judge") for work_id in work_ids])
        await self._wakeups.wait_for(signals.JUDGED, are_judged, RECHECK_SECONDS)

    def _read(
        self, thread: ComputeThread, upload: Upload, work: Work, held: Held, previous: dict[int, Features]
    ) -> Reading:
        view, step = self._replica.view, faults.reading(upload.id)
        if held.crashes[step] >= MAX_CRASHES:
            return Reading(work.version, refusal=SET_ASIDE_REASON)
        with thread.blaming(step):
            try:
                features = featurize(upload.data or b"", view.generation, view.catalogue.model)
            except RefusedFile as refusal:
                return Reading(work.version, refusal=str(refusal))
            if work.version is None or (old := previous.get(work.version)) is None:
                return Reading(work.version, features.music)
            # A trial: a replacement that would crash the matcher is set aside here, while the old version stands.
            view.search(features)
            hit = Catalogue(view.catalogue.model).compare(features.melody, old.melody)
            likeness = likeness_of(hit, NoteRow(features.melody), held.replaced[work.version], old.melody)
            return Reading(work.version, features.music, kept_claims(likeness))


def _held(tx: Transaction, uploads: Sequence[Upload]) -> Held:
    held = works.load(tx, (upload.id for upload in uploads))
    numbers = [it.version for each in uploads if (it := held[each.id]).version and arrivals.needs_reading(it, each)]
    return Held(held, versions.load(tx, numbers), decode(tx, numbers), faults.crash_counts(tx))


def _runs_of_distinct_ids(uploads: Sequence[Upload]) -> Iterator[list[Upload]]:
    run: dict[str, Upload] = {}
    for upload in uploads:
        if upload.id in run:
            yield list(run.values())
            run = {}
        run[upload.id] = upload
    yield list(run.values())
