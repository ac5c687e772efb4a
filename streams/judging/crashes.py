"""Keeps one upload that breaks the worker from holding up the rest. After three crashes it is set aside."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog

from streams.actions.arrivals import MAX_CRASHES
from streams.record import faults
from streams.record.database import Database, WriteConflict
from streams.replica.threads import fatal_steps
from streams.runtime.outages import retry_on_outage

log = structlog.get_logger()

Item = TypeVar("Item")


async def isolating(
    database: Database,
    items: Sequence[Item],
    handle: Callable[[Sequence[Item]], Awaitable[None]],
    step: Callable[[Item], str],
) -> None:
    """Handle a batch through any outage. If it fails otherwise, go one by one and count a crash for the one at fault.

    `handle` must be idempotent, and must set aside an item whose crashes have reached the limit.
    """

    async def attempt(some: Sequence[Item]) -> None:
        while True:
            try:
                return await retry_on_outage("uploads", partial(handle, some))
            except WriteConflict:
                continue

    if len(items) > 1:
        try:
            return await attempt(items)
        except Exception:
            log.exception("a batch failed; taking its uploads one by one")
    for item in items:
        while True:
            try:
                await attempt([item])
                break
            except Exception:
                crashes = await retry_on_outage("uploads", partial(database.write, faults.count_crash, step(item)))
                log.exception("an upload crashed its step", step=step(item), crashes=crashes)
                if crashes > MAX_CRASHES:
                    raise


async def count_deaths(database: Database, data: Path) -> None:
    """Count the steps in which earlier processes on this data folder died."""
    for step in fatal_steps(data):
        log.warning("a worker died on an upload", step=step, crashes=await database.write(faults.count_crash, step))
