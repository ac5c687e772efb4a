"""The parts that every process is made of, built once and passed in."""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from streams.agents.featurizer import Featurizer
from streams.agents.matcher import Matcher
from streams.agents.rechecker import Rechecker
from streams.agents.refitter import Refitter
from streams.contract.errors import Unavailable
from streams.replica.library import Library
from streams.replica.replica import Replica
from streams.replica.snapshots import Snapshots
from streams.runtime.connections import connect_redis
from streams.runtime.metrics import Meters
from streams.runtime.private_redis import private_redis
from streams.runtime.settings import Settings
from streams.store.alert_index import AlertIndex
from streams.store.originals import Originals
from streams.store.store import Store


@dataclass(frozen=True)
class Parts:
    settings: Settings
    store: Store
    originals: Originals
    library: Library
    replica: Replica
    alert_index: AlertIndex
    meters: Meters
    featurizer: Featurizer
    matcher: Matcher
    rechecker: Rechecker
    refitter: Refitter


@asynccontextmanager
async def open_parts(settings: Settings, *, attach: bool = False) -> AsyncIterator[Parts]:
    """Nothing is loaded yet. With `attach`, the private Redis of a running `serve` is shared and not refused."""
    async with AsyncExitStack() as stack:
        url = settings.redis or stack.enter_context(private_redis(settings.data, attach=attach))
        try:
            settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            originals = stack.enter_context(closing(Originals(settings.data)))
            library = stack.enter_context(closing(Library(settings.data)))
            snapshots = Snapshots(settings.data)
        except (OSError, sqlite3.Error) as error:
            raise Unavailable(f"Cannot use {settings.data} as the data folder: {error}") from error
        redis = connect_redis(url)
        stack.push_async_callback(redis.aclose)
        store = Store(redis, settings.base_url, has_outbox=settings.kafka is not None)
        replica, meters = Replica(store, library, snapshots), Meters()
        matcher = Matcher(store, replica, library, meters)
        yield Parts(
            settings,
            store,
            originals,
            library,
            replica,
            AlertIndex(store),
            meters,
            Featurizer(store, originals, replica, library, matcher),
            matcher,
            Rechecker(store, replica, library, matcher),
            Refitter(store, replica, settings.refit_seconds),
        )
