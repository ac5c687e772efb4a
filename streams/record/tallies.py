"""How many uploads got each first verdict, hour by hour."""

from collections import Counter
from datetime import datetime
from typing import get_args

from sqlalchemy import func, select

from melstream.matching.results import Verdict
from streams.record.schema import tallies
from streams.record.transaction import Transaction

HOUR_SECONDS = 3600


def add(tx: Transaction, verdicts: Counter[str]) -> None:
    if verdicts:
        hour = int(tx.now.timestamp()) // HOUR_SECONDS
        before = Counter({row.verdict: row._mapping["count"] for row in tx.find(tallies.c.hour, [hour])})
        tx.put(tallies, [{"hour": hour, "verdict": each, "count": before[each] + verdicts[each]} for each in verdicts])


def totals(tx: Transaction, start: datetime | None = None, end: datetime | None = None) -> dict[str, int]:
    """Of the hours that begin in this period."""
    statement = select(tallies.c.verdict, func.sum(tallies.c["count"])).group_by(tallies.c.verdict)
    if start:
        statement = statement.where(tallies.c.hour >= start.timestamp() / HOUR_SECONDS)
    if end:
        statement = statement.where(tallies.c.hour < end.timestamp() / HOUR_SECONDS)
    return dict.fromkeys(get_args(Verdict), 0) | {verdict: int(count) for verdict, count in tx.rows(statement)}
