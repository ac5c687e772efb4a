"""The alert queue in memory, one row an alert, kept current from the log of alert events."""

import asyncio
from collections import defaultdict, deque
from itertools import islice
from typing import get_args

import numpy as np
from msgspec.json import Decoder
from numpy.typing import NDArray

from streams.contract.records import AlertPage, AlertQuery, Decision, Status
from streams.store import keys
from streams.store.entries import AlertRow
from streams.store.ledger import searchable
from streams.store.store import Store

PAGE = 1000
STATUSES: tuple[Status, ...] = get_args(Status)
DECISIONS: tuple[Decision | None, ...] = (None, *get_args(Decision))

_COLUMNS = np.dtype(
    [(name, "i4") for name in ("status", "decision", "upload", "source", "upload_owner", "source_owner", "earliest")]
    + [(name, "f8") for name in ("score", "opened", "updated")]
)
_ROW = Decoder(AlertRow)

Edge = tuple[str, str, float]
"""An alert's upload, source and score."""


class AlertIndex:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = asyncio.Lock()
        self._forget()

    def _forget(self) -> None:
        self._position: str | None = None
        self._rows: list[AlertRow] = []
        self._texts: list[str] = []
        self._columns = np.zeros(PAGE, _COLUMNS)
        self._places: dict[str, int] = {}
        self._codes: dict[str, int] = {}
        self._touching: defaultdict[str, list[int]] = defaultdict(list)

    async def catch_up(self) -> str:
        """Take in every alert event so far, and give the last one's position."""
        redis = self._store.redis
        async with self._lock:
            # An event that is no longer in the log means that Redis was restored or emptied.
            if self._position not in (None, "0") and not await redis.xrange(keys.ALERT_EVENTS, *[self._position] * 2):
                self._forget()
            if self._position is None:
                start = await last_position(self._store, keys.ALERT_EVENTS)
                async for _, row in redis.hscan_iter(keys.ALERT_ROWS, count=PAGE):
                    self._put(_ROW.decode(row))
                self._position = start
            while entries := await redis.xrange(keys.ALERT_EVENTS, f"({self._position}", count=PAGE):
                for _, fields in entries:
                    self._put(_ROW.decode(fields[b"row"]))
                self._position = entries[-1][0].decode()
                if len(entries) < PAGE:
                    break
            assert self._position is not None
            return self._position

    async def page(self, query: AlertQuery) -> AlertPage:
        position = await self.catch_up()
        places, counts = self._find(query)
        window = slice(query.offset, query.offset + query.limit)
        shown, total = _grouped(places, self._columns, window) if query.grouped else (places[window], len(places))
        alerts = await self._store.alerts([self._rows[place].id for place in shown])
        return AlertPage(alerts, total, len(places), counts, position)

    async def ids(self, query: AlertQuery) -> list[str]:
        await self.catch_up()
        return [self._rows[place].id for place in self._find(query)[0].tolist()]

    async def newest_edges(self, limit: int) -> list[Edge]:
        await self.catch_up()
        rows = (self._rows[place] for place in self._find(AlertQuery())[0])
        return [(row.upload, row.source, row.score) for row in islice(filter(_joins, rows), limit)]

    async def status_counts(self) -> dict[Status, int]:
        await self.catch_up()
        return _count_statuses(self._columns["status"][: len(self._rows)])

    async def edges_around(self, first_id: str, second_id: str, limit: int) -> list[Edge]:
        """The alerts that connect to two works, nearest first."""
        await self.catch_up()
        reached, waiting = {first_id, second_id}, deque([first_id, second_id])
        edges: dict[int, Edge] = {}
        while waiting and len(edges) < limit:
            for place in self._touching.get(waiting.popleft(), ()):
                row = self._rows[place]
                if _joins(row):
                    edges[place] = (row.upload, row.source, row.score)
                    waiting.extend(work for work in (row.upload, row.source) if work not in reached)
                    reached.update((row.upload, row.source))
        return list(edges.values())[:limit]

    def _find(self, query: AlertQuery) -> tuple[NDArray[np.intp], dict[Status, int]]:
        """The sorted places of the alerts that pass the filters, and the counts before the filter on status."""
        columns = self._columns[: len(self._rows)]
        selected = self._select(query, columns)
        counts = _count_statuses(columns["status"][selected])
        if query.statuses:
            selected &= np.isin(columns["status"], [STATUSES.index(status) for status in query.statuses])
        return _sorted(np.flatnonzero(selected), columns, query.sort), counts

    def _select(self, query: AlertQuery, columns: NDArray[np.void]) -> NDArray[np.bool_]:
        selected = np.ones(len(columns), bool)
        if query.decision:
            selected &= columns["decision"] == DECISIONS.index(query.decision)
        if query.min_score is not None:
            selected &= columns["score"] >= query.min_score
        for value, suffix in ((query.work, ""), (query.owner, "_owner")):
            if value:
                code = self._codes.get(value, -1)
                selected &= (columns[f"upload{suffix}"] == code) | (columns[f"source{suffix}"] == code)
        for word in set(searchable(query.text).split()):
            places = np.flatnonzero(selected)
            selected[places] = [word in self._texts[place] for place in places.tolist()]
        return selected

    def _put(self, row: AlertRow) -> None:
        place = self._places.setdefault(row.id, len(self._rows))
        if place == len(self._rows):
            self._rows.append(row)
            self._texts.append("")
            self._touching[row.upload].append(place)
            self._touching[row.source].append(place)
            if place == len(self._columns):
                self._columns = np.concatenate([self._columns, np.zeros_like(self._columns)])
        elif row.revision <= self._rows[place].revision:
            return
        names = (row.upload, row.source, row.upload_owner, row.source_owner)
        self._rows[place] = row
        self._texts[place] = searchable(" ".join((row.id, row.titles, *names)))
        self._columns[place] = (
            STATUSES.index(row.status),
            DECISIONS.index(row.decision),
            *(self._codes.setdefault(name, len(self._codes)) for name in names),
            row.earliest,
            row.score,
            row.opened_seconds,
            row.updated_seconds,
        )


async def last_position(store: Store, stream: str) -> str:
    entries = await store.redis.xrevrange(stream, count=1)
    return entries[0][0].decode() if entries else "0"


def _joins(row: AlertRow) -> bool:
    """Whether an alert says that its two works share a tune."""
    return row.status != "resolved" and row.decision != "coincidence"


def _count_statuses(codes: NDArray[np.int32]) -> dict[Status, int]:
    return dict(zip(STATUSES, np.bincount(codes, minlength=len(STATUSES)).tolist(), strict=True))


def _sorted(places: NDArray[np.intp], columns: NDArray[np.void], sort: str) -> NDArray[np.intp]:
    column = columns[{"newest": "opened", "oldest": "opened"}.get(sort, sort)][places]
    return places[np.argsort(column if sort == "oldest" else -column, kind="stable")]


def _grouped(places: NDArray[np.intp], columns: NDArray[np.void], window: slice) -> tuple[NDArray[np.intp], int]:
    """The alerts of a window of uploads, and the number of uploads. An upload stands where its first alert does."""
    _, firsts, groups = np.unique(columns["upload"][places], return_index=True, return_inverse=True)
    inside = np.isin(groups, np.argsort(firsts)[window])
    shown = columns[places[inside]]
    return places[inside][np.lexsort((-shown["score"], -shown["earliest"], firsts[groups[inside]]))], len(firsts)
