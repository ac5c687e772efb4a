"""Dashboard sign-ins. They live in Redis, so they outlast a restart and every web process knows them."""

import secrets

from redis.asyncio import Redis

from streams.runtime.tokens import Token, digest_of

COOKIE = "melstream_session"
LIFETIME_SECONDS = 12 * 3600


class Sessions:
    """A session names its token's digest, so revoking the token ends it."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def open(self, token: Token) -> str:
        cookie = secrets.token_urlsafe(32)
        await self._redis.set(self._key(cookie), token.sha256, ex=LIFETIME_SECONDS)
        return cookie

    async def token_digest(self, cookie: str) -> str:
        """Empty once the session has ended."""
        digest = await self._redis.get(self._key(cookie))
        return digest.decode() if isinstance(digest, bytes) else ""

    async def close(self, cookie: str) -> None:
        await self._redis.delete(self._key(cookie))

    def _key(self, cookie: str) -> str:
        return f"melstream:web:session:{digest_of(cookie)}"
