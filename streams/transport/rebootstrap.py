"""Sends a Kafka client back to its bootstrap servers when none of the brokers that it knows will answer (KIP-899).

aiokafka knows only the brokers of the last answer. After a restart of the cluster that may be the one that was up
first, and a client would wait for that one for good.
"""

from aiokafka.client import AIOKafkaClient
from aiokafka.cluster import ClusterMetadata
from aiokafka.structs import BrokerMetadata

_ask_known_brokers = AIOKafkaClient._metadata_update


def enable_rebootstrap() -> None:
    """For every aiokafka client in the process."""
    AIOKafkaClient._metadata_update = _update_metadata


async def _update_metadata(client: AIOKafkaClient, metadata: ClusterMetadata, topics: set[str] | None) -> bool:
    if await _ask_known_brokers(client, metadata, topics):
        return True
    # They count as brokers until an answer replaces the list.
    for host, port, _ in client.hosts:
        client.cluster._brokers[f"{host}:{port}"] = BrokerMetadata(f"{host}:{port}", host, port, None)
    return await _ask_known_brokers(client, metadata, topics)
