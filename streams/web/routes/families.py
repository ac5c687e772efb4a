"""Tune families: the graph of alerts, split by normalized cut so that a medley welds no two together."""

import asyncio
from collections import Counter
from typing import Annotated

import msgspec

from melstream.methods.spectral import split_families
from streams.contract.records import WorkInfo, alert_id
from streams.store.alert_index import Edge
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
    edges = await call.monitor.alert_edges(None, ALERTS_CONSIDERED)
    groups = await _split(call, edges)
    shown = groups[query.offset : query.offset + query.limit]
    return FamilyPage([await _family(call, group, edges, WORKS_IN_LIST) for group in shown], len(groups), len(edges))


@route("GET /v1/alerts/{id}/family", ALERTS)
async def get_case_families(call: Call, id: str) -> CaseFamilies:
    """The tune family of each of a case's two works, however old their alerts."""
    alert = await call.monitor.alert(id)
    edges = await call.monitor.alert_edges(id, ALERTS_CONSIDERED)
    family_of: dict[str, Family] = {}
    for group in await _split(call, edges):
        if alert.upload.id in group or alert.source.id in group:
            family_of |= dict.fromkeys(group, await _family(call, group, edges, WORKS_IN_CASE))
    return CaseFamilies(family_of.get(alert.upload.id), family_of.get(alert.source.id))


async def _split(call: Call, edges: list[Edge]) -> list[list[str]]:
    edges = await _without_lone_quotations(call, edges)
    # An exact copy of a plain tune is flagged whatever its score, and a cut needs positive weights.
    return await asyncio.to_thread(split_families, [(one, other, max(score, 1.0)) for one, other, score in edges])


async def _without_lone_quotations(call: Call, edges: list[Edge]) -> list[Edge]:
    """Keep a medley with its strongest tune, and unlink the other tunes that nothing else resembles.

    No cut can do this: a medley of lone works and a source with lone copies are the same star. But each of an
    upload's earliest sources is the origin of a different passage.
    """
    links = Counter(work for upload, source, _ in edges for work in (upload, source))
    sources = Counter(upload for upload, _, _ in edges)
    suspects = {upload for upload, source, _ in edges if links[source] == 1 and sources[upload] > 1}
    alerts = await call.monitor.alerts_by_id([alert_id(*edge[:2]) for edge in edges if edge[0] in suspects])
    origins = sorted((alert for alert in alerts if alert.earliest), key=lambda alert: alert.match.score)
    strongest = {alert.upload.id: alert for alert in origins}
    quoted = {alert.source.id for alert in origins if alert is not strongest[alert.upload.id]}
    return [edge for edge in edges if edge[1] not in quoted or links[edge[1]] > 1]


async def _family(call: Call, group: list[str], edges: list[Edge], most_works: int) -> Family:
    members = set(group)
    times_source = Counter(source for upload, source, _ in edges if upload in members and source in members)
    works = await call.monitor.works_by_id(sorted(group, key=lambda work_id: -times_source[work_id])[:most_works])
    works.sort(key=lambda work: (not work.reference, work.first_received_at))
    return Family(len(group), times_source.total(), works)
