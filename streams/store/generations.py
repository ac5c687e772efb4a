"""The centroids, in numbered generations. A switch is a compare-and-set, so two leaders cannot both win."""

import asyncio

from msgspec.json import decode, encode

from melstream.search import Model, Routing
from streams.contract.records import now
from streams.store import keys
from streams.store.entries import Change, Generation
from streams.store.ledger import Ledger
from streams.store.store import Store

DEFAULT_ROUTING: Routing = "passage"


async def read_generation(store: Store) -> Generation:
    return decode(await store.redis.hget(keys.META, "generation"), type=Generation)


async def read_model(store: Store) -> tuple[int, Model]:
    generation, model = await store.redis.hmget(keys.META, ["generation", "model"])
    return decode(generation, type=Generation).number, await asyncio.to_thread(Model.from_bytes, model)


async def switch_generation(store: Store, model: Model, *, after: int, works: int = 0, last_number: int = 0) -> bool:
    """Make this model the next generation, unless the one it was fitted beside has been succeeded already."""
    stored_model = await asyncio.to_thread(model.to_bytes)

    async def switch(ledger: Ledger) -> bool:
        await ledger.transaction.read({keys.META: ["generation"]})
        stored = ledger.transaction.get(keys.META, "generation")
        if (decode(stored, type=Generation).number if stored else 0) != after:
            return False
        ledger.transaction.put(keys.META, "generation", encode(Generation(after + 1, now(), works, last_number)))
        ledger.transaction.put(keys.META, "model", stored_model)
        ledger.log(Change("generation"))
        return True

    return await store.change(switch)


async def ensure_model(store: Store, routing: Routing | None) -> None:
    """Start an empty store on the shipped model, and start again from it if the operator names another routing."""
    if not await store.redis.hexists(keys.META, "generation"):
        await switch_generation(store, Model.initial(routing or DEFAULT_ROUTING), after=0)
    while routing:
        number, model = await read_model(store)
        if model.routing == routing:
            return
        if await switch_generation(store, Model.initial(routing), after=number):
            await request_refit(store)


async def request_refit(store: Store) -> None:
    await store.redis.hset(keys.META, "refit_request", now().isoformat())
