"""Events that have left the queue of uploads and wait here, so that they hold up nothing behind them.

Their files are slow to read, or their id's last upload still awaits its verdict. A later event for the same id waits
here too, so that each id's events are applied in order.
"""

from collections.abc import Collection, Iterable
from typing import Any

from msgspec.json import Decoder, encode
from sqlalchemy import bindparam, case, delete, func, select, update

from streams.contract.records import Metadata
from streams.contract.uploads import Position, Upload, milliseconds
from streams.record import inbox, signals
from streams.record.schema import deferred, versions, works
from streams.record.transaction import Transaction, among

MAX_UPLOADS = 10_000

_ENVELOPE = Decoder(tuple[Metadata, str, str, bool])
_POSITION = Decoder(Position)
_IDS = select(deferred.c.work_id).where(among(deferred.c.work_id))
_LOAD = select(func.count(), func.coalesce(func.sum(deferred.c.size), 0))
_REMOVE = delete(deferred).where(deferred.c.work_id == bindparam("id"), deferred.c.position == bindparam("place"))
_IS_PENDING = (works.c.id == deferred.c.work_id) & (works.c.verdict == "pending")
_PENDING_IDS = select(works.c.id).where(_IS_PENDING)
# An event that waits for its id's last upload to be judged must not hold that upload back in turn.
_SINCE = case((versions.c.received > deferred.c.received, versions.c.received), else_=deferred.c.received)
_WITH_PENDING = deferred.outerjoin(works, _IS_PENDING).outerjoin(versions, versions.c.number == works.c.version)
_HOLDS_BACK_SINCE = select(func.min(_SINCE)).select_from(_WITH_PENDING).where(deferred.c.sketch.is_(None))
_SKETCHED = select(deferred.c.turn, _SINCE).select_from(_WITH_PENDING).where(func.length(deferred.c.sketch) > 0)
_UNSKETCHED = select(deferred.c.turn).where(deferred.c.sketch.is_(None)).order_by(deferred.c.turn)
_SKETCHES = select(deferred.c.turn, deferred.c.sketch).where(among(deferred.c.turn))


def add(tx: Transaction, uploads: Collection[Upload]) -> None:
    """An event that is here already keeps its turn."""
    if not uploads:
        return
    rows = [
        {
            "work_id": upload.id,
            "position": encode(upload.position).decode(),
            "turn": tx.state.next_serial(),
            "received": upload.received_at.timestamp(),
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
    tx.signals.update((signals.DEFERRED, signals.APPLIED))


def first(tx: Transaction, except_ids: Collection[str] = ()) -> Upload | None:
    """The next event that can be applied."""
    is_free = deferred.c.work_id.not_in(except_ids) & ~_PENDING_IDS.exists()
    statement = select(deferred).where(is_free).order_by(deferred.c.turn).limit(1)
    return next(map(_upload, tx.rows(statement)), None)


def load(tx: Transaction, turn: int) -> Upload | None:
    return next(map(_upload, tx.find(deferred.c.turn, [turn])), None)


def waiting_ids(tx: Transaction, work_ids: Iterable[str]) -> set[str]:
    return {work_id for (work_id,) in tx.rows_among(_IDS, work_ids)}


def holds_back_since_ms(tx: Transaction) -> int | None:
    """The time after which all uploads must wait, for an event that has no sketch."""
    seconds = tx.scalar(_HOLDS_BACK_SINCE)
    return None if seconds is None else milliseconds(seconds)


def sketched(tx: Transaction) -> dict[int, int]:
    """By each event's turn, the millisecond after which uploads must wait if they resemble its sketch."""
    return {turn: milliseconds(seconds) for turn, seconds in tx.rows(_SKETCHED)}


def unsketched(tx: Transaction) -> list[int]:
    return tx.column(_UNSKETCHED)


def store_sketch(tx: Transaction, turn: int, sketch: bytes) -> None:
    tx.run(update(deferred).where(deferred.c.turn == turn).values(sketch=sketch))
    tx.signals.add(signals.APPLIED)


def load_sketches(tx: Transaction, turns: Iterable[int]) -> dict[int, bytes]:
    return dict(tx.rows_among(_SKETCHES, turns))


def count(tx: Transaction) -> int:
    return tx.rows(_LOAD)[0][0]


def has_room(tx: Transaction) -> bool:
    """If nothing here can be applied, it is waiting for the queue, which must then go on."""
    [(uploads, size)] = tx.rows(_LOAD)
    return (uploads < MAX_UPLOADS and size < inbox.MAX_WAITING_BYTES) or first(tx) is None


def _upload(row: Any) -> Upload:
    metadata, refusal, ticket, timed_by_sender = _ENVELOPE.decode(row.envelope)
    return Upload(row.work_id, row.data, metadata, refusal, ticket, _POSITION.decode(row.position), timed_by_sender)
