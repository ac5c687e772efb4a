"""How many uploads got each first verdict. Whole hours have a sum, so that a long period reads few rows."""

import math
from collections import Counter
from datetime import datetime
from typing import get_args

from sqlalchemy import Table, func, select

from melstream.matching.results import Verdict
from streams.record.schema import moments, tallies
from streams.record.transaction import Transaction

HOUR_SECONDS = 3600
_END_OF_TIME = 1e12


def add(tx: Transaction, verdicts: Counter[str]) -> None:
    if verdicts:
        hour = int(tx.now.timestamp()) // HOUR_SECONDS
        before = Counter({row.verdict: row._mapping["count"] for row in tx.find(tallies.c.hour, [hour])})
        tx.put(tallies, [{"hour": hour, "verdict": each, "count": before[each] + verdicts[each]} for each in verdicts])
        for verdict, count in verdicts.items():
            tx.append(moments, {"at": tx.now.timestamp(), "verdict": verdict, "count": count})


def totals(tx: Transaction, start: datetime | None = None, end: datetime | None = None) -> dict[str, int]:
    """Of the verdicts given from `start` until just before `end`."""
    first, stop = start.timestamp() if start else 0, end.timestamp() if end else _END_OF_TIME
    first_hour, stop_hour = math.ceil(first / HOUR_SECONDS), math.floor(stop / HOUR_SECONDS)
    counts = _sums(tx, tallies, "hour", first_hour, stop_hour)
    if start or end:
        counts += _sums(tx, moments, "at", first, min(first_hour * HOUR_SECONDS, stop))
        counts += _sums(tx, moments, "at", max(first_hour, stop_hour) * HOUR_SECONDS, stop)
    return dict.fromkeys(get_args(Verdict), 0) | counts


def _sums(tx: Transaction, table: Table, time: str, first: float, stop: float) -> Counter[str]:
    sums = select(table.c.verdict, func.sum(table.c["count"])).where(table.c[time] >= first, table.c[time] < stop)
    return Counter({verdict: int(count) for verdict, count in tx.rows(sums.group_by(table.c.verdict))})
