"""Signing in to the dashboard, which swaps a token for a cookie that scripts cannot read."""

import msgspec
from aiohttp import web

from streams.runtime.tokens import Right
from streams.web.access import Caller
from streams.web.endpoints import OPEN, Call, Endpoints, Parameters
from streams.web.replies import Refusal, json_response
from streams.web.sessions import COOKIE, LIFETIME_SECONDS

route = Endpoints()


class SignIn(Parameters):
    token: str


class Session(msgspec.Struct, frozen=True):
    sign_in_required: bool
    signed_in: bool
    name: str | None
    rights: tuple[Right, ...]


@route("GET /v1/session", OPEN)
async def get_session(call: Call) -> Session:
    """Who the caller is, and whether tokens are in use."""
    return _session(call, await call.services.access.identify(call.request))


@route("POST /v1/session", OPEN, {200: Session})
async def sign_in(call: Call, body: SignIn) -> web.Response:
    """Sign in with a token that has the right to review."""
    access = call.services.access
    token = access.token_for(body.token)
    if token is None:
        raise Refusal(401, "unauthorized", "that token is not known, or has been revoked")
    if "review" not in token.rights:
        raise Refusal(403, "forbidden", "that token lacks the right to review")
    response = json_response(_session(call, Caller(token.name, token.rights)))
    cookie = await access.sessions.open(token)
    is_https = call.request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(COOKIE, cookie, max_age=LIFETIME_SECONDS, httponly=True, samesite="Strict", secure=is_https)
    return response


@route("DELETE /v1/session", OPEN, {204: None})
async def sign_out(call: Call) -> web.Response:
    """Sign out."""
    if cookie := call.request.cookies.get(COOKIE):
        await call.services.access.sessions.close(cookie)
    response = web.Response(status=204)
    response.del_cookie(COOKIE)
    return response


def _session(call: Call, caller: Caller | None) -> Session:
    name, rights = (caller.name, caller.rights) if caller else (None, ())
    return Session(call.services.access.tokens_required, caller is not None, name, rights)
