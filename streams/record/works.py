"""Ids, each with its standing verdict."""

from collections.abc import Iterable

import msgspec
from msgspec.json import Decoder, encode
from sqlalchemy import func, select

from streams.contract.records import Standing, WorkInfo, WorkPage, WorkQuery
from streams.contract.uploads import Position
from streams.record.schema import versions, works
from streams.record.text import has_words, owner_key
from streams.record.transaction import Transaction, among


class Work(msgspec.Struct, omit_defaults=True):
    """All that is remembered of an id. It outlives withdrawal, so that a replay cannot bring the work back."""

    id: str
    seen: tuple[Position, ...] = ()
    """The last event applied from each partition."""
    version: int | None = None
    """The number of the version in the catalogue, if there is one."""
    ticket: str = ""
    """Of the HTTP request that waits for that version's first verdict."""
    standing: Standing | None = None
    revision: int = 0
    """Of the last verdict that was announced."""
    has_drifted: bool = False
    """The standing differs from that announcement, though not by enough for another."""

    @property
    def is_pending(self) -> bool:
        return self.standing is not None and self.standing.verdict == "pending"


_WORK, _INFO = Decoder(Work), Decoder(WorkInfo)
_CURRENT_INFOS = select(versions.c.info).where(among(versions.c.work_id), versions.c.ended.is_(None))
_CURRENT_NUMBERS = select(works.c.id, works.c.version).where(among(works.c.id), works.c.version.is_not(None))


def load(tx: Transaction, work_ids: Iterable[str]) -> dict[str, Work]:
    """An id that was never used gives a blank work."""
    work_ids = list(work_ids)
    found = {row.id: _WORK.decode(row.body) for row in tx.find(works.c.id, work_ids)}
    return {work_id: found.get(work_id) or Work(work_id) for work_id in work_ids}


def store(tx: Transaction, changed: Iterable[Work]) -> None:
    rows = [
        {
            "id": work.id,
            "version": work.version,
            "verdict": work.standing and work.standing.verdict,
            "owner_key": owner_key(work.standing.owner) if work.standing else "",
            "changed_at": tx.now.timestamp(),
            "body": encode(work),
        }
        for work in changed
    ]
    tx.put(works, rows)


def current_numbers(tx: Transaction, work_ids: Iterable[str]) -> dict[str, int]:
    """The version of each of these works that the catalogue holds."""
    return dict(tx.rows_among(_CURRENT_NUMBERS, work_ids))


def infos(tx: Transaction, work_ids: Iterable[str]) -> list[WorkInfo]:
    """Those that the catalogue holds, in the order asked for."""
    work_ids = list(work_ids)
    found = {(info := _INFO.decode(row.info)).id: info for row in tx.rows_among(_CURRENT_INFOS, work_ids)}
    return [found[work_id] for work_id in work_ids if work_id in found]


def search(tx: Transaction, query: WorkQuery) -> WorkPage:
    statement = select(versions.c.info).where(versions.c.ended.is_(None), *has_words(versions.c.text, query.text))
    if query.owner:
        statement = statement.where(versions.c.owner_key == owner_key(query.owner))
    if query.verdict:
        statement = statement.join(works, works.c.id == versions.c.work_id).where(works.c.verdict == query.verdict)
    newest_first = statement.order_by(versions.c.received.desc(), versions.c.number.desc())
    found = tx.column(newest_first.offset(query.offset).limit(query.limit + 1))
    return WorkPage([_INFO.decode(info) for info in found[: query.limit]], more=len(found) > query.limit)


def count_pending(tx: Transaction) -> tuple[int, int | None]:
    """How many works await their first verdict, and the version that has waited longest."""
    [(count, oldest)] = tx.rows(select(func.count(), func.min(works.c.version)).where(works.c.verdict == "pending"))
    return count, oldest


def pending_ids(tx: Transaction, waited_seconds: float = 0, limit: int | None = None) -> list[str]:
    waiting = (works.c.verdict == "pending") & (works.c.changed_at <= tx.now.timestamp() - waited_seconds)
    return tx.column(select(works.c.id).where(waiting).order_by(works.c.version).limit(limit))
