"""Events that have left the queue of uploads, and wait here because their files are slow to read.

A later event for the same id waits here too, behind them, so that each id's events are applied in order.
"""

from collections.abc import Collection, Iterable

from msgspec.json import Decoder, encode
from sqlalchemy import bindparam, delete, func, select

from streams.contract.records import Metadata
from streams.contract.uploads import Position, Upload
from streams.record import inbox, signals
from streams.record.schema import deferred
from streams.record.transaction import Transaction, among

MAX_UPLOADS = 10_000

_ENVELOPE = Decoder(tuple[Metadata, str, str, bool])
_POSITION = Decoder(Position)
_IDS = select(deferred.c.work_id).where(among(deferred.c.work_id))
_LOAD = select(func.count(), func.coalesce(func.sum(deferred.c.size), 0))
_REMOVE = delete(deferred).where(deferred.c.work_id == bindparam("id"), deferred.c.position == bindparam("place"))


def add(tx: Transaction, uploads: Collection[Upload]) -> None:
    """An event that is here already keeps its turn."""
    rows = [
        {
            "work_id": upload.id,
            "position": encode(upload.position).decode(),
            "turn": tx.state.next_serial(),
            "size": len(upload.data or b""),
            "envelope": encode((upload.metadata, upload.refusal, upload.ticket, upload.timed_by_sender)),
            "data": upload.data,
        }
        for upload in uploads
    ]
    tx.put(deferred, rows, replace=False)
    inbox.remove(tx, (upload.position for upload in uploads))
    tx.signals.add(signals.DEFERRED)


def remove(tx: Transaction, upload: Upload) -> None:
    tx.run(_REMOVE, id=upload.id, place=encode(upload.position).decode())
    tx.signals.add(signals.DEFERRED)


def first(tx: Transaction, except_ids: Collection[str]) -> Upload | None:
    statement = select(deferred).where(deferred.c.work_id.not_in(except_ids)).order_by(deferred.c.turn).limit(1)
    for row in tx.rows(statement):
        metadata, refusal, ticket, timed_by_sender = _ENVELOPE.decode(row.envelope)
        return Upload(row.work_id, row.data, metadata, refusal, ticket, _POSITION.decode(row.position), timed_by_sender)
    return None


def waiting_ids(tx: Transaction, work_ids: Iterable[str]) -> set[str]:
    return {work_id for (work_id,) in tx.rows_among(_IDS, work_ids)}


def count(tx: Transaction) -> int:
    return tx.rows(_LOAD)[0][0]


def has_room(tx: Transaction) -> bool:
    [(uploads, size)] = tx.rows(_LOAD)
    return uploads < MAX_UPLOADS and size < inbox.MAX_WAITING_BYTES
