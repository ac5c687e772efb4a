"""Finds data in format 1, moves it into the record, and only then removes it.

1. The record is marked `upgrade` and filled. The old data is only read, so after a kill this starts again.
2. One commit marks the record `removal`: it is complete.
3. The old Redis is stamped so that the old release refuses it, and the old data is removed.
4. The mark is cleared, and monitors may start.
"""

import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog
from redis.exceptions import ResponseError

from streams.cache.signals import CHANNEL
from streams.contract.errors import Misconfigured
from streams.record import loading
from streams.record.database import Database
from streams.record.originals import Originals
from streams.record.state import Unfinished
from streams.record.transaction import Transaction
from streams.runtime.connections import connect_redis
from streams.runtime.private_redis import private_redis
from streams.runtime.settings import Settings
from streams.upgrading import format_1
from streams.upgrading.converting import convert, missing_files
from streams.upgrading.leftovers import has_old_files, remove_old_files, take_over_old_files
from streams.upgrading.old_data import SCRATCH_FOLDER, old_files, scratch_keys

log = structlog.get_logger()

PARTLY_RESTORED, IN_USE, UPGRADED = b"0", b"1", b"2"
"""What the old Redis says its format is."""
STILL_RUNNING = "The earlier release is still running on this Redis. Stop all its processes, and then start this one."
START_SCRIPT = ("/bin/sh", str(Path(__file__).with_name("start_redis.sh")))
PERSISTENT = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")


@dataclass(frozen=True)
class Upgrade:
    settings: Settings
    database: Database
    originals: Originals
    redis: Any
    other_folders: Sequence[Path] = ()
    """Other workers' data folders, which are only read."""
    allows_missing_files: bool = False

    async def run_if_due(self, claim_files: Callable[[], Awaitable[None]]) -> None:
        """Raises `Misconfigured` if there is old data that this process cannot move, and so must not start beside."""
        data = self.settings.data
        is_under_way = await self.database.read(lambda tx: tx.state.unfinished) is not None
        has_old_folder = has_old_files(data) or (data / format_1.REDIS_FOLDER).is_dir()
        if not (is_under_way or has_old_folder or await _format(self.redis) in (PARTLY_RESTORED, IN_USE)):
            return
        async with loading.alone(self.database, data):
            async with self._old_redis() as old:
                await self._move(old, claim_files)
            await take_over_old_files(self.database, self.originals, data)
            if old is not None and old is not self.redis:
                # A rename is one step, so a kill never leaves part of a Redis log to be taken for the whole.
                shutil.rmtree(data / SCRATCH_FOLDER, ignore_errors=True)
                (data / format_1.REDIS_FOLDER).rename(data / SCRATCH_FOLDER)
            remove_old_files(data)
            await self.database.write(_mark, None)

    async def finds_old_works(self) -> bool:
        async with self._old_redis() as old:
            return await _format(old) == IN_USE and await _holds_works(old)

    @asynccontextmanager
    async def _old_redis(self) -> AsyncIterator[Any]:
        """The Redis that was given or else, for as long as it is needed, the data folder's own. None if neither."""
        settings, stored = self.settings, await _format(self.redis)
        unfinished, is_in_use = await self.database.read(lambda tx: (tx.state.unfinished, loading.is_in_use(tx)))
        if stored in (PARTLY_RESTORED, IN_USE) or (stored == UPGRADED and unfinished == "removal"):
            yield self.redis
        elif not (settings.data / format_1.REDIS_FOLDER).is_dir() or (settings.redis and is_in_use and not unfinished):
            yield None
        else:
            with private_redis(
                settings.data, name=format_1.REDIS_FOLDER, starter=START_SCRIPT, saving=PERSISTENT
            ) as url:
                async with connect_redis(url) as redis:
                    yield redis

    async def _move(self, old: Any, claim_files: Callable[[], Awaitable[None]]) -> None:
        stored = await _format(old)
        unfinished, is_in_use = await self.database.read(lambda tx: (tx.state.unfinished, loading.is_in_use(tx)))
        if unfinished != "removal":
            if stored == IN_USE and await old.pubsub_channels(CHANNEL):
                raise Misconfigured(STILL_RUNNING)
            if stored == IN_USE and not is_in_use:
                await self._copy(old, claim_files)
            elif stored == IN_USE and await _holds_works(old):
                raise Misconfigured(
                    "There are works both in the record and in the earlier release's Redis, and the two cannot be "
                    "merged. To upgrade that Redis, give it an empty record."
                )
            elif stored == PARTLY_RESTORED and not is_in_use:
                raise Misconfigured("A restore into this Redis has not finished. Run `melstream restore` again.")
            elif unfinished:
                raise Misconfigured("An upgrade of this record has not finished. Run it again, with the same options.")
        if stored is not None:
            await old.hset(format_1.META, "format", UPGRADED)
        if stored is not None and old is self.redis:
            await _remove_keys(old)

    async def _copy(self, old: Any, claim_files: Callable[[], Awaitable[None]]) -> None:
        data, before = self.settings.data, await old.hgetall(format_1.META)
        with scratch_keys(data) as keys, old_files([data, *self.other_folders]) as files:
            await keys.copy(old)
            missing = missing_files(keys, files)
            if missing and old is self.redis and not self.allows_missing_files:
                raise Misconfigured(
                    f"This Redis holds the earlier release's data, and {missing} of its original files are not in "
                    f"{data}. Run `melstream upgrade` once, with --old-data for each other worker's data folder, "
                    "or with --allow-missing-files if they are lost."
                )
            await claim_files()
            log.warning(
                "upgrading the earlier release's data", works=await old.hlen(format_1.NUMBERS), missing_files=missing
            )
            await self.database.write(loading.begin, "upgrade")
            await convert(self.database, self.originals, keys, files)
        # Every change raised a counter there.
        if await old.hgetall(format_1.META) != before or await old.pubsub_channels(CHANNEL):
            raise Misconfigured(STILL_RUNNING)
        await self.database.write(_mark, "removal")


async def _format(redis: Any) -> bytes | None:
    return redis and await redis.hget(format_1.META, "format")


async def _holds_works(redis: Any) -> bool:
    return bool(await redis.exists(format_1.WORKS, format_1.INBOX_FILES))


async def _remove_keys(redis: Any) -> None:
    """All but the stamp. No process of this release has started yet, so no other key is in use."""
    cursor = None
    while cursor != 0:
        cursor, names = await redis.scan(cursor or 0, format_1.KEY_PATTERN, count=1000)
        if old_names := set(names) - {format_1.META.encode()}:
            await redis.unlink(*old_names)
    # Its log would hold the unreleased music until it is next rewritten. A hosted server may not allow this.
    with suppress(ResponseError):
        if (await redis.info("persistence"))["aof_enabled"]:
            await redis.bgrewriteaof()


def _mark(tx: Transaction, unfinished: Unfinished | None) -> None:
    tx.state.unfinished = unfinished
