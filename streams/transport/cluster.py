"""A process's standing connections to Kafka, and what it knows of its topics."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaConnectionError, TopicAuthorizationFailedError, UnknownTopicOrPartitionError

from streams.contract.topics import MAX_MESSAGE_BYTES
from streams.runtime.settings import Settings
from streams.transport.base import Backlog
from streams.transport.commits import Stamp
from streams.transport.driver import mend_aiokafka
from streams.transport.layout import Layout, fetch_layout
from streams.transport.offsets import PEEK_MS, GroupOffsets
from streams.transport.provisioning import create_topics, inspect_uploads_topic
from streams.transport.retention import Retention, trim

log = structlog.get_logger()

REQUEST_SECONDS = 10
METADATA_SECONDS = 5
"""The longest that a client goes without learning of new partitions and brokers."""
RECREATE_SECONDS = 10
"""How long an operator who has deleted a topic has for making it again, before the monitor does."""
INSPECT_SECONDS = 60
POLL_SECONDS = 0.05
PRODUCER_BATCH_BYTES = 256 * 1024


def client_options(settings: Settings) -> dict[str, Any]:
    """What every aiokafka client of the monitor's is made with."""
    return settings.kafka_security.aiokafka_options() | {
        "bootstrap_servers": settings.kafka_hosts,
        "client_id": "melstream",
        "request_timeout_ms": REQUEST_SECONDS * 1000,
        "metadata_max_age_ms": METADATA_SECONDS * 1000,
    }


class Cluster:
    def __init__(
        self, settings: Settings, admin: AIOKafkaAdminClient, producer: AIOKafkaProducer, offsets: GroupOffsets
    ) -> None:
        self.producer = producer
        self.offsets = offsets
        self.layout = Layout({}, [])
        """Of the two topics that the agents read, when they were last seen."""
        self._settings = settings
        self._topics = settings.topics
        self._admin = admin
        self._retention = Retention()
        self._risks: list[str] = []
        self._inspected_at = self._complete_at = -float("inf")
        self._looking = asyncio.Lock()

    async def look(self) -> None:
        """Bring `layout` up to date. Raises an outage while a topic is missing, and in the end creates it."""
        found = await self._find_topics()
        if missing := set(self._topics.names) - set(found.ids):
            if time.monotonic() - self._complete_at > RECREATE_SECONDS:
                await create_topics(self._admin, self._settings, missing)
                found = await self._wait_for_topics()
            if missing := set(self._topics.names) - set(found.ids):
                raise UnknownTopicOrPartitionError(f"Kafka has no topic {', '.join(sorted(missing))}")
        self._complete_at = time.monotonic()
        ids = {name: found.ids[name] for name in (self._topics.uploads, self._topics.featurized)}
        if ids != self.layout.ids or time.monotonic() - self._inspected_at > INSPECT_SECONDS:
            await self._inspect()
        self.layout = Layout(ids, [each for each in found.partitions if each.topic in ids])

    async def _find_topics(self) -> Layout:
        return await fetch_layout(self._admin._client, self._topics.names)

    async def backlog(self, deployment: str) -> Backlog:
        async with self._looking, asyncio.timeout(REQUEST_SECONDS):
            await self.look()
            progress = await self.offsets.progress(self.layout.partitions, Stamp(deployment, self.layout.ids))
            return await self.offsets.backlog(progress, self._topics.uploads, self._retention.expiry_ms)

    async def ends_of_uploads(self) -> tuple[str, dict[TopicPartition, int]]:
        """The topic's id and its partitions' ends, as they are now: `layout` may lack a partition that is new."""
        topic = self._topics.uploads
        found = await fetch_layout(self._admin._client, [topic])
        if topic not in found.ids:
            raise UnknownTopicOrPartitionError(f"Kafka has no topic {topic}")
        return found.ids[topic], await self.offsets.ends(found.partitions)

    async def trim_uploads(self, deployment: str, numbers: set[int]) -> float:
        """Trim these partitions, if that is left to the monitor. Gives the seconds until it is worth doing again."""
        async with self._looking, asyncio.timeout(REQUEST_SECONDS):
            await self.look()
            if not (keep_ms := self._retention.keep_ms):
                return INSPECT_SECONDS
            own = [
                each
                for each in self.layout.partitions
                if each.topic == self._topics.uploads and each.partition in numbers
            ]
            if own:
                progress = await self.offsets.progress(own, Stamp(deployment, self.layout.ids))
                try:
                    await trim(self._admin, self.producer, self.offsets, progress, keep_ms)
                except TopicAuthorizationFailedError:
                    log.warning("old uploads stay in Kafka; allow the monitor Delete on the topic", topic=own[0].topic)
            return min(INSPECT_SECONDS, max(1, keep_ms / 1000))

    async def _wait_for_topics(self) -> Layout:
        """The brokers hear of a new topic a moment after their controller."""
        deadline = time.monotonic() + METADATA_SECONDS
        while len((found := await self._find_topics()).ids) < len(self._topics.names) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
        return found

    async def _inspect(self) -> None:
        self._retention, risks = await inspect_uploads_topic(self._admin, self._topics.uploads)
        for risk in risks:
            if risk not in self._risks:
                log.warning(risk, topic=self._topics.uploads)
        self._risks, self._inspected_at = risks, time.monotonic()


@asynccontextmanager
async def connect_cluster(settings: Settings) -> AsyncIterator[Cluster]:
    mend_aiokafka()
    options = client_options(settings)
    async with AsyncExitStack() as clients:
        admin = AIOKafkaAdminClient(**options)
        clients.push_async_callback(admin.close)
        try:
            await admin.start()
        except KafkaConnectionError:
            await settings.kafka_security.sign_in(settings.kafka_hosts)
            raise
        producer = AIOKafkaProducer(
            acks="all", max_request_size=MAX_MESSAGE_BYTES, max_batch_size=PRODUCER_BATCH_BYTES, **options
        )
        outsider = AIOKafkaConsumer(group_id=settings.topic_prefix, enable_auto_commit=False, **options)
        reader = AIOKafkaConsumer(
            auto_offset_reset="earliest", isolation_level="read_committed", fetch_max_wait_ms=PEEK_MS, **options
        )
        for client in (producer, outsider, reader):
            clients.push_async_callback(client.stop)
            await client.start()
        yield Cluster(settings, admin, producer, GroupOffsets(outsider, reader))
