"""Receive alerts by webhook, checking their signatures.

Usage: MELSTREAM_WEBHOOK_SECRET=whsec_... python webhook_receiver.py PORT
"""

import os
import sys

from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

signatures = Webhook(os.environ["MELSTREAM_WEBHOOK_SECRET"])
# An event can come twice. A real receiver keeps these in its database, and answers only once they are stored.
revisions: dict[str, int] = {}


async def receive(request: web.Request) -> web.Response:
    try:
        event = signatures.verify(await request.read(), dict(request.headers))
    except WebhookVerificationError:
        return web.Response(status=401)
    alert = event["data"]
    if alert["revision"] > revisions.get(alert["id"], 0):
        revisions[alert["id"]] = alert["revision"]
        print(event["type"], alert["upload"]["id"], alert["source"]["id"], alert["url"], flush=True)
    return web.Response(status=204)


app = web.Application(client_max_size=16 << 20)
app.router.add_post("/", receive)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None)
