"""Removes a withdrawn or replaced work's bytes from the places where deleting its keys does not reach."""

import structlog
from redis.exceptions import ResponseError

from streams.store import keys
from streams.store.alert_index import last_position
from streams.store.originals import Originals
from streams.store.store import Store

log = structlog.get_logger()

PAGE = 1000


async def erase_originals(store: Store, originals: Originals) -> None:
    """Every data folder follows the list of erasures for itself, also after a time offline."""
    if entries := await store.redis.xrange(keys.ERASURES, f"({await originals.erased_until()}", count=PAGE):
        files = [(fields[b"work"].decode(), int(fields[b"files"])) for _, fields in entries]
        await originals.erase(files, entries[-1][0].decode())


async def rewrite_redis_log(store: Store) -> None:
    """Redis's append-only file keeps deleted values until it is rewritten."""
    position = await last_position(store, keys.ERASURES)
    if position.encode() == (await store.redis.hget(keys.META, "rewritten_until") or b"0"):
        return
    try:
        await store.redis.bgrewriteaof()
    except ResponseError as error:
        log.warning("Redis did not rewrite its log, which may still hold withdrawn music", error=str(error))
    else:
        await store.redis.hset(keys.META, "rewritten_until", position)
