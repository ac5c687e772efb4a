"""Has the workers read the topic of uploads again, from its start."""

import asyncio
import time
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import CommitFailedError, UnknownMemberIdError

from streams.contract.errors import Conflict
from streams.runtime.settings import Settings

SPARE_SECONDS = 10
PAUSE_SECONDS = 0.5


async def rewind_uploads(settings: Settings) -> None:
    """An upload that Redis already holds is passed over on replay, so this adds only what is missing."""
    topic = settings.topics.uploads
    async with AIOKafkaConsumer(
        bootstrap_servers=settings.kafka,
        group_id=settings.topic_prefix,
        enable_auto_commit=False,
        **settings.kafka_security.aiokafka_options(),
    ) as consumer:
        if topic not in await consumer.topics():
            return
        consumer.assign([TopicPartition(topic, 0)])
        await consumer.beginning_offsets(consumer.assignment())
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        starts = await consumer.beginning_offsets(partitions)
        # A worker that was killed stays in the group until its session lapses.
        deadline = time.monotonic() + settings.session_timeout + SPARE_SECONDS
        while time.monotonic() < deadline:
            with suppress(CommitFailedError, UnknownMemberIdError):
                return await consumer.commit(starts)
            await asyncio.sleep(PAUSE_SECONDS)
        raise Conflict("Workers are still reading from Kafka. Stop them first.")
