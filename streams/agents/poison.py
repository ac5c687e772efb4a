"""Keeps one upload that breaks the worker from holding up the rest."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

import structlog
from msgspec.json import encode

from streams.contract.records import Metadata
from streams.replica.library import MAX_CRASHES
from streams.runtime.outages import patiently
from streams.store import keys
from streams.store.entries import SetAside
from streams.store.ledger import Ledger
from streams.store.store import Store

log = structlog.get_logger()

SET_ASIDE_REASON = f"set aside after it crashed the worker {MAX_CRASHES} times; `melstream retry` tries it again"

Item = TypeVar("Item")


async def isolating(
    store: Store,
    items: Sequence[Item],
    handle: Callable[[Sequence[Item]], Awaitable[None]],
    step: Callable[[Item], str],
) -> None:
    """Handle a batch through any outage. If it fails otherwise, go one by one and count a crash for the one at fault.

    `handle` must be idempotent, and must set aside an item whose crashes have reached the limit.
    """
    if len(items) > 1:
        try:
            return await patiently("batch", partial(handle, items))
        except Exception:
            log.exception("a batch failed; taking its uploads one by one")
    for item in items:
        while True:
            try:
                await patiently("upload", partial(handle, [item]))
                break
            except Exception:
                crashes = await patiently("upload", partial(store.redis.hincrby, keys.CRASHES, step(item), 1))
                log.exception("an upload crashed its step", step=step(item), crashes=crashes)
                if crashes > MAX_CRASHES:
                    raise


def set_aside(ledger: Ledger, step: str, work_id: str, metadata: Metadata, sha256: str) -> None:
    ledger.transaction.put(keys.SET_ASIDE, work_id, encode(SetAside(metadata, sha256)))
    ledger.transaction.put(keys.CRASHES, step, None)
    log.error("setting an upload aside", work=work_id, step=step)
