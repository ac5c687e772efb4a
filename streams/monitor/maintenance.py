"""What an operator runs now and then: a refit, and a retry of set-aside uploads."""

import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack

from melstream.search import Model
from streams.agents.refitter import Refitter
from streams.contract.errors import Invalid
from streams.contract.uploads import Upload
from streams.monitor.app import open_transport
from streams.monitor.parts import Parts
from streams.record import faults


async def refit(parts: Parts) -> tuple[int, Model]:
    """Fit and switch to a new generation in this process. Gives its number and its model."""
    refitter = Refitter(parts.database, parts.centroids, parts.replica, parts.settings.refit_seconds)
    await parts.replica.load()
    while True:
        await parts.replica.renew()
        if await refitter.refit():
            return await parts.centroids.current()


async def retry(parts: Parts, work_ids: Sequence[str]) -> AsyncIterator[tuple[str, str | None]]:
    """Queue these set-aside uploads again, or all of them. Gives each id, with the reason if it was not queued."""
    if not parts.settings.kafka and await parts.database.read(lambda tx: tx.state.on_kafka):
        raise Invalid("This monitor reads its uploads from Kafka: give --kafka as well.")
    async with AsyncExitStack() as stack:
        transport = open_transport(parts)
        await transport.start()
        stack.push_async_callback(transport.stop)
        for work_id in work_ids or await parts.database.read(faults.set_aside_ids):
            if kept := await parts.database.read(faults.set_aside_upload, work_id):
                metadata, data = kept
                await transport.send(Upload(work_id, data, metadata, ticket=uuid.uuid4().hex), None)
            yield work_id, None if kept else "it has not been set aside"
