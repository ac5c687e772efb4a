"""Reviewers' decisions. None is ever overwritten: the latest on an alert that has not been undone stands."""

from collections.abc import Iterable, Sequence

from msgspec.json import Decoder, encode
from sqlalchemy import select, update

from streams.contract.records import Alert
from streams.record.schema import rulings
from streams.record.transaction import Transaction, among
from streams.rules.facts import Ruling

_RULING = Decoder(Ruling)
_STANDING = (
    select(rulings.c.alert_id, rulings.c.body)
    .where(among(rulings.c.alert_id), ~rulings.c.undone)
    .order_by(rulings.c.id)
)


def latest(tx: Transaction, alert_ids: Iterable[str]) -> dict[str, Ruling]:
    return {alert_id: _RULING.decode(body) for alert_id, body in tx.rows_among(_STANDING, alert_ids)}


def add(tx: Transaction, batch: int, reviewer: str, made: Sequence[tuple[Alert, Ruling]]) -> None:
    rows = [
        {
            "id": tx.state.next_serial(),
            "alert_id": alert.id,
            "upload_id": alert.upload.id,
            "source_id": alert.source.id,
            "batch": batch,
            "decision": ruling.decision,
            "reviewer": reviewer.replace("\0", ""),
            "at": ruling.at.timestamp(),
            "waited_seconds": (ruling.at - alert.opened_at).total_seconds(),
            "undone": False,
            "body": encode(ruling),
        }
        for alert, ruling in made
    ]
    tx.insert(rulings, rows)


def alerts_of(tx: Transaction, batch: int) -> list[str]:
    return tx.column(select(rulings.c.alert_id).where(rulings.c.batch == batch, ~rulings.c.undone))


def undo(tx: Transaction, batch: int, alert_ids: Sequence[str]) -> list[str]:
    """Take back the batch's rulings on these alerts. Gives the alerts on which that ruling was the latest."""
    standing = select(rulings.c.alert_id, rulings.c.batch).where(among(rulings.c.alert_id), ~rulings.c.undone)
    latest_batch = dict(tx.rows_among(standing.order_by(rulings.c.id), alert_ids))
    tx.run(update(rulings).where(rulings.c.batch == batch, rulings.c.alert_id.in_(alert_ids)).values(undone=True))
    return [alert_id for alert_id in alert_ids if latest_batch.get(alert_id) == batch]
