"""A failing server or disk is waited for. It is never turned into a verdict."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog
from aiokafka.errors import KafkaError
from redis import exceptions as redis_errors

from streams.contract.errors import Misconfigured

log = structlog.get_logger()

_REDIS_OUTAGES = (
    redis_errors.ConnectionError,
    redis_errors.TimeoutError,
    redis_errors.OutOfMemoryError,
    redis_errors.ReadOnlyError,
)
OUTAGES = (*_REDIS_OUTAGES, KafkaError, OSError)
"""A failing database raises an `OSError`. A wrong query or a key of the wrong type is a bug, and is not among these."""
FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 1.0
TRIES_BETWEEN_WARNINGS = 30

Result = TypeVar("Result")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


async def retry_on_outage(what: str, attempt: Callable[[], Awaitable[Result]]) -> Result:
    """Repeat an idempotent step for as long as an outage lasts."""
    failures = 0
    while True:
        try:
            return await attempt()
        except OUTAGES as error:
            if failures % TRIES_BETWEEN_WARNINGS == 0:
                log.warning("waiting for a server", step=what, error=describe(error))
            await asyncio.sleep(min(LONGEST_PAUSE_SECONDS, FIRST_PAUSE_SECONDS * 2 ** min(failures, 10)))
            failures += 1


async def forever(what: str, step: Callable[[], Awaitable[object]], pause_seconds: float = 0) -> None:
    """Run a chore again and again, whatever goes wrong in it, unless that is `Misconfigured`."""
    while True:
        try:
            await retry_on_outage(what, step)
        except Misconfigured:
            raise
        except Exception:
            log.exception("a chore failed", step=what)
            await asyncio.sleep(LONGEST_PAUSE_SECONDS)
        await asyncio.sleep(pause_seconds)
