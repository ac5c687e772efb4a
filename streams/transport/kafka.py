"""Uploads, featurized works and events over Kafka."""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

import faust
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaConnectionError, MessageSizeTooLargeError
from msgspec.json import encode

from streams.contract.errors import Busy, Invalid
from streams.contract.events import CONTENT_TYPE
from streams.contract.records import FORMAT_VERSION, Standing
from streams.contract.topics import MAX_MESSAGE_BYTES
from streams.runtime.settings import Settings
from streams.store import keys
from streams.store.entries import Position
from streams.store.store import Store
from streams.transport.base import Backlog, Upload
from streams.transport.messages import headers_of, read_message
from streams.transport.offsets import PEEK_MS, GroupOffsets
from streams.transport.provisioning import create_topics, inspect_uploads_topic
from streams.transport.tableless import TablelessApp

LOG_APPEND_TIME = 1
REQUEST_SECONDS = 10
COMMIT_SECONDS = 0.5
BUFFERED_MESSAGES = 32
PRODUCER_BATCH_BYTES = 256 * 1024
MAX_SENDING_BYTES = 128 * 1024 * 1024

_FEATURIZED = encode({"formatversion": FORMAT_VERSION})
_EVENT_HEADERS = [("content-type", CONTENT_TYPE.encode())]
# A worker may have answered the ticket already.
_MARK_PENDING = "if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('HSET', KEYS[2], ARGV[1], ARGV[2]) end"

Message = tuple[str, bytes, bytes | None, list[tuple[str, bytes]]]


