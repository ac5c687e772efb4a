"""What surrounds every handler: the Host and Origin checks, refusals as JSON, and the browser's security headers."""

from collections.abc import Awaitable, Callable

import structlog
from aiohttp import web
from aiohttp.typedefs import Middleware
from redis.exceptions import RedisError

from streams.contract.errors import Busy, Conflict, Invalid, NotFound, Unavailable
from streams.runtime.tokens import TokenError
from streams.web.access import Access
from streams.web.replies import RETRY_AFTER, Refusal
from streams.web.routes.operations import PROBES

log = structlog.get_logger(__name__)

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under `no-referrer`, browsers may send our own requests with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Server": "melstream",
}


def guard(access: Access) -> Middleware:
    @web.middleware
    async def guarded(
        request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            if request.path not in PROBES:
                access.check_host(request)
            # A link in another site's page may open the dashboard, which then calls from its own origin.
            if not (request.method in ("GET", "HEAD") and _is_public(request.path)):
                access.check_origin(request)
            return await handler(request)
        except Exception as error:
            if not request.writer.output_size:
                return _refusal_for(error, request).response()
            # Too late for a status. Cutting the connection keeps half a download from passing for the whole.
            if not isinstance(error, ConnectionError):
                is_expected = isinstance(error, Unavailable | RedisError | TimeoutError)
                log.warning("reply cut short", path=request.path, cause=type(error).__name__, exc_info=not is_expected)
            if request.transport:
                request.transport.abort()
            return web.Response()

    return guarded


async def add_security_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SECURITY_HEADERS)
    if request.path.startswith("/static/") and response.status < 400:
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
    else:
        response.headers["Cache-Control"] = "no-cache" if _is_public(request.path) else "no-store"


def _is_public(path: str) -> bool:
    """The same in every deployment, and holding nobody's data."""
    return path in ("/", "/openapi.json", "/asyncapi.json") or path.startswith("/static/")


def _refusal_for(error: Exception, request: web.Request) -> Refusal:
    match error:
        case Refusal():
            return error
        case Invalid():
            return Refusal(400, "invalid", str(error))
        case NotFound():
            return Refusal(404, "not_found", str(error))
        case Conflict():
            return Refusal(409, "conflict", str(error))
        case Busy():
            return Refusal(429, "busy", str(error), RETRY_AFTER)
        case Unavailable():
            return Refusal(503, "unavailable", str(error), RETRY_AFTER)
        case RedisError() | TokenError():
            log.warning("cannot check access", cause=str(error))
            return Refusal(503, "unavailable", "access cannot be checked just now", RETRY_AFTER)
        case web.HTTPMethodNotAllowed():
            allowed = error.headers["Allow"]
            return Refusal(405, "invalid", f"this path takes {allowed}, not {request.method}", {"Allow": allowed})
        case web.HTTPNotFound() | web.HTTPForbidden():
            return Refusal(404, "not_found", "no such path; /openapi.json lists them")
    log.error("request failed", method=request.method, path=request.path, exc_info=error)
    return Refusal(500, "internal", "the monitor failed; its log has the cause")
