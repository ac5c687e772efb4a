"""JSON replies, downloads, and the one shape that every refusal takes."""

import asyncio
from collections.abc import AsyncIterator, Mapping

import msgspec
from aiohttp import web

from streams.contract.wire import Code, Problem

RETRY_AFTER = {"Retry-After": "1"}
# A reader that takes nothing for this long is dropped. A subscriber then resumes from its last event.
STALLED_SECONDS = 60


class Refusal(Exception):
    def __init__(self, status: int, code: Code, reason: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.code = code
        self.headers = headers

    def response(self) -> web.Response:
        # A reason may quote the caller's bytes, which need not be text.
        reason = str(self).encode(errors="replace").decode()
        return json_response(Problem(self.code, reason), self.status, self.headers)


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(value) + b"\n"
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def attachment(file_name: str, content_type: str) -> dict[str, str]:
    """The headers of a download. `file_name` is ours, never a user's text."""
    return {
        "Content-Type": f"{content_type}; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{file_name}"',
    }


async def send_chunks(
    request: web.Request, headers: dict[str, str], chunks: AsyncIterator[bytes]
) -> web.StreamResponse:
    """The status waits for the first chunk, so that a refusal up to then is an ordinary one."""
    response = web.StreamResponse(headers=headers)
    async for chunk in chunks:
        await response.prepare(request)
        async with asyncio.timeout(STALLED_SECONDS):
            await response.write(chunk)
    return response
