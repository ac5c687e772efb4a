"""The way into Redis: transactions for changes, and plain reads."""

import re
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from msgspec.json import decode
from msgspec.structs import replace
from redis.asyncio import Redis
from redis.exceptions import ResponseError

from melstream.errors import check_format
from streams.contract.records import FORMAT_VERSION, Alert, Standing, WorkPage
from streams.store import keys
from streams.store.entries import Work
from streams.store.ledger import Ledger, searchable
from streams.store.signals import Signals
from streams.store.transaction import Outdated, Transaction

TICKET_CHARACTERS = 32
SCAN_STEP = 5000
DURABLE = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}

Result = TypeVar("Result")


class Music(NamedTuple):
    """One registered version of a work."""

    work_id: str
    melody: bytes
    memberships: bytes


class Store:
    def __init__(self, redis: Redis, public_url: str, has_outbox: bool) -> None:
        self.redis: Any = redis
        self.signals = Signals(redis)
        self._public_url = public_url
        self._has_outbox = has_outbox

    async def check_format(self) -> None:
        """Stamp an empty store with its format, and raise `UnknownFormat` for another release's."""
        stored = await self.redis.hget(keys.META, "format")
        if stored is None:
            await self.redis.hsetnx(keys.META, "format", FORMAT_VERSION)
        else:
            check_format("The data in Redis", int(stored), FORMAT_VERSION)

    async def share_public_url(self) -> None:
        await self.redis.hset(keys.META, "public_url", self._public_url)

    async def adopt_public_url(self) -> None:
        """Link alerts to the dashboard that started last, and not to this process."""
        if shared := await self.redis.hget(keys.META, "public_url"):
            self._public_url = shared.decode()

    async def durability_gaps(self) -> dict[str, str]:
        """The settings with which Redis may lose what it has confirmed, and what they should be."""
        try:
            actual = await self.redis.config_get("append*") | await self.redis.config_get("maxmemory-policy")
        except ResponseError:
            # Hosted servers hide their settings.
            return {}
        return {name: wanted for name, wanted in DURABLE.items() if actual.get(name, wanted) != wanted}

    def ledger(self) -> Ledger:
        return Ledger(Transaction(self.redis), self._public_url, self._has_outbox)

    async def change(self, decide: Callable[[Ledger], Awaitable[Result]]) -> Result:
        """Commit what `decide` records, calling it again whenever another process got there first."""
        while True:
            ledger = self.ledger()
            try:
                result = await decide(ledger)
                await ledger.commit()
            except Outdated:
                continue
            return result

    async def music(self, numbers: Iterable[int]) -> dict[int, Music]:
        """Those of these versions that are still registered."""
        wanted = list(dict.fromkeys(numbers))
        if not wanted:
            return {}
        pipeline = self.redis.pipeline(transaction=False)
        for key in (keys.IDS, keys.MEMBERSHIPS, keys.MELODIES):
            pipeline.hmget(key, wanted)
        return {
            number: Music(work_id.decode(), melody, memberships)
            for number, work_id, memberships, melody in zip(wanted, *await pipeline.execute(), strict=True)
            if melody is not None
        }

    async def works(self, work_ids: list[str]) -> list[Work]:
        values = await self.redis.hmget(keys.WORKS, work_ids) if work_ids else []
        return [decode(value, type=Work) for value in values if value]

    async def alerts(self, alert_ids: list[str]) -> list[Alert]:
        values = await self.redis.hmget(keys.ALERTS, alert_ids) if alert_ids else []
        return [decode(value, type=Alert) for value in values if value]

    async def standing(self, work_id: str) -> Standing | None:
        """A work's verdict, which is `pending` from the moment that the HTTP API accepts a new file for it."""
        pipeline = self.redis.pipeline(transaction=False)
        waiting, stored = await pipeline.hget(keys.PENDING, work_id).hget(keys.STANDINGS, work_id).execute()
        standing = decode(stored, type=Standing) if stored else None
        pending = decode(waiting[TICKET_CHARACTERS:], type=Standing) if waiting else None
        if pending and not (standing and standing.sha256 == pending.sha256):
            return pending
        if standing is None or not standing.matches:
            return standing
        # A source's withdrawal brings a recheck of its copies, but not of the works that list it as a near miss.
        numbers = await self.redis.hmget(keys.NUMBERS, [match.work for match in standing.matches])
        matches = (match for match, number in zip(standing.matches, numbers, strict=True) if number or match.flagged)
        return replace(standing, matches=tuple(matches))

    async def find_works(self, text: str, offset: int, limit: int) -> WorkPage:
        """The newest works or, given words, those whose id, title or owner holds them all."""
        end = offset + limit
        if words := searchable(text).split():
            labels = await self._labels_with(words, end + 1)
            labels = labels[offset:]
        else:
            labels = [label.decode() for label in await self.redis.zrevrange(keys.LABELS, offset, end)]
        works = await self.works([label.rpartition("\0")[2] for label in labels[:limit]])
        return WorkPage([work.info for work in works if work.info], more=len(labels) > limit)

    async def _labels_with(self, words: list[str], count: int) -> list[str]:
        pattern = "*" + re.sub(r"([\\*?\[\]])", r"\\\1", max(words, key=len)) + "*"
        found: dict[str, None] = {}
        async for member, _ in self.redis.zscan_iter(keys.LABELS, match=pattern, count=SCAN_STEP):
            label = member.decode()
            if all(word in label for word in words):
                found[label] = None
            if len(found) == count:
                break
        return list(found)
