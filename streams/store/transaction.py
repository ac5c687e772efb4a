"""Optimistic transactions: read hash fields, decide in Python, and commit only if none of them has changed."""

import hashlib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import NoScriptError

from streams.store import keys
from streams.store.signals import CHANNEL

Argument = str | bytes | int | float

_SCRIPT = files(__package__).joinpath("commit.lua").read_bytes()
_SCRIPT_KEYS = (keys.META, keys.LOG, keys.IDS, keys.NUMBERS, keys.MELODIES, keys.MEMBERSHIPS, keys.PRIORITIES)


class Outdated(Exception):
    """Another process changed what was read. Nothing was written; start again."""


class Transaction:
    """A repeat of a commit whose reply was lost finds its own writes and is `Outdated`, so no write happens twice."""

    def __init__(self, redis: Redis) -> None:
        self._redis: Any = redis
        self._read: dict[tuple[str, str], bytes | None] = {}
        self._written: dict[tuple[str, str], bytes | None] = {}
        self._commands: list[Argument] = []
        self._signals: set[str] = set()

    async def read(self, wanted: Mapping[str, Iterable[str]]) -> None:
        """Fetch these fields of these hashes in one round trip, for `get`."""
        missing = {
            key: fields
            for key, names in wanted.items()
            if (fields := [name for name in dict.fromkeys(names) if (key, name) not in self._read])
        }
        pipeline = self._redis.pipeline(transaction=False)
        for key, fields in missing.items():
            pipeline.hmget(key, fields)
        for (key, fields), values in zip(missing.items(), await pipeline.execute(), strict=True):
            self._read.update(((key, name), value) for name, value in zip(fields, values, strict=True))

    def get(self, key: str, field: str) -> bytes | None:
        place = (key, field)
        return self._written[place] if place in self._written else self._read[place]

    def put(self, key: str, field: str, value: bytes | None) -> None:
        """Set a field, or delete it with None."""
        self._written[key, field] = value

    def run(self, *command: Argument) -> None:
        self._commands += (len(command), *command)

    def signal(self, name: str) -> None:
        self._signals.add(name)

    async def commit(self) -> None:
        for (key, field), value in self._written.items():
            self.run(*(("HDEL", key, field) if value is None else ("HSET", key, field, value)))
        if not self._commands:
            return
        if self._signals:
            self.run("PUBLISH", CHANNEL, " ".join(self._signals))
        checks = [part for place, value in self._read.items() for part in (*place, _sha1(value))]
        arguments = (len(_SCRIPT_KEYS), *_SCRIPT_KEYS, len(self._read), *checks, *self._commands)
        try:
            committed = await self._redis.evalsha(_sha1(_SCRIPT), *arguments)
        except NoScriptError:
            committed = await self._redis.eval(_SCRIPT, *arguments)
        if not committed:
            raise Outdated


def _sha1(value: bytes | None) -> str:
    return "" if value is None else hashlib.sha1(value, usedforsecurity=False).hexdigest()
