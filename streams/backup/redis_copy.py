"""The monitor's Redis keys, copied as the commands that would write them again.

Unlike a dump, these load into any version of Redis or Valkey, and no one command grows with the catalogue.
"""

import itertools
import struct
import time
from collections.abc import AsyncIterator, Iterator
from typing import IO, Any

from msgspec import msgpack

from streams.contract.errors import Unavailable

KEY_PATTERN = "melstream:*"
STEP = 1000
# Renewed as the copy goes, so that writers are soon free again if it is killed.
PAUSE_SECONDS = 10

Command = list[Any]
_LENGTH = struct.Struct("<I")


async def save_keys(redis: Any, file: IO[bytes]) -> None:
    """Write the keys as they are at one instant. Writers wait meanwhile; readers do not."""
    paused_at = time.monotonic()
    await redis.client_pause(PAUSE_SECONDS * 1000, all=False)
    try:
        async for commands in _read_keys(redis):
            block = msgpack.encode(commands)
            file.write(_LENGTH.pack(len(block)) + block)
            renewed_at = time.monotonic()
            await redis.client_pause(PAUSE_SECONDS * 1000, all=False)
            if time.monotonic() - paused_at >= PAUSE_SECONDS:
                raise Unavailable("The backup stalled, and Redis may have changed meanwhile. Run it again.")
            paused_at = renewed_at
    finally:
        await redis.client_unpause()


def saved_commands(file: IO[bytes]) -> Iterator[list[Command]]:
    """What `save_keys` wrote, a pipeline's worth at a time."""
    while header := file.read(_LENGTH.size):
        yield msgpack.decode(file.read(_LENGTH.unpack(header)[0]))


async def _read_keys(redis: Any) -> AsyncIterator[list[Command]]:
    names = sorted({name async for name in redis.scan_iter(KEY_PATTERN, STEP)})
    for start in range(0, len(names), STEP):
        batch = names[start : start + STEP]
        pipeline = redis.pipeline(transaction=False)
        for name in batch:
            pipeline.type(name).pttl(name)
        replies = await pipeline.execute()
        # What expires (leases, receipts, sign-ins) means nothing to another deployment.
        lasting = [
            (name, kind) for name, kind, ttl in zip(batch, replies[::2], replies[1::2], strict=True) if ttl == -1
        ]
        # There is a small set for every copied work: too many to fetch one by one.
        sets = [name for name, kind in lasting if kind == b"set"]
        for name in sets:
            pipeline.smembers(name)
        yield [["SADD", name, *members] for name, members in zip(sets, await pipeline.execute(), strict=True)]
        for name, kind in lasting:
            if kind != b"set":
                async for commands in _READERS[kind](redis, name):
                    yield commands


async def _string(redis: Any, name: bytes) -> AsyncIterator[list[Command]]:
    yield [["SET", name, await redis.get(name)]]


async def _hash(redis: Any, name: bytes) -> AsyncIterator[list[Command]]:
    async for fields in _pages(redis.hscan, name):
        yield [["HSET", name, *itertools.chain.from_iterable(fields.items())]]


async def _sorted_set(redis: Any, name: bytes) -> AsyncIterator[list[Command]]:
    async for members in _pages(redis.zscan, name):
        yield [["ZADD", name, *(part for member, score in members for part in (score, member))]]


async def _stream(redis: Any, name: bytes) -> AsyncIterator[list[Command]]:
    start = b"-"
    while entries := await redis.xrange(name, start, count=STEP):
        yield [["XADD", name, place, *itertools.chain.from_iterable(fields.items())] for place, fields in entries]
        start = b"(" + entries[-1][0]


async def _pages(scan: Any, name: bytes) -> AsyncIterator[Any]:
    cursor = None
    while cursor != 0:
        cursor, page = await scan(name, cursor or 0, count=STEP)
        if page:
            yield page


_READERS = {b"string": _string, b"hash": _hash, b"zset": _sorted_set, b"stream": _stream}