class KafkaTransport:
    def __init__(self, store: Store, settings: Settings) -> None:
        assert settings.kafka is not None
        self._store = store
        self._settings = settings
        self._topics = settings.topics
        self._hosts = [host.strip() for host in settings.kafka.split(",")]
        self._clients = AsyncExitStack()
        self._sending_bytes = 0
        self._next_offsets: dict[TopicPartition, int] = {}

    async def start(self) -> None:
        options = self._settings.kafka_security.aiokafka_options() | {
            "bootstrap_servers": self._hosts,
            "client_id": "melstream",
            "request_timeout_ms": REQUEST_SECONDS * 1000,
        }
        async with AsyncExitStack() as clients:
            admin = AIOKafkaAdminClient(**options)
            clients.push_async_callback(admin.close)
            try:
                await admin.start()
            except KafkaConnectionError:
                await self._settings.kafka_security.sign_in(self._hosts)
                raise
            await create_topics(admin, self._settings)
            retention_ms = await inspect_uploads_topic(admin, self._topics.uploads)
            self._producer = AIOKafkaProducer(
                acks="all", max_request_size=MAX_MESSAGE_BYTES, max_batch_size=PRODUCER_BATCH_BYTES, **options
            )
            reader = AIOKafkaConsumer(auto_offset_reset="earliest", fetch_max_wait_ms=PEEK_MS, **options)
            for client in (self._producer, reader):
                clients.push_async_callback(client.stop)
                await client.start()
            self._offsets = GroupOffsets(admin, reader, self._topics.prefix, retention_ms)
            self._clients = clients.pop_all()

    async def stop(self) -> None:
        await self._clients.aclose()

    async def send(self, upload: Upload, pending: Standing | None) -> None:
        size = len(upload.data or b"")
        if self._sending_bytes + size > MAX_SENDING_BYTES:
            raise Busy("too many uploads are on their way to Kafka; try again shortly")
        self._sending_bytes += size
        try:
            await self._produce([(self._topics.uploads, upload.id.encode(), upload.data, headers_of(upload))])
        except MessageSizeTooLargeError as error:
            raise Invalid(f"the file is larger than the topic {self._topics.uploads} allows") from error
        finally:
            self._sending_bytes -= size
        if pending:
            marker = upload.ticket.encode() + encode(pending)
            await self._store.redis.eval(_MARK_PENDING, 2, keys.receipt(upload.ticket), keys.PENDING, upload.id, marker)

    def build_app(self) -> tuple[faust.App, faust.ChannelT, faust.ChannelT]:
        session_seconds, self._next_offsets = self._settings.session_timeout, {}
        app = TablelessApp(
            self._topics.prefix,
            broker=[f"kafka://{host}" for host in self._hosts],
            broker_credentials=self._settings.kafka_security.faust_credentials(),
            broker_session_timeout=session_seconds,
            broker_request_timeout=max(90, session_seconds),
            broker_heartbeat_interval=min(1, session_seconds / 3),
            broker_commit_interval=COMMIT_SECONDS,
            broker_max_poll_records=BUFFERED_MESSAGES,
            stream_buffer_maxsize=BUFFERED_MESSAGES,
            # Else an unfinished event would hold up a rebalance or a stop for good. Its replay is harmless.
            stream_wait_empty=False,
            # There are no tables to recover or stand by for.
            stream_recovery_delay=0,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            key_serializer="raw",
            value_serializer="raw",
            store="memory://",
            web_enabled=False,
            loop=asyncio.get_running_loop(),
        )
        uploads, featurized = (
            app.topic(name, allow_empty=True) for name in (self._topics.uploads, self._topics.featurized)
        )
        return app, uploads, featurized

    def feeders(self, app: faust.App) -> Sequence[Callable[[], Awaitable[object]]]:
        return []

    async def read(self, events: Sequence[faust.EventT]) -> list[Upload]:
        """Faust drops what it has buffered in a rebalance. If it ever went on past those, they would be lost."""
        next_offsets, uploads = dict(self._next_offsets), defaultdict(list)
        for message in (event.message for event in events):
            partition = TopicPartition(message.topic, message.partition)
            if gap := range(next_offsets.get(partition, 0), message.offset):
                async with asyncio.timeout(REQUEST_SECONDS):
                    if await self._offsets.has_uncommitted(partition, gap):
                        raise RuntimeError(f"Faust skipped a message of partition {message.partition} in {gap}")
            next_offsets[partition] = message.offset + 1
            position = Position(message.partition, message.offset, round(message.timestamp * 1000))
            headers = message.headers.items() if isinstance(message.headers, Mapping) else message.headers
            upload = read_message(message.key, message.value, headers or (), position)
            uploads[partition].append(replace(upload, timed_by_sender=message.timestamp_type != LOG_APPEND_TIME))
        self._next_offsets = next_offsets
        return list(heapq.merge(*uploads.values(), key=lambda upload: upload.position.time_ms))

    async def hand_on(self, uploads: Sequence[Upload], work_ids: Sequence[str]) -> None:
        await self._produce((self._topics.featurized, work_id.encode(), _FEATURIZED, []) for work_id in work_ids)

    async def publish(self, events: Iterable[tuple[str, bytes, bytes]]) -> None:
        """Send events, each as its topic's short name, subject and JSON. Returns once Kafka has confirmed all."""
        await self._produce((getattr(self._topics, name), key, event, _EVENT_HEADERS) for name, key, event in events)

    def partitions(self, app: faust.App) -> set[tuple[str, int]]:
        try:
            return {(each.topic, each.partition) for each in app.consumer.assignment()}
        except faust.exceptions.ConsumerNotStarted:
            return set()

    async def backlog(self) -> Backlog:
        async with asyncio.timeout(REQUEST_SECONDS):
            partitions = [
                TopicPartition(topic, partition)
                for topic in (self._topics.uploads, self._topics.featurized)
                for partition in await self._producer.partitions_for(topic)
            ]
            return await self._offsets.backlog(partitions)

    async def _produce(self, messages: Iterable[Message]) -> None:
        async with asyncio.timeout(REQUEST_SECONDS):
            sent = [
                await self._producer.send(topic, value, key, headers=extra) for topic, key, value, extra in messages
            ]
            await asyncio.gather(*sent)
