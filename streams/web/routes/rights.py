"""Licences and public-domain marks. Both silence alerts, so a publisher's token cannot set them."""

from typing import Annotated

from msgspec import Meta

from streams.contract.errors import Invalid
from streams.contract.records import Standing, check_id
from streams.web.endpoints import REVIEW, Call, Endpoints, Parameters
from streams.web.routes.works import ByWork

Beats = Annotated[float, Meta(ge=0, le=1e12)]

route = Endpoints()


class Licence(Parameters):
    first: str
    second: str


class Stretch(ByWork):
    start_beats: Beats | None = None
    end_beats: Beats | None = None


@route("PUT /v1/licences", REVIEW)
async def add_licence(call: Call, query: Licence) -> None:
    """Record that two works may share music. It holds in both directions, and may precede their uploads."""
    await call.monitor.license(check_id(query.first), check_id(query.second), author=call.caller.name or "")


@route("DELETE /v1/licences", REVIEW)
async def remove_licence(call: Call, query: Licence) -> None:
    """End a licence."""
    await call.monitor.license(
        check_id(query.first), check_id(query.second), licensed=False, author=call.caller.name or ""
    )


@route("PUT /v1/public-domain", REVIEW)
async def mark_public_domain(call: Call, query: Stretch) -> Standing:
    """Mark a work, or the stretch of it between two beats, as public domain."""
    if (query.start_beats is None) != (query.end_beats is None):
        raise Invalid("give both start_beats and end_beats, or neither for the whole work")
    range_beats = None if query.start_beats is None or query.end_beats is None else (query.start_beats, query.end_beats)
    await call.monitor.mark_public_domain(query.work, range_beats, call.caller.name or "")
    return await call.monitor.standing(query.work)


@route("DELETE /v1/public-domain", REVIEW)
async def unmark_public_domain(call: Call, query: ByWork) -> Standing:
    """Remove all of a work's public-domain marks."""
    await call.monitor.unmark_public_domain(query.work, call.caller.name or "")
    return await call.monitor.standing(query.work)
