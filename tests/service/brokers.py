"""What an operator does to Kafka, and sees of it."""

from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType


@asynccontextmanager
async def administering(settings):
    admin = AIOKafkaAdminClient(bootstrap_servers=settings.kafka)
    await admin.start()
    try:
        yield admin
    finally:
        await admin.close()


async def topic_config(settings, topic):
    async with administering(settings) as admin:
        [response] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    return {name: value for name, value, *_ in response.resources[0][-1]}


async def commit_offsets(settings, offsets):
    """Reset the workers' place in the uploads topic, by partition."""
    async with AIOKafkaConsumer(
        bootstrap_servers=settings.kafka, group_id=settings.topic_prefix, enable_auto_commit=False
    ) as consumer:
        positions = {TopicPartition(settings.topics.uploads, number): offset for number, offset in offsets.items()}
        consumer.assign(list(positions))
        await consumer.commit(positions)


async def first_offset(settings):
    """The oldest that Kafka still has in partition 0 of the uploads topic."""
    partition = TopicPartition(settings.topics.uploads, 0)
    async with AIOKafkaConsumer(bootstrap_servers=settings.kafka) as consumer:
        return (await consumer.beginning_offsets([partition]))[partition]


async def lag_is(scene, lag):
    return (await scene.monitor.operations()).lag == lag
