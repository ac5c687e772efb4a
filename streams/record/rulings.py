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


def undo(tx: Transaction, batch: int) -> list[str]:
    """Gives the alerts on which a ruling of this batch was the latest."""
    made = dict(tx.rows(select(rulings.c.alert_id, rulings.c.id).where(rulings.c.batch == batch, ~rulings.c.undone)))
    others = select(rulings.c.alert_id, rulings.c.id).where(among(rulings.c.alert_id), ~rulings.c.undone)
    overruled = {alert_id for alert_id, ruling_id in tx.rows_among(others, made) if ruling_id > made[alert_id]}
    tx.run(update(rulings).where(rulings.c.batch == batch).values(undone=True))
    return [alert_id for alert_id in made if alert_id not in overruled]
