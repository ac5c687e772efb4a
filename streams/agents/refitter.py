"""The refitter: finds K by the elbow, fits the next generation of centroids, and switches to it atomically.

It works on a copy, in a thread of its own. Each process then rebuilds its member lists beside the live ones.
"""

import time

import structlog

from streams.contract.records import now
from streams.replica.replica import Replica
from streams.runtime.background import in_background
from streams.store import keys
from streams.store.generations import read_generation, switch_generation
from streams.store.ledger import Ledger
from streams.store.store import Store

log = structlog.get_logger()

GROWTH_SHARE = 0.1
"""A refit is worth its cost once this share of the catalogue is new."""
FEWEST_FOR_EARLY_REFIT = 256
"""A catalogue that doubles does not wait for the timer: until it is fitted, its own clichés look rare."""


class Refitter:
    def __init__(self, store: Store, replica: Replica, interval_seconds: float) -> None:
        self._store = store
        self._replica = replica
        self._interval_seconds = interval_seconds

    async def refit_if_due(self) -> None:
        request, last_number = await self._store.redis.hmget(keys.META, ["refit_request", "last_number"])
        generation = await read_generation(self._store)
        new_works = int(last_number or 0) - generation.last_number
        is_time = (now() - generation.at).total_seconds() >= self._interval_seconds
        has_doubled = new_works >= max(generation.works, FEWEST_FOR_EARLY_REFIT)
        is_due = request or has_doubled or (is_time and new_works > GROWTH_SHARE * generation.works)
        # A view on an earlier generation would only lose the switch.
        if is_due and self._replica.view.generation == generation.number:
            await self.refit()

    async def refit(self) -> bool:
        """Gives False if another process switched generations first."""
        started = time.monotonic()
        request, numbered = await self._store.redis.hmget(keys.META, ["refit_request", "last_number"])
        await self._replica.catch_up()
        view = await self._replica.frozen()
        works = len(view.catalogue)
        log.info("refitting", works=works, generation=view.generation)
        model = await in_background(view.catalogue.refit)
        last_number = max(view.last_number, int(numbered or 0))
        won = await switch_generation(self._store, model, after=view.generation, works=works, last_number=last_number)
        log.info("refitted", k=model.elbow.chosen_k, switched=won, seconds=round(time.monotonic() - started, 2))

        async def cross_off(ledger: Ledger) -> None:
            ledger.transaction.run("HDELIF", keys.META, "refit_request", request)

        if won and request:
            await self._store.change(cross_off)
        return won
