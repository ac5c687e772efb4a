"""With no Kafka, accepted uploads wait in Redis and reach the agents over Faust's in-memory channels."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import cast

import faust
from faust.app.base import BootStrategy
from msgspec.json import decode, encode

from streams.contract.errors import Busy
from streams.contract.records import Metadata, Standing
from streams.store import keys, signals
from streams.store.entries import Position
from streams.store.store import Store
from streams.transport.base import Backlog, Upload
from streams.transport.tableless import TablelessApp

MAX_WAITING_BYTES = 256 * 1024 * 1024
PAGE = 32
PARTITION = -1

# The files lie in a hash, because a stream keeps the bytes of a deleted entry until its neighbours are deleted too.
_ACCEPT = """
local inbox, files, pending, meta = unpack(KEYS)
local ticket, id, envelope, file, standing, most_uploads, most_bytes, channel, signal = unpack(ARGV)
local bytes = tonumber(redis.call('HGET', meta, 'inbox_bytes') or 0)
if redis.call('XLEN', inbox) >= tonumber(most_uploads) or bytes + #file > tonumber(most_bytes) then return 0 end
redis.call('HINCRBY', meta, 'inbox_bytes', #file)
redis.call('HSET', files, ticket, file)
redis.call('XADD', inbox, '*', 'ticket', ticket, 'envelope', envelope)
if standing ~= '' then redis.call('HSET', pending, id, ticket .. standing) end
redis.call('PUBLISH', channel, signal)
return 1
"""
_REMOVE = """
local inbox, files, meta = unpack(KEYS)
for at = 1, #ARGV, 2 do
  local bytes = redis.call('HSTRLEN', files, ARGV[at + 1])
  redis.call('XDEL', inbox, ARGV[at])
  redis.call('HDEL', files, ARGV[at + 1])
  if bytes > 0 then redis.call('HINCRBY', meta, 'inbox_bytes', -bytes) end
end
"""
_SEQUENCES_PER_MS = 1 << 16

Envelope = tuple[str, bool, Metadata, str]


class _WithoutKafka(BootStrategy):
    enable_kafka = False


class InboxTransport:
    def __init__(self, store: Store, limit: int) -> None:
        self._store = store
        self._limit = limit
        self._read_until = "0"

    async def start(self) -> None:
        """Redis is connected already."""

    async def stop(self) -> None:
        """Nothing is held."""

    async def send(self, upload: Upload, pending: Standing | None) -> None:
        envelope: Envelope = (upload.id, upload.data is None, upload.metadata, upload.refusal)
        places = (keys.INBOX, keys.INBOX_FILES, keys.PENDING, keys.META)
        content = (upload.ticket, upload.id, encode(envelope), upload.data or b"", encode(pending) if pending else "")
        limits = (self._limit, MAX_WAITING_BYTES)
        if not await self._store.redis.eval(_ACCEPT, 4, *places, *content, *limits, signals.CHANNEL, signals.INBOX):
            raise Busy("the queue of uploads is full; try again shortly")

    def build_app(self) -> tuple[faust.App, faust.ChannelT, faust.ChannelT]:
        class App(TablelessApp):
            BootStrategy = _WithoutKafka

        app = App("melstream", web_enabled=False, store="memory://", loop=asyncio.get_running_loop())
        self._uploads, self._featurized = app.channel(maxsize=PAGE), app.channel(maxsize=PAGE)
        self._read_until = "0"
        return app, self._uploads, self._featurized

    def feeders(self, app: faust.App) -> Sequence[Callable[[], Awaitable[object]]]:
        # Without Kafka no rebalance ever opens the gate.
        app.flow_control.resume()
        return [self._feed]

    async def read(self, events: Sequence[faust.EventT]) -> list[Upload]:
        return [cast(Upload, event.value) for event in events]

    async def hand_on(self, uploads: Sequence[Upload], work_ids: Sequence[str]) -> None:
        for work_id in work_ids:
            await self._featurized.send(key=work_id.encode(), value=b"")
        entries = [
            part
            for upload in uploads
            for part in ("{}-{}".format(*divmod(upload.position.offset, _SEQUENCES_PER_MS)), upload.ticket)
        ]
        await self._store.redis.eval(_REMOVE, 3, keys.INBOX, keys.INBOX_FILES, keys.META, *entries)

    def partitions(self, app: faust.App) -> set[tuple[str, int]]:
        return {(keys.INBOX, 0), (keys.UNJUDGED, 0)}

    async def backlog(self) -> Backlog:
        pipeline = self._store.redis.pipeline(transaction=False)
        pipeline.xlen(keys.INBOX).zcard(keys.UNJUDGED).xrange(keys.INBOX, count=1)
        waiting, unjudged, *fronts = await pipeline.zrange(keys.UNJUDGED, 0, 0, withscores=True).execute()
        names = ((keys.INBOX, 0), (keys.UNJUDGED, 0))
        return Backlog(waiting + unjudged, {name: front for name, front in zip(names, fronts, strict=True) if front})

    async def _feed(self) -> None:
        redis = self._store.redis
        if self._read_until == "0":
            # What the last run's channel held when it died.
            for work_id in await redis.zrange(keys.UNJUDGED, 0, -1):
                await self._featurized.send(key=work_id, value=b"")
        entries = await self._store.signals.wait_for(
            signals.INBOX, lambda: redis.xrange(keys.INBOX, f"({self._read_until}", count=PAGE)
        )
        files = await redis.hmget(keys.INBOX_FILES, [fields[b"ticket"] for _, fields in entries])
        for (entry, fields), data in zip(entries, files, strict=True):
            # With no file, another process on this Redis has stored the upload already.
            if data is not None:
                work_id, has_no_data, metadata, refusal = decode(fields[b"envelope"], type=Envelope)
                upload = Upload(work_id, None if has_no_data else data, metadata, refusal, fields[b"ticket"].decode())
                await self._uploads.send(value=replace(upload, position=_position(entry)))
            self._read_until = entry.decode()


def _position(entry: bytes) -> Position:
    time_ms, sequence = map(int, entry.split(b"-"))
    return Position(PARTITION, time_ms * _SEQUENCES_PER_MS + sequence, time_ms)
