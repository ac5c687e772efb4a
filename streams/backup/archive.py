"""A backup is a zip file of Redis's keys, the original files and the tokens' hashes."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from melstream.errors import check_format
from streams.backup.redis_copy import KEY_PATTERN, save_keys, saved_commands
from streams.backup.rewind import rewind_uploads
from streams.contract.errors import Conflict, Invalid, NotFound
from streams.contract.records import FORMAT_VERSION, now
from streams.runtime.connections import connect_redis
from streams.runtime.private_redis import private_redis
from streams.runtime.settings import Settings
from streams.store import keys, originals

MANIFEST = "manifest.json"
KEYS = "redis.msgpack"
TOKENS = "tokens.json"
# No release reads this format, so no monitor starts on a store that is only partly restored.
PARTLY_RESTORED = 0


class Manifest(msgspec.Struct, frozen=True):
    format: int
    made_at: datetime
    works: int
    alerts: int
    on_kafka: bool


async def back_up(settings: Settings, path: Path) -> Manifest:
    """Safe while the monitor runs. The file appears whole or not at all, readable by its owner alone."""
    database = originals.existing_database(settings.data)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".melstream-backup-") as name:
        staging = Path(name)
        async with _redis(settings, attach=True) as redis:
            manifest = await _describe(redis)
            with (staging / KEYS).open("wb") as file:
                await save_keys(redis, file)
        # A file is on disk before Redis names it, so a copy made after Redis's lacks none.
        with closing(sqlite3.connect(database, originals.LOCK_PATIENCE_SECONDS)) as source:
            source.execute("VACUUM INTO ?", [str(staging / originals.FILE_NAME)])
        draft = staging / "draft"
        draft.touch(0o600)
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(MANIFEST, msgspec.json.encode(manifest))
                for member in (KEYS, originals.FILE_NAME):
                    archive.write(staging / member, member)
                if settings.tokens_path.exists():
                    archive.write(settings.tokens_path, TOKENS)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return manifest


async def restore(settings: Settings, path: Path) -> Manifest:
    """Load a backup into a stopped monitor that holds no works. One that was cut short can be run again."""
    manifest = _check(path)
    if manifest.on_kafka and settings.redis and not settings.kafka:
        raise Invalid("This monitor ran on Kafka. Give --kafka, so that the uploads since the backup are read again.")
    async with _redis(settings, attach=False) as redis:
        await _require_unused(redis)
        if settings.kafka:
            await rewind_uploads(settings)
        with zipfile.ZipFile(path) as archive:
            _restore_files(archive, settings)
            await _restore_keys(archive, redis)
    return manifest


@asynccontextmanager
async def _redis(settings: Settings, attach: bool) -> AsyncIterator[Any]:
    async with AsyncExitStack() as stack:
        url = settings.redis or stack.enter_context(private_redis(settings.data, attach=attach))
        yield await stack.enter_async_context(connect_redis(url))


async def _describe(redis: Any) -> Manifest:
    stored_format, transport = await redis.hmget(keys.META, ["format", "transport"])
    if stored_format is None:
        raise NotFound("This Redis holds no monitor's data. Name the right one with --redis.")
    works, alerts = await redis.hlen(keys.IDS), await redis.hlen(keys.ALERTS)
    return Manifest(int(stored_format), now(), works, alerts, on_kafka=transport == b"kafka")


def _check(path: Path) -> Manifest:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
            if archive.testzip() or not {KEYS, originals.FILE_NAME} <= set(archive.namelist()):
                raise zipfile.BadZipFile
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, msgspec.DecodeError) as error:
        raise Invalid(f"{path} is not a melstream backup, or is damaged.") from error
    check_format(path, manifest.format, FORMAT_VERSION)
    return manifest


async def _require_unused(redis: Any) -> None:
    # Every running process listens for signals.
    if await redis.pubsub_channels(KEY_PATTERN):
        raise Conflict("A monitor is running on this Redis. Stop all its processes first.")
    is_partly_restored = await redis.hget(keys.META, "format") == str(PARTLY_RESTORED).encode()
    if not is_partly_restored and await redis.exists(keys.WORKS, keys.INBOX_FILES):
        raise Conflict("This store already holds works. Restore into a new data folder or an empty Redis.")


def _restore_files(archive: zipfile.ZipFile, settings: Settings) -> None:
    """The folder may have outlived its Redis, so the files and tokens that it holds are kept."""
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    originals.Originals(settings.data).close()
    with (
        tempfile.TemporaryDirectory(dir=settings.data) as staging,
        closing(sqlite3.connect(settings.data / originals.FILE_NAME)) as database,
    ):
        database.execute("ATTACH ? AS saved", [archive.extract(originals.FILE_NAME, staging)])
        with database:
            database.execute("INSERT OR IGNORE INTO originals SELECT * FROM saved.originals")
    if TOKENS in archive.namelist() and not settings.tokens_path.exists():
        settings.tokens_path.touch(0o600)
        with archive.open(TOKENS) as saved, settings.tokens_path.open("wb") as file:
            shutil.copyfileobj(saved, file)


async def _restore_keys(archive: zipfile.ZipFile, redis: Any) -> None:
    meta = keys.META.encode()
    await redis.pipeline().delete(meta).hset(meta, "format", PARTLY_RESTORED).execute()
    async for name in redis.scan_iter(KEY_PATTERN):
        if name != meta:
            await redis.unlink(name)
    # This key holds the format, so it is written last and in one step.
    last = redis.pipeline(transaction=True)
    with archive.open(KEYS) as file:
        for commands in saved_commands(file):
            pipeline = redis.pipeline(transaction=False)
            for command in commands:
                (last if command[1] == meta else pipeline).execute_command(*command)
            await pipeline.execute()
    await last.execute()
