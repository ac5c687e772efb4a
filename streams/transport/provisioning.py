"""Creates the topics that are missing. A topic that exists is left as its operator made it."""

from collections.abc import Collection

import structlog
from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from melstream.midi import MAX_FILE_BYTES
from streams.contract.errors import Misconfigured
from streams.contract.topics import MAX_MESSAGE_BYTES
from streams.runtime.settings import Settings
from streams.transport.retention import TRIMMED_BY_MONITOR_MS, Retention

log = structlog.get_logger()

MS_PER_HOUR = 3_600_000
SEGMENT_HOURS = 24
DEFAULT_REPLICATION = 3
MIB = 1024 * 1024

_REFUSED_SETTINGS = (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError)
_REFUSALS = (
    *_REFUSED_SETTINGS,
    errors.InvalidPartitionsError,
    errors.InvalidReplicationFactorError,
    errors.InvalidTopicError,
    errors.TopicAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
)

Config = dict[str, int | str]


async def create_topics(admin: AIOKafkaAdminClient, settings: Settings, names: Collection[str]) -> None:
    """Each gets as many of the wanted settings as the broker allows. Raises `Misconfigured` if it allows too few."""
    brokers = len((await admin.describe_cluster())["brokers"])
    replication = settings.replication or min(DEFAULT_REPLICATION, brokers)
    for name in sorted(names):
        try:
            await _create_within_limits(admin, settings, name, replication)
        except errors.TopicAlreadyExistsError:
            continue
        except _REFUSALS as refusal:
            raise Misconfigured(
                f"Kafka refuses to create the topic {name}: {refusal.args[0]} ({type(refusal).__name__}). Change "
                "--partitions or --replication if it names them, or else create the topics as docs/operating.md says."
            ) from refusal
        log.info("created a topic", topic=name, partitions=settings.partitions, replication=replication)


async def inspect_uploads_topic(admin: AIOKafkaAdminClient, name: str) -> tuple[Retention, list[str]]:
    """Its retention, and a sentence for each of its settings that can turn an upload away or lose it."""
    (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)])
    ((code, _, _, _, entries),) = response.resources
    if code == errors.UnknownTopicOrPartitionError.errno:
        raise errors.UnknownTopicOrPartitionError(f"the broker has yet to hear of {name}")
    config = {key: value for key, value, *_ in entries}
    retention, risks = Retention(int(config.get("retention.ms", -1))), []
    if int(config.get("max.message.bytes", MAX_MESSAGE_BYTES)) <= MAX_FILE_BYTES:
        risks.append(f"the topic refuses large files; raise its max.message.bytes to {MAX_MESSAGE_BYTES}")
    if retention.expiry_ms:
        instead = TRIMMED_BY_MONITOR_MS + retention.expiry_ms
        risks.append(
            f"Kafka deletes unread uploads; set retention.ms to {instead}, and the monitor trims the read ones"
        )
    if int(config.get("retention.bytes", -1)) >= 0:
        risks.append("Kafka deletes unread uploads from a full topic; set its retention.bytes to -1")
    return retention, risks


async def _create_within_limits(admin: AIOKafkaAdminClient, settings: Settings, name: str, replication: int) -> None:
    async def create(config: Config, validate_only: bool = False) -> None:
        texts = {key: str(value) for key, value in config.items()}
        topic = NewTopic(name, settings.partitions, replication, topic_configs=texts)
        ((_, code, message),) = (await admin.create_topics([topic], validate_only=validate_only)).topic_errors
        if code:
            raise errors.for_code(code)(message)

    async def is_allowed(config: Config) -> bool:
        try:
            await create(config, validate_only=True)
        except _REFUSED_SETTINGS:
            return False
        return True

    config, wishes = _needs(settings, name), _wishes(settings, name, replication)
    if await is_allowed(best := config | {key: values[0] for key, values in wishes.items()}):
        return await create(best)
    for key, values in wishes.items():
        for value in values:
            if await is_allowed(config | {key: value}):
                config[key] = value
                break
    await create(config)
    limited = {key: config.get(key, "the broker's default") for key in wishes if config.get(key) != best[key]}
    log.warning("the broker limits this topic's settings", topic=name, settings=limited)


def _needs(settings: Settings, name: str) -> Config:
    """Without these, a topic would lose messages or keep withdrawn music."""
    keep_ms = max(1, int(settings.retention_hours * MS_PER_HOUR))
    is_uploads = name == settings.topics.uploads
    return {"cleanup.policy": "delete", "retention.ms": keep_ms + TRIMMED_BY_MONITOR_MS * is_uploads}


def _wishes(settings: Settings, name: str, replication: int) -> dict[str, list[int | str]]:
    """Settings that a managed Kafka may forbid, each with its values from the best down."""
    wishes: dict[str, list[int | str]] = {
        "max.message.bytes": [MAX_MESSAGE_BYTES, 10 * MIB, 8 * MIB, 4 * MIB, 2 * MIB],
        # Kafka deletes whole segments, so this bounds how long a withdrawn file outlives its retention.
        "segment.ms": [max(1, int(min(settings.retention_hours, SEGMENT_HOURS) * MS_PER_HOUR))],
        # Producers hash keys differently, so one id can reach two partitions. The broker's clock then orders them.
        "message.timestamp.type": ["LogAppendTime"],
        "min.insync.replicas": [replication // 2 + 1],
    }
    if name == settings.topics.uploads:
        wishes["retention.bytes"] = [-1]
    # A lone broker has only its disk. The featurized topic may be lost: the record lists what awaits a verdict.
    if replication == 1 and name != settings.topics.featurized:
        wishes["flush.messages"] = [1]
    return wishes
