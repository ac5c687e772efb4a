"""Carries events from Redis's outbox to Kafka, in the order of their commits. A crash repeats some and loses none."""

from streams.store import keys, signals
from streams.store.lease import Lease
from streams.store.store import Store
from streams.transport.kafka import KafkaTransport

PAGE = 500


async def relay_events(store: Store, kafka: KafkaTransport, lease: Lease, patience_seconds: float) -> int:
    """Publish what is waiting, or what arrives in this time, if this worker leads. Gives the number of events."""
    entries = await store.signals.wait_for(
        signals.OUTBOX, lambda: store.redis.xrange(keys.OUTBOX, count=PAGE), patience_seconds
    )
    if not (entries and lease.held):
        return 0
    await kafka.publish((fields[b"topic"].decode(), fields[b"key"], fields[b"event"]) for _, fields in entries)
    await store.redis.xdel(keys.OUTBOX, *(entry for entry, _ in entries))
    return len(entries)
