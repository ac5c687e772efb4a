"""Which events for an id count: a replay does not, nor does one that a later event has overtaken."""

from collections.abc import Sequence

from msgspec.structs import replace

from streams.contract.uploads import Position


def is_replay(seen: Sequence[Position], new: Position) -> bool:
    """The time tells a replay from a new event on a topic that was made anew, and so counts from 0 again."""
    return any(
        last.partition == new.partition and new.offset <= last.offset and new.time_ms <= last.time_ms for last in seen
    )


def is_overtaken(seen: Sequence[Position], new: Position) -> bool:
    """Whether a later event for the id has been applied from another partition."""
    return any(last.partition != new.partition and new.time_ms < last.time_ms for last in seen)


def having_seen(seen: Sequence[Position], new: Position) -> tuple[Position, ...]:
    others = [last for last in seen if last.partition != new.partition]
    # Producers' clocks, if the topic keeps them, can run backwards.
    latest_ms = max([new.time_ms, *(last.time_ms for last in seen if last.partition == new.partition)])
    return (*others, replace(new, time_ms=latest_ms))
