"""Tune families: the graph of alerts, split by normalized cut so that a medley welds no two together."""

import asyncio
from collections import Counter
from typing import Annotated

import msgspec

from streams.contract.records import Alert, WorkInfo
from streams.dashboard.families import earliest_first, group_works
from streams.web.endpoints import ALERTS, Call, Endpoints, Offset, Parameters

ALERTS_CONSIDERED = 2000
WORKS_IN_LIST = 20
WORKS_IN_CASE = 100

route = Endpoints()


class FamilySearch(Parameters):
    offset: Offset = 0
    limit: Annotated[int, msgspec.Meta(ge=1, le=100)] = 20


class Family(msgspec.Struct, frozen=True):
    """Works that share a tune. `works` holds those most often matched, earliest first; `size` counts all."""

    size: int
    alerts: int
    works: list[WorkInfo]
    ids: list[str]
    """Of all its works, earliest first."""


class FamilyPage(msgspec.Struct, frozen=True):
    families: list[Family]
    total: int
    alerts_considered: int


class CaseFamilies(msgspec.Struct, frozen=True):
    """They differ if the upload is a medley. Null for a work that no standing alert links to the case."""

    upload: Family | None
    source: Family | None


@route("GET /v1/families", ALERTS)
async def list_families(call: Call, query: FamilySearch) -> FamilyPage:
    """The tune families among the newest alerts, largest first."""
    alerts, works = await _standing_alerts(call, None)
    groups = await asyncio.to_thread(group_works, alerts)
    shown = groups[query.offset : query.offset + query.limit]
    return FamilyPage([_family(group, alerts, works, WORKS_IN_LIST) for group in shown], len(groups), len(alerts))


@route("GET /v1/alerts/{id}/family", ALERTS)
async def get_case_families(call: Call, id: str) -> CaseFamilies:
    """The tune family of each of a case's two works, however old their alerts."""
    alert = await call.monitor.alert(id)
    alerts, works = await _standing_alerts(call, id)
    family_of: dict[str, Family] = {}
    for group in await asyncio.to_thread(group_works, alerts):
        if alert.upload.id in group or alert.source.id in group:
            family_of |= dict.fromkeys(group, _family(group, alerts, works, WORKS_IN_CASE))
    return CaseFamilies(family_of.get(alert.upload.id), family_of.get(alert.source.id))


async def _standing_alerts(call: Call, around: str | None) -> tuple[list[Alert], dict[str, WorkInfo]]:
    """The alerts whose works are both held as they were matched, and those works."""
    alerts = await call.monitor.linking_alerts(around, ALERTS_CONSIDERED)
    work_ids = list({work.id for alert in alerts for work in (alert.upload, alert.source)})
    works = {work.id: work for work in await call.monitor.works_by_id(work_ids)}
    return [alert for alert in alerts if alert.upload.id in works and alert.source.id in works], works


def _family(group: list[str], alerts: list[Alert], works: dict[str, WorkInfo], most_works: int) -> Family:
    members = set(group)
    inner = [alert for alert in alerts if alert.upload.id in members and alert.source.id in members]
    ordered = earliest_first([works[work_id] for work_id in group], inner)
    times_source = Counter(alert.source.id for alert in inner)
    listed = {work.id for work in sorted(ordered[1:], key=lambda work: -times_source[work.id])[: most_works - 1]}
    return Family(
        len(group),
        len(inner),
        [ordered[0], *(work for work in ordered if work.id in listed)],
        [work.id for work in ordered],
    )
