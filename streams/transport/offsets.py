"""Asks the broker, and not Faust, how far the consumer group has come: that is true even when a worker is stuck."""

import asyncio
import time

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from streams.transport.base import Backlog

RETENTION_WARNING_SHARE = 0.5
MOST_TRAILING_MARKERS = 16
PEEK_MS = 50


class GroupOffsets:
    """Offsets are not all messages: a producer's transaction ends in a marker that no consumer is given."""

    def __init__(self, admin: AIOKafkaAdminClient, reader: AIOKafkaConsumer, group: str, retention_ms: int | None):
        self._admin = admin
        self._reader = reader
        self._group = group
        self._retention_ms = retention_ms
        self._reading = asyncio.Lock()
        self._last_spans: dict[TopicPartition, range] = {}
        self._only_markers: dict[TopicPartition, bool] = {}

    async def backlog(self, partitions: list[TopicPartition]) -> Backlog:
        committed = await self._committed(partitions)
        starts, ends = await self._reader.beginning_offsets(partitions), await self._reader.end_offsets(partitions)
        spans = {each: range(max(starts[each], committed[each]), ends[each]) for each in partitions}
        waiting = {each: span for each, span in spans.items() if span and not await self._is_only_markers(each, span)}
        self._last_spans = spans
        heads = {each: span.start for each, span in waiting.items()}
        return Backlog(sum(map(len, waiting.values())), dict(heads), await self._nears_retention(heads))

    async def has_uncommitted(self, partition: TopicPartition, span: range) -> bool:
        """Whether these offsets hold a message that no worker has finished."""
        committed = await self._committed([partition])
        return await self._has_message(partition, range(max(span.start, committed[partition]), span.stop))

    async def _committed(self, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
        found = await self._admin.list_consumer_group_offsets(self._group, partitions=partitions)
        return {each: max(found[each].offset, 0) if each in found else 0 for each in partitions}

    async def _is_only_markers(self, partition: TopicPartition, span: range) -> bool:
        if span != self._last_spans.get(partition) or len(span) > MOST_TRAILING_MARKERS:
            self._only_markers.pop(partition, None)
        elif partition not in self._only_markers:
            self._only_markers[partition] = not await self._has_message(partition, span)
        return self._only_markers.get(partition, False)

    async def _has_message(self, partition: TopicPartition, span: range) -> bool:
        if not span:
            return False
        async with self._reading:
            self._reader.assign([partition])
            self._reader.seek(partition, span.start)
            try:
                while await self._reader.position(partition) < span.stop:
                    if found := await self._reader.getmany(timeout_ms=PEEK_MS, max_records=1):
                        return found[partition][0].offset < span.stop
                return False
            finally:
                self._reader.unsubscribe()

    async def _nears_retention(self, heads: dict[TopicPartition, int]) -> bool:
        if not heads or self._retention_ms is None:
            return False
        old_ms = max(0, int(time.time() * 1000 - self._retention_ms * RETENTION_WARNING_SHARE))
        first_young = await self._reader.offsets_for_times(dict.fromkeys(heads, old_ms))
        return any(young is None or young.offset > heads[each] for each, young in first_young.items())
