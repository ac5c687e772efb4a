"""Lets an HTTP request find the verdict of the very upload that it sent, and shows `pending` until there is one."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.json import Decoder, encode
from sqlalchemy import bindparam, delete, select

from streams.contract.records import Standing
from streams.record.schema import tickets
from streams.record.transaction import Transaction

ANSWER_SECONDS = 60

_STANDING: Decoder[Standing | None] = Decoder(Standing | None)
_OPEN = (
    select(tickets.c.body)
    .where(tickets.c.work_id == bindparam("work_id"), ~tickets.c.answered)
    .order_by(tickets.c.at.desc())
    .limit(1)
)


def issue(tx: Transaction, ticket: str, pending: Standing) -> None:
    """A worker may have answered the ticket already."""
    row = _row(ticket, pending.id, pending, answered=False, at=pending.received_at.timestamp())
    tx.put(tickets, [row], replace=False)


def answer(tx: Transaction, answers: Mapping[str, tuple[str, Standing | None]]) -> None:
    """Give each ticket its work's id and what came of the upload, which for a withdrawal is None."""
    at = tx.now.timestamp()
    tx.put(tickets, [_row(ticket, *each, answered=True, at=at) for ticket, each in answers.items()])
    tx.signals.update(answers)


def answers(tx: Transaction, wanted: Iterable[str]) -> dict[str, Standing | None]:
    return {row.ticket: _STANDING.decode(row.body) for row in tx.find(tickets.c.ticket, wanted) if row.answered}


def pending(tx: Transaction, work_id: str) -> Standing | None:
    """The latest upload under this id that was accepted and has no verdict yet."""
    return _STANDING.decode(body) if (body := tx.scalar(_OPEN, work_id=work_id)) else None


def trim(tx: Transaction) -> None:
    tx.run(delete(tickets).where(tickets.c.answered, tickets.c.at < tx.now.timestamp() - ANSWER_SECONDS))


def _row(ticket: str, work_id: str, standing: Standing | None, **columns: Any) -> dict[str, Any]:
    return {"ticket": ticket, "work_id": work_id, "body": encode(standing), **columns}
