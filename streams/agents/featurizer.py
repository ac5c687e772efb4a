"""The featurizer: reads each upload, assigns its passages to the nearest centroids, and registers it.

The order of its writes: the original file is on disk; then one Redis commit records the event as applied, gives the
work its number and its memberships; then the matcher is told; then the event is acknowledged.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import asdict, replace

from melstream.errors import RefusedFile
from melstream.melody import Melody, read_melody
from streams.agents.matcher import Matcher
from streams.agents.poison import SET_ASIDE_REASON, isolating, set_aside
from streams.contract.records import Range, WorkInfo
from streams.replica.library import MAX_CRASHES, Library, reading
from streams.replica.replica import Replica
from streams.rules import arrivals
from streams.rules.notes import Notes
from streams.rules.priority import Version, kept_claims, public_stretches
from streams.store import keys
from streams.store.entries import Claim, Work, pack_memberships
from streams.store.ledger import Ledger
from streams.store.originals import Original, Originals
from streams.store.store import Store
from streams.store.transaction import Outdated
from streams.transport.base import Upload


@dataclass(frozen=True, slots=True)
class Features:
    melody: bytes
    memberships: bytes
    kept: tuple[Claim, ...] = ()
    public_domain: tuple[Range, ...] = ()


class Featurizer:
    def __init__(self, store: Store, originals: Originals, replica: Replica, library: Library, matcher: Matcher):
        self._store = store
        self._originals = originals
        self._replica = replica
        self._library = library
        self._matcher = matcher

    async def apply(self, uploads: Sequence[Upload]) -> list[str]:
        """Apply these events in order, through any outage. Gives the works that now await the matcher."""
        awaiting: dict[str, None] = {}

        async def handle(some: Sequence[Upload]) -> None:
            awaiting.update(dict.fromkeys(await self._store.change(partial(self._apply, some))))

        for run in _runs_of_distinct_ids(uploads):
            await isolating(self._store, run, handle, lambda upload: reading(upload.id))
        return list(awaiting)

    async def _apply(self, uploads: Sequence[Upload], ledger: Ledger) -> list[str]:
        ids = [upload.id for upload in uploads]
        await ledger.load(subjects=ids, crashes=map(reading, ids))
        fresh = [upload for upload in uploads if not arrivals.is_replay(ledger.work(upload.id), upload)]
        # Every upload gets its own verdict, so one that is about to be replaced or withdrawn is judged first.
        if overtaken := [upload.id for upload in fresh if ledger.is_pending(upload.id)]:
            await self._matcher.judge(overtaken)
            raise Outdated
        await ledger.load_alerts_of(upload.id for upload in fresh if upload.is_withdrawal)

        files: list[Original] = []
        unread = [upload for upload in fresh if not self._settle_unread(ledger, upload, files)]
        previous = await self._previous_versions(ledger, unread)
        results = await self._library.run(lambda: [self._read(each, previous.get(each.id)) for each in unread])
        for upload, result in zip(unread, results, strict=True):
            if isinstance(result, Features):
                files.append(_count_file(ledger, upload))
                _register(ledger, upload, result)
            else:
                arrivals.reject(ledger, upload, result)
        await self._originals.keep(files)
        return [work_id for work_id in ids if ledger.is_pending(work_id)]

    def _settle_unread(self, ledger: Ledger, upload: Upload, files: list[Original]) -> bool:
        """Note the event as applied, and finish with it if that can be done without reading its file."""
        work = ledger.work(upload.id)
        ledger.put_work(arrivals.having_seen(work, upload))
        if arrivals.is_overtaken(work, upload):
            arrivals.pass_over(ledger, upload)
        elif upload.is_withdrawal:
            arrivals.withdraw(ledger, upload)
        elif upload.refusal:
            arrivals.reject(ledger, upload, upload.refusal)
        elif work.info and work.sha256 == upload.sha256:
            arrivals.repeat(ledger, upload)
        elif ledger.crashes(reading(upload.id)) >= MAX_CRASHES:
            files.append(_count_file(ledger, upload))
            set_aside(ledger, reading(upload.id), upload.id, upload.metadata, upload.sha256)
            arrivals.reject(ledger, upload, SET_ASIDE_REASON)
        else:
            return False
        return True

    async def _previous_versions(self, ledger: Ledger, uploads: Sequence[Upload]) -> dict[str, Version]:
        numbers = [number for upload in uploads if (number := ledger.number(upload.id))]
        versions = {}
        for number, music in (await self._store.music(numbers)).items():
            work = ledger.work(music.work_id)
            if work.info:
                versions[work.id] = Version(work, work.info, number, Melody.from_bytes(music.melody))
        return versions

    def _read(self, upload: Upload, previous: Version | None) -> Features | str:
        """A file's features, or the reason to reject it."""
        view = self._replica.view
        with self._library.blaming(reading(upload.id)):
            try:
                melody = read_melody(upload.data or b"")
            except RefusedFile as refusal:
                return str(refusal)
            stored = (melody.to_bytes(), pack_memberships(view.generation, view.catalogue.model.assign(melody)))
            if previous is None:
                return Features(*stored)
            # A trial: a replacement that would crash the matcher is set aside here, while the old version stands.
            view.search(melody, stored[1])
            if not (hit := view.catalogue.compare(melody, previous.melody)).flagged:
                return Features(*stored)
            kept = kept_claims(hit, notes := Notes(melody), previous)
            return Features(*stored, kept, public_stretches(notes, kept))


def _count_file(ledger: Ledger, upload: Upload) -> Original:
    work = ledger.work(upload.id)
    ledger.put_work(replace(work, files=work.files + 1))
    return Original(upload.id, work.files + 1, upload.sha256, upload.data or b"")


def _register(ledger: Ledger, upload: Upload, features: Features) -> None:
    before = ledger.work(upload.id)
    info = WorkInfo(
        id=upload.id,
        **asdict(upload.metadata),
        received_at=upload.received_at,
        first_received_at=before.info.first_received_at if before.info else upload.received_at,
        reference=False,
    )
    work = Work(upload.id, before.seen, before.files, info, upload.sha256, upload.ticket, features.kept)
    work = replace(work, arrival_second=int(time.time() if upload.timed_by_sender else upload.received_at.timestamp()))
    pending = replace(
        arrivals.standing_of(upload, "pending"),
        revision=ledger.last_revision(upload.id),
        public_domain_beats=features.public_domain,
    )
    ledger.unregister(upload.id)
    ledger.erase_files(upload.id, before.files - 1)
    ledger.register(work, features.melody, features.memberships)
    ledger.put_standing(pending)
    ledger.transaction.put(keys.SET_ASIDE, upload.id, None)
    ledger.transaction.put(keys.CRASHES, reading(upload.id), None)


def _runs_of_distinct_ids(uploads: Sequence[Upload]) -> Iterator[list[Upload]]:
    run: dict[str, Upload] = {}
    for upload in uploads:
        if upload.id in run:
            yield list(run.values())
            run = {}
        run[upload.id] = upload
    yield list(run.values())
