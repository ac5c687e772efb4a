"""A reverse proxy that ends TLS, serves under a sub-path, and gives each request to the next web process in turn."""

import itertools
import socket
import ssl
import sys
from contextlib import suppress

import aiohttp
from aiohttp import web
from yarl import URL

from tests.harness.processes import Process

SUB_PATH = "/melstream"
_NOT_FORWARDED = ("host", "connection", "content-length", "transfer-encoding")


class TlsProxy(Process):
    def __init__(self, folder, port, certificates, upstream_urls):
        self._port = port
        command = [sys.executable, "-m", __name__, port, certificates.identity_file, *upstream_urls]
        super().__init__(command, folder / "proxy.log")

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


def _forwarded(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in _NOT_FORWARDED]


def _serve(port, identity_file, *upstream_urls):
    upstreams = itertools.cycle(upstream_urls)

    async def forward(request):
        url = URL(next(upstreams) + request.raw_path.removeprefix(SUB_PATH), encoded=True)
        sending = {"headers": _forwarded(request.headers), "data": await request.read() or None}
        async with aiohttp.request(request.method, url, **sending) as reply:
            response = web.StreamResponse(status=reply.status, headers=_forwarded(reply.headers))
            with suppress(ConnectionError):
                await response.prepare(request)
                async for chunk in reply.content.iter_any():
                    await response.write(chunk)
            return response

    app = web.Application()
    app.router.add_route("*", SUB_PATH + "/{path:.*}", forward)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(identity_file)
    web.run_app(app, host="127.0.0.1", port=int(port), ssl_context=tls)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
