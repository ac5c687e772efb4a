"""Single values under names, some of which expire."""

from sqlalchemy import delete

from streams.record.schema import entries
from streams.record.transaction import Transaction


def get(tx: Transaction, name: str) -> bytes | None:
    rows = tx.find(entries.c.name, [name])
    return next((row.body for row in rows if row.expires is None or row.expires > tx.now.timestamp()), None)


def put(tx: Transaction, name: str, value: bytes, lifetime_seconds: float | None = None) -> None:
    expires = None if lifetime_seconds is None else tx.now.timestamp() + lifetime_seconds
    tx.put(entries, [{"name": name, "expires": expires, "body": value}])


def swap(tx: Transaction, name: str, expected: bytes | None, value: bytes) -> bool:
    """Store the value only if the name still has the expected one."""
    if is_expected := get(tx, name) == expected:
        put(tx, name, value)
    return is_expected


def remove(tx: Transaction, name: str) -> None:
    tx.delete(entries.c.name, [name])


def trim(tx: Transaction) -> None:
    tx.run(delete(entries).where(entries.c.expires < tx.now.timestamp()))
