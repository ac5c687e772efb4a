"""Picks one worker for the chores. Each chore is also safe when two believe that they lead."""

import asyncio
import uuid
from typing import Any

LEASE_MS = 3000
RENEW_SECONDS = 0.5

# Renewing takes no memory, so the leader of a full Redis goes on draining it.
_TAKE = """
if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) and 1 or 0
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


async def take_lease(redis: Any, key: str, holder: str, lasting_ms: int) -> bool:
    """Take or renew it. False if another holds it."""
    return bool(await redis.eval(_TAKE, 1, key, holder, lasting_ms))


async def release_lease(redis: Any, key: str, holder: str) -> None:
    await redis.eval(_RELEASE, 1, key, holder)


class Lease:
    def __init__(self, redis: Any, name: str) -> None:
        self._redis = redis
        self._key = f"melstream:lease:{name}"
        self._holder = uuid.uuid4().hex
        self._held = asyncio.Event()

    @property
    def held(self) -> bool:
        return self._held.is_set()

    async def until_held(self) -> None:
        await self._held.wait()

    async def keep(self) -> None:
        """Take the lease when it is free and renew it, until Redis fails."""
        try:
            while True:
                if await take_lease(self._redis, self._key, self._holder, LEASE_MS):
                    self._held.set()
                else:
                    self._held.clear()
                await asyncio.sleep(RENEW_SECONDS)
        finally:
            self._held.clear()

    async def release(self) -> None:
        await release_lease(self._redis, self._key, self._holder)
