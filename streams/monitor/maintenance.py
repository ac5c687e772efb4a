"""What an operator runs now and then: a refit, a rebuild of the features, and a retry of set-aside uploads."""

import asyncio
import dataclasses
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from functools import partial

from msgspec.json import decode
from msgspec.structs import replace

from melstream.errors import RefusedFile
from melstream.melody import Melody, read_melody
from melstream.search import Catalogue, Model
from streams.contract.errors import Invalid
from streams.monitor.app import open_transport
from streams.monitor.parts import Parts
from streams.rules.notes import Notes
from streams.rules.priority import Version, kept_claims
from streams.store import keys
from streams.store.entries import Change, SetAside, pack_memberships
from streams.store.generations import read_model, request_refit
from streams.store.ledger import Ledger
from streams.transport.base import Upload

BATCH = 128
NO_ORIGINAL = "its original file is not in this data folder"


async def refit(parts: Parts) -> tuple[int, Model]:
    """Fit and switch to a new generation in this process. Gives its number and its model."""
    await parts.replica.load()
    while True:
        await parts.replica.catch_up()
        await parts.replica.renew()
        if await parts.refitter.refit():
            return await read_model(parts.store)


async def rebuild(parts: Parts) -> AsyncIterator[tuple[str, str | None]]:
    """Read every work's original file again. Gives each id, with the reason if its features stay as they were.

    Numbers, and so priorities, are kept; verdicts stand. Running monitors reload without pausing.
    """
    generation, model = await read_model(parts.store)

    async def renew(work_ids: list[str], ledger: Ledger) -> list[tuple[str, str | None]]:
        await ledger.load(works=work_ids)
        stored = await parts.store.music(number for work_id in work_ids if (number := ledger.number(work_id)))
        versions = [
            Version(work, work.info, number, Melody.from_bytes(music.melody))
            for number, music in stored.items()
            if (work := ledger.work(music.work_id)).info
        ]
        files = await parts.originals.read([(each.work.id, each.work.sha256) for each in versions])
        problems = await asyncio.to_thread(
            lambda: [_reread(ledger, *each, generation, model) for each in zip(versions, files, strict=True)]
        )
        return [(each.work.id, problem) for each, problem in zip(versions, problems, strict=True)]

    async def announce(ledger: Ledger) -> None:
        ledger.log(Change("reload"))

    work_ids = sorted({work_id.decode() async for work_id, _ in parts.store.redis.hscan_iter(keys.NUMBERS, count=5000)})
    try:
        for start in range(0, len(work_ids), BATCH):
            for outcome in await parts.store.change(partial(renew, work_ids[start : start + BATCH])):
                yield outcome
    finally:
        await parts.store.change(announce)
    await request_refit(parts.store)


def _reread(ledger: Ledger, old: Version, data: bytes | None, generation: int, model: Model) -> str | None:
    if data is None:
        return NO_ORIGINAL
    try:
        melody = read_melody(data)
    except RefusedFile as refusal:
        return str(refusal)
    ledger.transaction.run("HSET", keys.MELODIES, old.number, melody.to_bytes())
    ledger.transaction.run("HSET", keys.MEMBERSHIPS, old.number, pack_memberships(generation, model.assign(melody)))
    if old.work.kept:
        # Claims count notes, and the new reading may have other notes. Marks are in beats, and hold as they are.
        unmarked = dataclasses.replace(old, work=replace(old.work, public_domain=()))
        claims = kept_claims(Catalogue(model).compare(melody, old.melody), Notes(melody), unmarked)
        ledger.put_work(replace(old.work, kept=tuple(claim for claim in claims if claim.since < old.since)))
    return None


async def list_set_aside(parts: Parts) -> dict[str, SetAside]:
    stored = await parts.store.redis.hgetall(keys.SET_ASIDE)
    return {work_id.decode(): decode(entry, type=SetAside) for work_id, entry in sorted(stored.items())}


async def retry(parts: Parts, work_ids: Sequence[str]) -> AsyncIterator[tuple[str, str | None]]:
    """Queue these set-aside uploads again, or all of them. Gives each id, with the reason if it was not queued."""
    entries = await list_set_aside(parts)
    if not parts.settings.kafka and await parts.store.redis.hget(keys.META, "transport") == b"kafka":
        raise Invalid("This monitor reads its uploads from Kafka: give --kafka as well.")
    async with AsyncExitStack() as stack:
        transport = open_transport(parts)
        await transport.start()
        stack.push_async_callback(transport.stop)
        for work_id in work_ids or entries:
            if (entry := entries.get(work_id)) is None:
                yield work_id, "it has not been set aside"
            elif (data := (await parts.originals.read([(work_id, entry.sha256)]))[0]) is None:
                yield work_id, NO_ORIGINAL
            else:
                await transport.send(Upload(work_id, data, entry.metadata, ticket=uuid.uuid4().hex), None)
                yield work_id, None
