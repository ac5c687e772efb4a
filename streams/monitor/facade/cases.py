"""The queue of alerts, and decisions on them."""

from collections.abc import Sequence
from typing import NamedTuple

from streams.actions import deciding
from streams.contract.records import Alert, AlertPage, AlertQuery, Decision, HistoryEntry, now
from streams.monitor.facade.desk import Desk
from streams.record import alerts
from streams.record.transaction import Transaction

ALERTS_A_COMMIT = 128


class Decided(NamedTuple):
    batch: int
    """Names the step, for `undo_decisions`."""
    alert_ids: list[str]
    refusals: dict[str, str]
    """Why each of the others was left as it was."""


class CaseDesk(Desk):
    async def alerts(self, query: AlertQuery) -> AlertPage:
        return await self._read(alerts.page, query)

    async def alert(self, alert_id: str) -> Alert:
        return await self._read(alerts.require, alert_id)

    async def alert_ids(self, query: AlertQuery) -> list[str]:
        """All that pass the filters, sorted, for an export that a live queue cannot shift."""
        return await self._read(alerts.ids, query)

    async def alerts_by_id(self, alert_ids: list[str]) -> list[Alert]:
        return await self._read(alerts.load, alert_ids)

    async def linking_alerts(self, alert_id: str | None, limit: int = 2000) -> list[Alert]:
        """The alerts that say two held works share a tune: those connected to this one, or with None the newest."""
        if alert_id is None:
            return await self._read(alerts.newest_links, limit)
        alert = await self.alert(alert_id)
        return await self._read(alerts.links_around, (alert.upload.id, alert.source.id), limit)

    async def decide(
        self, alert_id: str, decision: Decision, *, revision: int | None, reviewer: str, note: str = ""
    ) -> Alert:
        """`revision` is the one that the reviewer saw; if the alert has moved on, this raises `Conflict`."""
        step = HistoryEntry(now(), decision, reviewer, note)
        return (await self._write(deciding.decide_one, alert_id, revision, step))[0]

    async def reopen(self, alert_id: str, *, revision: int | None, reviewer: str, note: str = "") -> Alert:
        step = HistoryEntry(now(), "reopened", reviewer, note)
        return (await self._write(deciding.decide_one, alert_id, revision, step))[0]

    async def decide_tune(self, alert_id: str, revision: int | None, step: HistoryEntry) -> tuple[Alert, int]:
        """Take this step on the alert, and on the upload's others on the same music. Gives the alert and the batch."""
        return await self._write(deciding.decide_one, alert_id, revision, step, whole_tune=True)

    async def decide_many(self, alert_ids: Sequence[str], step: HistoryEntry) -> Decided:
        """In several commits, so that uploads are not held up, but as one batch."""
        alert_ids = list(dict.fromkeys(alert_ids))
        batch = await self._write(lambda tx: tx.state.next_serial())
        refusals: dict[str, str] = {}

        def decide(tx: Transaction, some: Sequence[str]) -> dict[str, str]:
            found = alerts.load(tx, some)
            unknown = dict.fromkeys(set(some) - {each.id for each in found}, "there is no alert with this id")
            return unknown | deciding.decide(tx, found, step, batch)

        for start in range(0, len(alert_ids), ALERTS_A_COMMIT):
            refusals |= await self._write(decide, alert_ids[start : start + ALERTS_A_COMMIT])
        return Decided(batch, [each for each in alert_ids if each not in refusals], refusals)

    async def undo_decisions(self, batch: int, reviewer: str) -> list[Alert]:
        return await self._write(deciding.undo, batch, reviewer)
