"""Registers reference works in batches. They are never matched against each other, and they publish no verdict.

Each batch is one commit, with the job that checks it against earlier uploads. A second run skips what is stored.
"""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec.structs import asdict, replace

from melstream.errors import RefusedFile
from melstream.melody import read_melody
from melstream.search import Model
from streams.contract.errors import Invalid
from streams.contract.records import Metadata, Standing, WorkInfo, check_id, now
from streams.importing.listing import Reference
from streams.rules.cases import resolve
from streams.store import keys
from streams.store.entries import RecheckCopies, Sweep, Work, pack_memberships
from streams.store.generations import read_model
from streams.store.ledger import Ledger
from streams.store.originals import Original, Originals
from streams.store.store import Store

BATCH = 256
BATCH_BYTES = 32 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Outcome:
    reference: Reference
    result: Literal["imported", "updated", "unchanged", "refused"]
    reason: str = ""


@dataclass(frozen=True, slots=True)
class ReadFile:
    reference: Reference
    data: bytes = b""
    sha256: str = ""
    features: tuple[bytes, bytes] | None = None
    """The melody and its memberships, unless the file is refused or was stored already."""
    refusal: str = ""


class Importer:
    def __init__(self, store: Store, originals: Originals, may_replace: bool) -> None:
        self._store = store
        self._originals = originals
        self._may_replace = may_replace

    async def run(self, references: Sequence[Reference]) -> AsyncIterator[list[Outcome]]:
        """Gives each batch's outcomes once they are durable. The next batch is read while one is written."""
        generation, model = await read_model(self._store)

        async def read(start: int) -> list[ReadFile]:
            batch = references[start : start + BATCH]
            works = await self._store.works([each.id for each in batch if _id_problem(each) is None])
            held = {work.id: work.sha256 for work in works if work.info}
            return await asyncio.to_thread(_read_files, batch, held, generation, model)

        done, files = 0, await read(0)
        while files:
            done += len(files)
            outcomes, files = await asyncio.gather(self._store.change(partial(self._register, files)), read(done))
            yield outcomes

    async def _register(self, files: list[ReadFile], ledger: Ledger) -> list[Outcome]:
        ids = [file.reference.id for file in files if not file.refusal]
        await ledger.load(subjects=ids)
        await ledger.load_alerts_of(ids)
        originals: list[Original] = []
        outcomes = [self._register_file(ledger, file, originals) for file in files]
        if originals:
            ledger.add_job(Sweep(tuple(original.work for original in originals), earlier_only=True))
        await self._originals.keep(originals)
        return outcomes

    def _register_file(self, ledger: Ledger, file: ReadFile, originals: list[Original]) -> Outcome:
        reference = file.reference
        if file.refusal:
            return Outcome(reference, "refused", file.refusal)
        work = ledger.work(reference.id)
        if work.info and work.sha256 == file.sha256:
            return Outcome(reference, "updated" if _update_metadata(ledger, work, reference.metadata) else "unchanged")
        if file.features is None or ledger.is_pending(work.id):
            return Outcome(reference, "refused", "an upload with this id is in progress; import it again")
        if work.files and not self._may_replace:
            taken = "another file has this id" if work.info else "a work with this id was withdrawn"
            return Outcome(reference, "refused", f"{taken}; use --replace, or --prefix for ids of its own")

        for alert in ledger.active_alerts(work.id):
            resolve(ledger, alert, "replaced")
        at, claims = now(), asdict(reference.metadata or Metadata())
        first_at = work.info.first_received_at if work.info else at
        info = WorkInfo(work.id, **claims, received_at=at, first_received_at=first_at, reference=True)
        standing = Standing(
            id=work.id, verdict="clear", **claims, sha256=file.sha256, received_at=at, judged_at=at, reference=True
        )
        # Subscribers hear of a reference only if they have heard of an upload under its id.
        (ledger.put_verdict if ledger.last_revision(work.id) else ledger.put_standing)(standing)
        if work.files:
            ledger.unregister(work.id)
            ledger.erase_files(work.id, work.files)
            ledger.transaction.put(keys.SET_ASIDE, work.id, None)
        ledger.register(Work(work.id, work.seen, work.files + 1, info, file.sha256), *file.features)
        originals.append(Original(work.id, work.files + 1, file.sha256, file.data))
        return Outcome(reference, "imported")


def _update_metadata(ledger: Ledger, work: Work, metadata: Metadata | None) -> bool:
    standing = ledger.standing(work.id)
    if metadata is None or standing is None or work.info is None or not work.info.reference:
        return False
    info = replace(work.info, **asdict(metadata))
    if info == work.info:
        return False
    ledger.put_work(replace(work, info=info))
    ledger.put_standing(replace(standing, **asdict(metadata)))
    ledger.relabel(work.info, info)
    ledger.add_job(RecheckCopies(work.id))
    if work.info.owner and info.owner != work.info.owner:
        ledger.add_job(Sweep((work.id,), earlier_only=False))
    return True


def _read_files(batch: Sequence[Reference], held: dict[str, str], generation: int, model: Model) -> list[ReadFile]:
    """As many of these as fit in one batch."""
    files, size = [], 0
    for reference in batch:
        files.append(_read_file(reference, held.get(reference.id), generation, model))
        if (size := size + len(files[-1].data)) > BATCH_BYTES:
            break
    return files


def _read_file(reference: Reference, held_sha256: str | None, generation: int, model: Model) -> ReadFile:
    if problem := _id_problem(reference):
        return ReadFile(reference, refusal=problem)
    try:
        data = reference.file.read()
        if (sha256 := hashlib.sha256(data).hexdigest()) == held_sha256:
            return ReadFile(reference, sha256=sha256)
        melody = read_melody(data)
    except RefusedFile as refusal:
        return ReadFile(reference, refusal=str(refusal))
    return ReadFile(reference, data, sha256, (melody.to_bytes(), pack_memberships(generation, model.assign(melody))))


def _id_problem(reference: Reference) -> str | None:
    try:
        check_id(reference.id)
    except Invalid as error:
        return str(error)
    return None
