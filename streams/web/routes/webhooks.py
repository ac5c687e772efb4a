"""Watching and replaying webhooks. No request can add a target or change its URL."""

from typing import Annotated

import msgspec

from streams.contract.errors import NotFound
from streams.contract.wire import WebhookReport
from streams.web.endpoints import ALERTS, REVIEW, Call, Endpoints, Parameters, Text
from streams.web.webhooks import Target, progress_of, replay, targets_of

route = Endpoints()


class Replay(Parameters):
    after: Annotated[Text, msgspec.Meta(description="A position in the alert log; 0 is its start.")]


@route("GET /v1/webhooks", ALERTS)
async def list_webhooks(call: Call) -> list[WebhookReport]:
    """How far each webhook has got, and why it last failed."""
    return [await _report(call, target) for target in targets_of(call.services.settings)]


@route("POST /v1/webhooks/{id}/replay", REVIEW)
async def replay_webhook(call: Call, id: str, query: Replay) -> WebhookReport:
    """Send a webhook every event after a position. A later position skips events."""
    for target in targets_of(call.services.settings):
        if target.id == id:
            await call.monitor.alert_events(query.after, limit=1)  # Refuses a bad position.
            await replay(call.monitor, target, query.after)
            return await _report(call, target)
    raise NotFound("no such webhook")


async def _report(call: Call, target: Target) -> WebhookReport:
    progress = await progress_of(call.monitor, target)
    waiting = await call.monitor.alert_events(progress.position, limit=1, topics=target.topics)
    return WebhookReport(target.id, target.origin, not waiting, progress, target.topics)
