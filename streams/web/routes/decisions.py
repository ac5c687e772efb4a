"""Deciding many cases in one step, and taking that step back."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from streams.contract.errors import Invalid
from streams.contract.records import Decided, Decision, HistoryEntry, Undone, now
from streams.web.endpoints import REVIEW, Call, Endpoints, Text, serial_in
from streams.web.routes.alerts import AlertFilter
from streams.web.signing import Noted, Signed

route = Endpoints()


class ManyCases(Noted, kw_only=True):
    decision: Decision
    position: Annotated[Text, Meta(description="That of the page of alerts which the reviewer saw.")]
    alerts: Annotated[list[Text], Meta(description="The ids of the alerts to decide.")] | None = None
    filter: Annotated[AlertFilter, Meta(description="In place of ids. Its status is `open` unless given.")] | None = (
        None
    )


@route("POST /v1/decisions", REVIEW)
async def decide_many(call: Call, body: ManyCases) -> Decided:
    """Decide the listed alerts, or all that pass a filter.

    An alert that has opened or changed since `position` is left as it is, because the reviewer has not seen it.
    """
    if body.alerts is not None and body.filter is None:
        alert_ids = body.alerts
    elif body.filter is not None and body.alerts is None:
        query = body.filter.to_query()
        alert_ids = await call.monitor.alert_ids(replace(query, statuses=query.statuses or ("open",)))
    else:
        raise Invalid("give either alerts or a filter")
    step = HistoryEntry(now(), body.decision, body.signed_by(call), body.note)
    return await call.monitor.decide_many(alert_ids, step, body.position)


@route("DELETE /v1/decisions/{id}", REVIEW)
async def undo_decisions(call: Call, id: str, query: Signed) -> Undone:
    """Put every case of that step back as it was. One that has been decided again since is left as it is."""
    return await call.monitor.undo_decisions(serial_in(id, "step"), query.signed_by(call))
