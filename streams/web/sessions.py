"""Dashboard sign-ins. They live in the record, so they outlast a restart and every web process knows them."""

import secrets

from streams.monitor.facade import Monitor
from streams.runtime.tokens import Token, digest_of

COOKIE = "melstream_session"
LIFETIME_SECONDS = 12 * 3600


class Sessions:
    """A session names its token's digest, so revoking the token ends it."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    async def open(self, token: Token) -> str:
        cookie = secrets.token_urlsafe(32)
        await self._monitor.put_entry(self._key(cookie), token.sha256.encode(), LIFETIME_SECONDS)
        return cookie

    async def token_digest(self, cookie: str) -> str:
        """Empty once the session has ended."""
        return (await self._monitor.entry(self._key(cookie)) or b"").decode()

    async def close(self, cookie: str) -> None:
        await self._monitor.remove_entry(self._key(cookie))

    def _key(self, cookie: str) -> str:
        return f"session:{digest_of(cookie)}"
