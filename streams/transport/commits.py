"""The consumer group's commits, each stamped with the deployment that made it and the id of its topic.

An offset means something for one record and one topic alone. The stamp shows a commit that another deployment made,
and one that was meant for an earlier topic of the same name.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from aiokafka import OffsetAndMetadata, TopicPartition
from aiokafka.errors import CoordinatorNotAvailableError, NotCoordinatorError, UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.commit import OffsetFetchRequest

from streams.contract.errors import Misconfigured

Commits = dict[TopicPartition, OffsetAndMetadata]

_MARK = "melstream"


@dataclass(frozen=True)
class Stamp:
    deployment: str
    topic_ids: Mapping[str, str]

    def put_on(self, offsets: Mapping[TopicPartition, int]) -> Commits:
        return {each: OffsetAndMetadata(offset, self._text(each)) for each, offset in offsets.items()}

    def is_on(self, partition: TopicPartition, commit: OffsetAndMetadata) -> bool:
        return commit.metadata == self._text(partition)

    def valid_among(self, commits: Commits) -> Commits:
        """Those to go on from. One without a stamp, as Kafka's own tools make when they reset offsets, is trusted."""
        valid = {}
        for partition, commit in commits.items():
            match (commit.metadata or "").split():
                case [mark, deployment, _] if mark == _MARK and deployment != self.deployment:
                    raise Misconfigured(_taken(partition.topic.rpartition(".")[0]))
                case [mark, _, _] if mark == _MARK and not self.is_on(partition, commit):
                    continue
            valid[partition] = commit
        return valid

    def _text(self, partition: TopicPartition) -> str:
        return f"{_MARK} {self.deployment} {self.topic_ids.get(partition.topic, 'unknown')}"


async def request_commits(coordinator: Any, partitions: Collection[TopicPartition]) -> Commits:
    """Stands in for the method of aiokafka's `GroupCoordinator`, which overlooks an error of the whole response.

    It would take a coordinator that has moved, or is still loading, to say that nothing was ever committed.
    """
    numbers = defaultdict(list)
    for each in partitions:
        numbers[each.topic].append(each.partition)
    response = await coordinator._send_req(OffsetFetchRequest(coordinator.group_id, list(numbers.items())))
    answers = [(TopicPartition(topic, number), *rest) for topic, found in response.topics for number, *rest in found]
    for code in (response.error_code, *(code for *_, code in answers)):
        if code in (NotCoordinatorError.errno, CoordinatorNotAvailableError.errno):
            coordinator.coordinator_dead()
        if code not in (0, UnknownTopicOrPartitionError.errno):
            raise for_code(code)(f"cannot read the offsets of the group {coordinator.group_id}")
    return {each: OffsetAndMetadata(offset, stamp) for each, offset, stamp, _ in answers if offset >= 0}


def _taken(prefix: str) -> str:
    return (
        f"The Kafka topics that begin with {prefix} belong to another melstream deployment, with another record. "
        "Give this one its own --topic-prefix. To join the other instead, give this process the same --database (or, "
        f"with SQLite, the same --data). If the other is gone for good, delete Kafka's consumer group {prefix}."
    )
