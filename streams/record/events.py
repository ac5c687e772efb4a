"""The log of outgoing events. An event commits with the change that it announces.

A position is a millisecond and a count within it, so positions go on rising after a restore.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.json import encode
from sqlalchemy import bindparam, delete, select

from streams.contract.errors import Invalid
from streams.contract.events import CloudEvent, Topic
from streams.record import signals
from streams.record.schema import events
from streams.record.transaction import Transaction, among

POSITIONS_A_MILLISECOND = 1 << 16
_LAST_POSITION = (1 << 63) - 1


class Event(NamedTuple):
    position: int
    topic: Topic
    subject: str
    body: bytes


_AFTER = (
    select(events)
    .where(events.c.position > bindparam("after"), among(events.c.topic))
    .order_by(events.c.position)
    .limit(bindparam("limit"))
)


def next_position(tx: Transaction, last: int) -> int:
    return max(last + 1, int(tx.now.timestamp() * 1000) * POSITIONS_A_MILLISECOND)


def position_text(position: int) -> str:
    return "{}-{}".format(*divmod(position, POSITIONS_A_MILLISECOND)) if position else "0"


def parse_position(text: str) -> int:
    if not (parts := re.fullmatch(r"([0-9]{1,19})(?:-([0-9]{1,19}))?", text)):
        raise Invalid("a position in the log of alerts is 0, or the id of a server-sent event")
    count = min(int(parts[2] or 0), POSITIONS_A_MILLISECOND - 1)
    return min(int(parts[1]) * POSITIONS_A_MILLISECOND + count, _LAST_POSITION)


def append(tx: Transaction, topic: Topic, event_at: Callable[[str], CloudEvent]) -> None:
    """Add the event that is made for the next position."""
    state = tx.state
    state.last_event = next_position(tx, state.last_event)
    if not state.on_kafka:
        state.last_relayed = state.last_event
    event = event_at(position_text(state.last_event))
    tx.append(events, Event(state.last_event, topic, event.subject, encode(event))._asdict())
    tx.signals.add(signals.EVENTS)


def after(tx: Transaction, position: int, topics: Sequence[Topic], limit: int) -> list[Event]:
    return [Event(*row) for row in tx.rows_among(_AFTER, topics, after=position, limit=limit)]


def alerts_changed_after(tx: Transaction, position: int, alert_ids: Iterable[str]) -> set[str]:
    later = select(events.c.subject).where(among(events.c.subject), events.c.position > position)
    return {subject for (subject,) in tx.rows_among(later.where(events.c.topic == "alerts"), alert_ids)}


def trim(tx: Transaction, retention_seconds: float) -> None:
    """Alert events are kept for good. The others go once they are this old, unless Kafka has yet to get them."""
    oldest = int((tx.now.timestamp() - retention_seconds) * 1000) * POSITIONS_A_MILLISECOND
    is_old = events.c.position <= max(0, min(oldest, tx.state.last_relayed))
    tx.run(delete(events).where(events.c.topic.in_(("verdicts", "reviews")), is_old))
