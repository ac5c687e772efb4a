"""Wake-ups between processes, so that nothing polls quickly and no waiter holds a connection.

A signal can be lost with a connection. Every waiter therefore also looks again each second.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from redis.asyncio import Redis

CHANNEL = "melstream:signals"
LOOK_AGAIN_SECONDS = 1.0
FOREVER = float("inf")

CATALOGUE = "catalogue"
INBOX = "inbox"
OUTBOX = "outbox"
ALERTS = "alerts"
JOBS = "jobs"

Found = TypeVar("Found")


class Signals:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._waiters: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    async def listen(self) -> None:
        """Pass signals on to this process's waiters until the connection fails."""
        async with self._redis.pubsub() as subscription:
            await subscription.subscribe(CHANNEL)
            while True:
                message = await subscription.get_message(timeout=LOOK_AGAIN_SECONDS)
                if message is None:
                    continue
                # On subscribing, wake everyone: they may have missed a signal.
                names = message["data"].decode().split() if message["type"] == "message" else list(self._waiters)
                for name in names:
                    for woken in self._waiters.get(name, ()):
                        woken.set()

    async def wait_for(self, name: str, look: Callable[[], Awaitable[Found]], seconds: float = FOREVER) -> Found:
        """Call `look` now and after each signal of this name, until it finds something or the time is up."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        woken = asyncio.Event()
        self._waiters[name].add(woken)
        try:
            while not (found := await look()) and (left := deadline - clock()) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(left, LOOK_AGAIN_SECONDS)):
                        await woken.wait()
                woken.clear()
            return found
        finally:
            self._waiters[name].discard(woken)
            if not self._waiters[name]:
                del self._waiters[name]
