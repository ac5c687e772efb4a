"""Reads request bodies within limits, so that neither a burst nor a stalled sender can fill memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from melstream.midi.limits import MAX_FILE_BYTES, too_large_reason
from streams.contract.errors import Busy, Invalid
from streams.web.replies import Refusal

MAX_JSON_BYTES = 64 * 1024
MAX_BYTES_IN_FLIGHT = 16 * MAX_FILE_BYTES
SILENCE_SECONDS = 30


class TooLarge(Refusal):
    def __init__(self, what: str, limit_bytes: int) -> None:
        super().__init__(413, "too_large", too_large_reason(what, limit_bytes))


async def read_json(request: web.Request) -> bytes:
    return b"".join([chunk async for chunk, _ in _chunks(request, "body", MAX_JSON_BYTES)])


class FileBudget:
    """The files that are in memory at one time."""

    def __init__(self) -> None:
        self._claimed_bytes = 0

    @asynccontextmanager
    async def read(self, request: web.Request) -> AsyncIterator[bytes]:
        """The body, whatever its declared type. It counts against the budget until the block ends."""
        if request.content_type == "multipart/form-data":
            raise Refusal(415, "invalid", "send the file itself as the body, not a form: with curl, -T FILE")
        claimed_bytes = 0
        try:
            chunks = []
            async for chunk, needed_bytes in _chunks(request, "file", MAX_FILE_BYTES):
                if self._claimed_bytes - claimed_bytes + needed_bytes > MAX_BYTES_IN_FLIGHT:
                    raise Busy("too many files are arriving at once; try again shortly")
                self._claimed_bytes += needed_bytes - claimed_bytes
                claimed_bytes = needed_bytes
                chunks.append(chunk)
            data = b"".join(chunks)
            chunks.clear()
            yield data
        finally:
            self._claimed_bytes -= claimed_bytes


async def _chunks(request: web.Request, what: str, limit_bytes: int) -> AsyncIterator[tuple[bytes, int]]:
    """Each piece of the body, with the least that the whole is now known to need. The first comes at once, empty."""
    chunk, received_bytes = b"", 0
    while True:
        needed_bytes = max(received_bytes, request.content_length or 0)
        if needed_bytes > limit_bytes:
            raise TooLarge(what, limit_bytes)
        yield chunk, needed_bytes
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                chunk = await request.content.readany()
        except TimeoutError:
            raise Refusal(408, "timeout", f"the {what} stopped arriving for {SILENCE_SECONDS} s") from None
        except (web.RequestPayloadError, ConnectionError):
            raise Invalid(f"the {what} was cut short, or is not encoded as its headers say") from None
        if not chunk:
            return
        received_bytes += len(chunk)
