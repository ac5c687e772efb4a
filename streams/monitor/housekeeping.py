"""Small chores that keep the record bounded, and erased music out of its files."""

from melstream.melody import EXTRACTOR_VERSION
from streams.actions import enacting
from streams.monitor.joining import claim_redis
from streams.monitor.parts import Parts
from streams.monitor.rebuilding import rebuild
from streams.record import entries, events, music, rulebook, tickets
from streams.record.transaction import Transaction

SECONDS_AN_HOUR = 3600


class Housekeeping:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._purged_erasures: int | None = None

    async def purge_erased(self) -> None:
        erasures = await self._parts.database.read(lambda tx: tx.state.erasures)
        if erasures != self._purged_erasures and await self._parts.database.purge():
            self._purged_erasures = erasures

    async def refill_redis(self) -> None:
        await claim_redis(self._parts, await self._parts.database.read(lambda tx: tx.state.deployment))
        await self._parts.centroids.refill_if_lost()

    async def end_expired_rules(self) -> None:
        if await self._parts.database.read(rulebook.expired):
            await self._parts.database.write(enacting.end_expired)

    async def trim(self) -> None:
        await self._parts.database.write(_trim, self._parts.settings.retention_hours * SECONDS_AN_HOUR)

    async def rebuild_after_upgrade(self) -> None:
        """Melodies from an earlier extractor go on being searched until all have been read anew."""
        if await self._parts.database.read(_has_outdated_melodies):
            async for _ in rebuild(self._parts):
                pass


def _trim(tx: Transaction, retention_seconds: float) -> None:
    tickets.trim(tx)
    entries.trim(tx)
    events.trim(tx, retention_seconds)


def _has_outdated_melodies(tx: Transaction) -> bool:
    return tx.state.extractor < EXTRACTOR_VERSION and music.has_older_than(tx, EXTRACTOR_VERSION)
