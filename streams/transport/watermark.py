"""The time up to which every partition of the uploads topic has been applied."""

import asyncio
import time
from dataclasses import dataclass, field

from aiokafka import TopicPartition

from streams.contract.uploads import Position, QueueProgress
from streams.transport.cluster import Cluster
from streams.transport.commits import Stamp

MARKER_PEEK_SECONDS = 0.05
"""A gap of one offset that stays open this long is probably the marker that ends a producer's transaction."""
PEEK_SECONDS = 1.0

_NOTHING = Position(0, -1, 0)


@dataclass
class _Ends:
    """Every upload that had been accepted by `at_ms` lies before these offsets."""

    topic_id: str = ""
    at_ms: int = -1
    offsets: dict[TopicPartition, int] = field(default_factory=dict)


class Watermark:
    """A partition has passed a time once a later upload of it has been applied, or all that it then held."""

    def __init__(self, cluster: Cluster, deployment: str) -> None:
        self._cluster = cluster
        self._deployment = deployment
        self._ends = _Ends()
        self._drained_until: dict[TopicPartition, int] = {}
        self._next_peeks: dict[TopicPartition, tuple[int, float]] = {}  # the gap's start, and when to look into it

    async def applied_until_ms(self, wanted_ms: int, progress: QueueProgress) -> int:
        """Make one call at a time. `wanted_ms` is the arrival of an upload that has been applied."""
        if self._ends.at_ms < wanted_ms:
            topic_id, offsets = await self._cluster.ends_of_uploads()
            if topic_id != self._ends.topic_id:
                self._drained_until, self._next_peeks = {}, {}
            self._ends = _Ends(topic_id, wanted_ms, offsets)
        applied = progress.applied if progress.topic_id == self._ends.topic_id else {}
        until_ms, gaps = wanted_ms, {}
        for partition, end in self._ends.offsets.items():
            last = applied.get(partition.partition, _NOTHING)
            gap = range(max(last.offset + 1, self._drained_until.get(partition, 0)), end)
            if gap and last.time_ms < wanted_ms:
                until_ms, gaps[partition] = min(until_ms, last.time_ms), gap
        # What this finds counts from the next call, since the record may have moved on from `progress` by now.
        await asyncio.gather(*(self._peek(*each) for each in gaps.items()))
        return until_ms

    async def _peek(self, partition: TopicPartition, gap: range) -> None:
        """A gap that does not close may hold no upload: markers, aborted messages, or what an operator skipped."""
        start, due_at = self._next_peeks.get(partition, (-1, 0))
        if start != gap.start:
            is_brief = len(gap) == 1 or start < 0
            self._next_peeks[partition] = (
                gap.start,
                time.monotonic() + (MARKER_PEEK_SECONDS if is_brief else PEEK_SECONDS),
            )
        elif time.monotonic() >= due_at:
            self._next_peeks[partition] = start, time.monotonic() + PEEK_SECONDS
            stamp = Stamp(self._deployment, {partition.topic: self._ends.topic_id})
            if await self._cluster.offsets.is_drained(partition, gap, stamp):
                self._drained_until[partition] = gap.stop
