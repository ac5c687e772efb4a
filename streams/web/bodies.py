"""Reads request bodies within limits, so that neither a burst nor a stalled sender can fill memory."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from aiohttp import web

from melstream.midi import MAX_FILE_BYTES
from streams.errors import Busy, Invalid
from streams.web.replies import Refusal

MAX_JSON_BYTES = 64 * 1024
MAX_BYTES_IN_FLIGHT = 16 * MAX_FILE_BYTES
SILENCE_SECONDS = 30


class TooLarge(Refusal):
    def __init__(self, reason: str) -> None:
        super().__init__(413, "too_large", reason)


class Bodies:
    def __init__(self) -> None:
        self._bytes_in_flight = 0

    async def read_json(self, request: web.Request) -> bytes:
        return await _read(request, MAX_JSON_BYTES, f"the body is too large: the limit is {MAX_JSON_BYTES >> 10} KiB")

    @asynccontextmanager
    async def file(self, request: web.Request) -> AsyncIterator[bytes]:
        """the body, whatever its declared type. It counts against the budget until the block ends."""
        if request.content_type == "multipart/form-data":
            raise Refusal(415, "invalid", "send the file itself as the body, not a form: with curl, -T FILE")
        reason = f"the file is too large: the limit is {MAX_FILE_BYTES >> 20} MiB"
        is_size_known = request.content_length is not None and "Content-Encoding" not in request.headers
        with self._reserved(min(request.content_length or 0, MAX_FILE_BYTES) if is_size_known else MAX_FILE_BYTES):
            yield await _read(request, MAX_FILE_BYTES, reason)

    @contextmanager
    def _reserved(self, size_bytes: int) -> Iterator[None]:
        if self._bytes_in_flight + size_bytes > MAX_BYTES_IN_FLIGHT:
            raise Busy("too many files are arriving at once")
        self._bytes_in_flight += size_bytes
        try:
            yield
        finally:
            self._bytes_in_flight -= size_bytes


async def _read(request: web.Request, limit_bytes: int, reason_if_over: str) -> bytes:
    if (request.content_length or 0) > limit_bytes:
        raise TooLarge(reason_if_over)
    body = bytearray()
    while not request.content.at_eof():
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                body += await request.content.readany()
        except TimeoutError:
            raise Refusal(408, "timeout", f"the body stopped arriving for {SILENCE_SECONDS} s") from None
        except (web.RequestPayloadError, ConnectionError):
            raise Invalid("the body was cut short, or is not encoded as its headers say") from None
        if len(body) > limit_bytes:
            raise TooLarge(reason_if_over)
    return bytes(body)
