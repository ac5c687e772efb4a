"""Uploads that crash a worker, and versions whose stored music cannot be read."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec.json import decode, encode
from sqlalchemy import select

from streams.contract.records import Metadata
from streams.record.schema import crashes, damage, set_aside
from streams.record.transaction import Transaction

_CRASHES = select(crashes)


def reading(work_id: str) -> str:
    """The name of a step under which crashes are counted."""
    return f"reading:{work_id}"


def matching(work_id: str) -> str:
    return f"matching:{work_id}"


def crash_counts(tx: Transaction) -> Counter[str]:
    """By step. A count is dropped once its step succeeds or its upload is set aside, so there are few."""
    return Counter(dict(tx.rows(_CRASHES)))


def count_crash(tx: Transaction, step: str, count: int = 1) -> int:
    total = crash_counts(tx)[step] + count
    tx.put(crashes, [{"step": step, "count": total}])
    return total


def forgive(tx: Transaction, steps: Iterable[str]) -> None:
    tx.delete(crashes.c.step, steps)


def put_aside(tx: Transaction, work_id: str, metadata: Metadata, data: bytes) -> None:
    tx.put(set_aside, [{"work_id": work_id, "claims": encode(metadata), "data": data}])


def take_back(tx: Transaction, work_ids: Iterable[str]) -> None:
    tx.delete(set_aside.c.work_id, work_ids)


def set_aside_ids(tx: Transaction) -> list[str]:
    return sorted(tx.column(select(set_aside.c.work_id)))


def set_aside_upload(tx: Transaction, work_id: str) -> tuple[Metadata, bytes] | None:
    rows = tx.find(set_aside.c.work_id, [work_id])
    return next(((decode(row.claims, type=Metadata), row.data) for row in rows), None)


def report_damage(tx: Transaction, reasons: Mapping[int, tuple[str, str]]) -> None:
    """Each version's number, with its work's id and what is wrong."""
    rows = [{"version": number, "work_id": work_id, "reason": why} for number, (work_id, why) in reasons.items()]
    tx.put(damage, rows)


def damaged(tx: Transaction) -> dict[int, tuple[str, str]]:
    return {row.version: (row.work_id, row.reason) for row in tx.rows(select(damage))}


def clear_damage(tx: Transaction, numbers: Iterable[int]) -> None:
    tx.delete(damage.c.version, numbers)
