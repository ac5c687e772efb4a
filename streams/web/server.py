"""Assembles the aiohttp application and runs it."""

import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from functools import cache

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from streams.dashboard.assets import STATIC_DIR, index_page, static_path
from streams.monitor.facade import Monitor
from streams.runtime.settings import Settings
from streams.web.access import Access, check_tokens
from streams.web.bodies import FileBudget
from streams.web.documents import asyncapi, openapi
from streams.web.endpoints import Endpoint, Services
from streams.web.guards import add_security_headers, guard
from streams.web.replies import json_response
from streams.web.routes import ENDPOINTS
from streams.web.routes.operations import WORKER_PATHS
from streams.web.sessions import Sessions
from streams.web.webhooks import check_webhooks, sending_webhooks

# Room for the longest id, owner and title in any script, percent-encoded.
MAX_REQUEST_LINE_BYTES = 64 * 1024
SHUTDOWN_SECONDS = 3
BACKLOG = 2048


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """aiohttp quotes a malformed request in its log, and the quote may hold a token. The caller gets a 400."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


_server_log = logging.getLogger(__name__)
_server_log.addFilter(_is_worth_logging)


def check_access(settings: Settings) -> None:
    """Raises `ValueError` for settings that would let strangers in, or send unsigned webhooks."""
    check_tokens(settings)
    check_webhooks(settings)


@asynccontextmanager
async def serve_http(monitor: Monitor, settings: Settings) -> AsyncIterator[None]:
    """Serve the API and the dashboard, and send webhooks, until the block ends."""
    check_access(settings)
    app = _application(monitor, settings, ENDPOINTS)
    app.router.add_get("/", _dashboard)
    app.router.add_static(f"/{static_path()}", STATIC_DIR)
    app.router.add_get("/openapi.json", _document(lambda: openapi(ENDPOINTS)))
    app.router.add_get("/asyncapi.json", _document(lambda: asyncapi(settings.topics)))
    async with sending_webhooks(monitor, settings), _listening(app, settings):
        yield


@asynccontextmanager
async def serve_health(monitor: Monitor, settings: Settings) -> AsyncIterator[None]:
    """Serve a worker's health, readiness and metrics, and nothing else."""
    endpoints = [endpoint for endpoint in ENDPOINTS if endpoint.path in WORKER_PATHS]
    async with _listening(_application(monitor, settings, endpoints), settings):
        yield


def _application(monitor: Monitor, settings: Settings, endpoints: Iterable[Endpoint]) -> web.Application:
    services = Services(monitor, settings, Access(settings, Sessions(monitor)), FileBudget(), set())

    async def end_streams(_: web.Application) -> None:
        for task in services.endless:
            task.cancel()

    app = web.Application(middlewares=[guard(services.access)])
    app.on_response_prepare.append(add_security_headers)
    app.on_shutdown.append(end_streams)
    for endpoint in endpoints:
        endpoint.add_to(app.router, services)
    return app


@asynccontextmanager
async def _listening(app: web.Application, settings: Settings) -> AsyncIterator[None]:
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=_server_log,
        shutdown_timeout=SHUTDOWN_SECONDS,
        max_line_size=MAX_REQUEST_LINE_BYTES,
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.host, settings.port, backlog=BACKLOG).start()
        yield
    finally:
        await runner.cleanup()


async def _dashboard(_: web.Request) -> web.StreamResponse:
    return web.Response(text=index_page(), content_type="text/html")


def _document(build: Callable[[], object]) -> Handler:
    built = cache(build)

    async def handle(_: web.Request) -> web.StreamResponse:
        return json_response(built())

    return handle
