"""Who is calling, and whether they may.

On loopback with no tokens, anybody on this machine may do anything, so the danger is another site's page in their
browser. The Host check stops such a page from reading through a name that it points at this machine, and the Origin
check stops it from writing.
"""

import ipaddress
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from aiohttp import web

from streams.runtime.settings import Settings
from streams.runtime.tokens import RIGHTS, Right, Token, TokenError, TokenFile, digest_of
from streams.web.replies import Refusal
from streams.web.sessions import COOKIE, Sessions

_CHALLENGE = {"WWW-Authenticate": 'Bearer realm="melstream"'}


@dataclass(frozen=True, slots=True)
class Caller:
    name: str | None
    """The token's name; None where no tokens are in use."""
    rights: tuple[Right, ...]


def check_tokens(settings: Settings) -> None:
    """Raises `TokenError` for settings that would let strangers in."""
    tokens = TokenFile(settings.tokens_path)
    if not tokens.tokens() and _is_exposed(settings):
        address = settings.public_url if _is_loopback(settings.host) else settings.host
        raise TokenError(
            f"Other machines can reach {address}, so tokens are required, and {tokens.path} has none. "
            "Make the first ones with `melstream tokens init`."
        )


class Access:
    def __init__(self, settings: Settings, sessions: Sessions) -> None:
        self.sessions = sessions
        self._tokens = TokenFile(settings.tokens_path)
        self._public = urlsplit(settings.public_url or "")
        self._tokens_required = _is_exposed(settings) or self._tokens.exists()

    @property
    def tokens_required(self) -> bool:
        # Never back to False: losing the file must not open the door.
        self._tokens_required = self._tokens_required or self._tokens.exists()
        return self._tokens_required

    def token_for(self, secret: str) -> Token | None:
        return self._tokens.find(digest_of(secret.strip()))

    async def identify(self, request: web.Request) -> Caller | None:
        if not self.tokens_required:
            return Caller(None, RIGHTS)
        token = None
        if secret := _bearer_secret(request):
            token = self.token_for(secret)
        elif cookie := request.cookies.get(COOKIE):
            token = self._tokens.find(await self.sessions.token_digest(cookie))
        return Caller(token.name, token.rights) if token else None

    async def require(self, request: web.Request, any_of: Collection[Right]) -> Caller:
        caller = await self.identify(request)
        if caller is None:
            reason = "send a valid token as `Authorization: Bearer TOKEN`, or sign in"
            raise Refusal(401, "unauthorized", reason, _CHALLENGE)
        # A browser's tabs share one sign-in, so the dashboard says whose name it is showing.
        if unquote(request.headers.get("Melstream-Reviewer", "")) not in ("", caller.name):
            raise Refusal(401, "unauthorized", f"this browser is now signed in as {caller.name}", _CHALLENGE)
        if not any(right in caller.rights for right in any_of):
            raise Refusal(403, "forbidden", f"this needs the right to {' or '.join(any_of)}, which the token lacks")
        return caller

    def check_host(self, request: web.Request) -> None:
        """A page cannot rebind an address, a localhost name or the operator's own name, and has no token to send."""
        name = _host_name(request.headers.get("Host", "localhost"))
        if _is_address(name) or _is_loopback(name) or name == self._public.hostname:
            return
        if not self.token_for(_bearer_secret(request)):
            reason = "the Host header names another server; to serve under that name, set --public-url"
            raise Refusal(403, "unknown_host", reason)

    def check_origin(self, request: web.Request) -> None:
        """Browsers say where a request comes from. Other clients send neither header."""
        own = {f"{scheme}://{request.host}".lower() for scheme in ("http", "https")}
        own.add(f"{self._public.scheme}://{self._public.netloc}".lower())
        origin = request.headers.get("Origin")
        site = request.headers.get("Sec-Fetch-Site", "none")
        if (origin is not None and origin.lower() not in own) or site not in ("same-origin", "none"):
            raise Refusal(403, "foreign_origin", "another site's page may not call this API")


def _bearer_secret(request: web.Request) -> str:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret if scheme.lower() == "bearer" else ""


def _is_exposed(settings: Settings) -> bool:
    """A public name in front of a loopback port means a proxy, which exposes it just as well."""
    return not (_is_loopback(settings.host) and _is_loopback(urlsplit(settings.public_url or "").hostname or "::1"))


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return ipaddress.ip_address(name).is_loopback if _is_address(name) else name == "localhost"
