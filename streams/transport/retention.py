"""How long uploads stay in their topic.

Kafka's retention deletes by age, read or not. So a topic of uploads that the monitor creates is told to keep them for
millennia, and the monitor itself trims those that are both applied and old enough.
"""

from dataclasses import dataclass

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete

from streams.contract.topics import FILLER_HEADER
from streams.transport.offsets import GroupOffsets, GroupProgress

TRIMMED_BY_MONITOR_MS = 7_777_000_000_000_000
"""`retention.ms` is this plus the time to keep an upload. So every worker learns that time from the topic, and a topic
that an operator has set to keep everything (-1) is never taken for one of the monitor's own."""
LONGEST_KEEP_MS = 10**12


@dataclass(frozen=True)
class Retention:
    setting_ms: int = -1
    """The topic's `retention.ms`."""

    @property
    def keep_ms(self) -> int | None:
        """The age at which the monitor trims an applied upload, if it is to."""
        keep_ms = self.setting_ms - TRIMMED_BY_MONITOR_MS
        return keep_ms if 0 < keep_ms < LONGEST_KEEP_MS else None

    @property
    def expiry_ms(self) -> int | None:
        """The age at which Kafka deletes an upload, read or not, if it ever does."""
        return self.setting_ms if 0 < self.setting_ms < LONGEST_KEEP_MS else None


async def trim(
    admin: AIOKafkaAdminClient,
    producer: AIOKafkaProducer,
    offsets: GroupOffsets,
    progress: dict[TopicPartition, GroupProgress],
    keep_ms: int,
) -> None:
    """Delete the messages that the workers have finished and that are older than `keep_ms`."""
    young = await offsets.first_younger(progress, keep_ms)
    for partition, at in progress.items():
        start = at.unfinished if (first_young := young[partition]) is None else min(first_young, at.unfinished)
        if start > at.start:
            # Kafka removes a file from its disk only when a later one exists, and opens that only for a new message.
            if start == at.end:
                await producer.send_and_wait(
                    partition.topic, b"", partition=partition.partition, headers=[(FILLER_HEADER, b"")]
                )
            await admin.delete_records({partition: RecordsToDelete(start)})
