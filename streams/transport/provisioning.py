"""Creates the topics that are missing. A topic that exists is left as its operator made it."""

import structlog
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code

from melstream.midi import MAX_FILE_BYTES
from streams.contract.topics import MAX_MESSAGE_BYTES
from streams.runtime.settings import Settings

log = structlog.get_logger()

MS_PER_HOUR = 3_600_000
SEGMENT_HOURS = 24
DEFAULT_REPLICATION = 3


async def create_topics(admin: AIOKafkaAdminClient, settings: Settings) -> None:
    topics = settings.topics
    missing = {topics.uploads, topics.featurized, topics.verdicts, topics.alerts} - set(await admin.list_topics())
    if not missing:
        return
    brokers = len((await admin.describe_cluster())["brokers"])
    replication = settings.replication or min(DEFAULT_REPLICATION, brokers)
    config = {
        "max.message.bytes": MAX_MESSAGE_BYTES,
        "cleanup.policy": "delete",
        "retention.ms": int(settings.retention_hours * MS_PER_HOUR),
        # Kafka deletes whole segments, so this bounds how long a withdrawn file outlives its retention.
        "segment.ms": int(min(settings.retention_hours, SEGMENT_HOURS) * MS_PER_HOUR),
        # Producers hash keys differently, so one id can reach two partitions. The broker's clock then orders them.
        "message.timestamp.type": "LogAppendTime",
        "min.insync.replicas": replication // 2 + 1,
    }
    # A lone broker has only its disk. Nothing is lost with the featurized topic: Redis lists what awaits a verdict.
    synced = config | ({"flush.messages": 1} if replication == 1 else {})
    wanted = [
        NewTopic(
            name,
            settings.partitions,
            replication,
            topic_configs={key: str(value) for key, value in (config if name == topics.featurized else synced).items()},
        )
        for name in sorted(missing)
    ]
    for name, code, *detail in (await admin.create_topics(wanted)).topic_errors:
        if code not in (0, TopicAlreadyExistsError.errno):
            raise for_code(code)(f"cannot create {name}", *detail)
    log.info("created topics", topics=sorted(missing), partitions=settings.partitions, replication=replication)


async def inspect_uploads_topic(admin: AIOKafkaAdminClient, name: str) -> int | None:
    """Warn if the topic refuses files that the monitor would take. Gives its retention in ms, unless it has none."""
    wanted = dict.fromkeys(("retention.ms", "max.message.bytes"))
    (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name, wanted)])
    if any(code == UnknownTopicOrPartitionError.errno for code, *_ in response.resources):
        raise UnknownTopicOrPartitionError(f"the broker has yet to hear of {name}")
    config = {entry[0]: int(entry[1]) for *_, entries in response.resources for entry in entries}
    if config.get("max.message.bytes", MAX_MESSAGE_BYTES) <= MAX_FILE_BYTES:
        log.warning("the topic refuses large files; raise its max.message.bytes", topic=name, to=MAX_MESSAGE_BYTES)
    retention_ms = config.get("retention.ms", -1)
    return retention_ms if retention_ms > 0 else None
