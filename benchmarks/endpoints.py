"""Times every endpoint, and the commands that call them, on a small and a large input.

    python -m benchmarks.endpoints --alerts 100000 [--postgres]

Prints a Markdown table. A small work is a tune of 300 notes. Each request is
timed from its first byte to the last byte of the reply, over a new loopback connection.
"""

import itertools
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import click
import psutil

from benchmarks.alert_store import ON_POSTGRES, monitor_with_alerts
from tests import music
from tests.harness.monitors import Monitor, melstream

SMALL_NOTES = 300
REPEATS = 9
SECONDS_A_CASE = 5

Action = Callable[[], object]
Case = tuple[str, str, Action]


def cases(monitor: Monitor, folder: Path, large_notes: int) -> Iterator[Case]:
    def call(method: str, path: str, body: bytes | None = None, **query: Any) -> Callable[[], bytes]:
        def action() -> bytes:
            reply = monitor.request(method, path, body, **query)
            if reply.status >= 300:
                raise click.ClickException(f"{method} {path}: {reply.status} {reply.body.decode()}")
            return reply.body

        return action

    def get(path: str, label: str = "", **query: Any) -> Case:
        return f"GET {path}", label or " ".join(f"{k}={v}" for k, v in query.items()), call("GET", path, **query)

    monitor.get("/v1/alerts")
    for path in ("/healthz", "/readyz", "/metrics", "/", "/openapi.json", "/asyncapi.json"):
        yield get(path)
    for path in ("/v1/session", "/v1/operations", "/v1/webhooks", "/v1/works", "/v1/families", "/v1/alerts"):
        yield get(path)
    total = monitor.get("/v1/alerts").json()["total"]
    yield get("/v1/works", text="copy")
    yield get("/v1/works", verdict="flagged")
    for path in ("/v1/rules", "/v1/licences", "/v1/report", "/v1/audit"):
        yield get(path)
    yield get("/v1/erasure", owner="Label 7")
    yield get("/v1/alerts", grouped="true", sort="kind", kind="same_sequence")
    yield get("/v1/alerts", limit=1000)
    yield get("/v1/alerts", sort="score", offset=max(0, total - 50))
    yield get("/v1/alerts", grouped="true", status="open")
    yield get("/v1/alerts", grouped="true", sort="score", text="e a river")
    busiest = monitor.get("/v1/alerts", work="source-1").json()["alerts"][0]["id"]
    yield "GET /v1/alerts/{id}/family", "the most copied work", call("GET", f"/v1/alerts/{busiest}/family")
    for path in ("/v1/alerts.csv", "/v1/alerts.json"):
        yield get(path, "1 alert", work="copy-0")
        yield get(path, f"{total:,} alerts")
    for count in (1, total):
        yield "GET /v1/alerts/stream", f"replay of {count:,}", lambda count=count: _replay(monitor, count)

    for seed in range(100):
        (folder / f"{seed}.mid").write_bytes(music.song(1000 + seed, SMALL_NOTES))
    runs = itertools.count()
    for label, path in (("1 file", folder / "0.mid"), ("100 files", folder)):
        arguments = ("publish", path, "--wait", "--owner", "one", "--url", monitor.url, "--prefix")
        yield "melstream publish --wait", label, lambda arguments=arguments: melstream(*arguments, f"{next(runs)}/")
    for limit in (50, total):
        arguments = ("alerts", "--limit", limit, "--url", monitor.url)
        yield "melstream alerts", f"{limit:,} alerts", lambda arguments=arguments: melstream(*arguments)

    # Last, because they leave work in the background that would slow whatever followed.
    for size, notes in (("small", SMALL_NOTES), ("large", large_notes)):
        yield from _cases_of_a_work(call, size, music.song(notes, notes), music.song(notes, notes, semitones=2))
    yield "POST /v1/refit", "", call("POST", "/v1/refit")


def _cases_of_a_work(
    call: Callable[..., Callable[[], bytes]], size: str, original: bytes, copy: bytes
) -> Iterator[Case]:
    source, upload, stored = f"{size}-original", f"{size}-copy", []

    def publish(**query: Any) -> None:
        stored.append(f"/v1/works/{size}-{len(stored)}")
        call("PUT", stored[-1], copy, **query)()

    call("PUT", f"/v1/works/{source}", original, wait=300)()
    alert = json.loads(call("PUT", f"/v1/works/{upload}", copy, wait=300)())["matches"][0]["alert"]
    case = f"/v1/alerts/{alert}"

    def decide_and_reopen() -> None:
        revision = json.loads(call("GET", case)())["revision"]
        call("POST", f"{case}/decision", json.dumps({"decision": "coincidence", "revision": revision}))()
        call("POST", f"{case}/reopen", json.dumps({"revision": revision + 1}))()

    def set_and_unset(path: str, **query: Any) -> Action:
        return lambda: [call(method, path, **query)() for method in ("PUT", "DELETE")]

    yield "GET /v1/works/{id}", size, call("GET", f"/v1/works/{upload}")
    yield "GET /v1/roll", size, call("GET", "/v1/roll", work=upload)
    for suffix in ("", "/rolls", "/evidence", "/family"):
        yield f"GET /v1/alerts/{{id}}{suffix}", size, call("GET", case + suffix)
    for path in ("/v1/compare", "/v1/compare/evidence"):
        yield f"GET {path}", size, call("GET", path, query=upload, source=source)
    yield "POST /v1/check", size, call("POST", "/v1/check", copy)
    for path in ("/v1/check/compare", "/v1/check/evidence"):
        yield f"POST {path}", size, call("POST", path, copy, source=source)
    yield "Read, decide and reopen a case", size, decide_and_reopen
    draft = json.dumps({"terms": {"kind": "public_domain", "works": [source]}})
    yield "POST /v1/rules/preview", size, call("POST", "/v1/rules/preview", draft)
    yield "PUT and DELETE /v1/licences", size, set_and_unset("/v1/licences", first=upload, second=source)
    yield "PUT and DELETE /v1/public-domain", size, set_and_unset("/v1/public-domain", work=source)
    yield "PUT /v1/works/{id}?wait", size, lambda: publish(wait=300)
    yield "PUT /v1/works/{id}", size, publish
    call("PUT", stored[-1], copy, wait=300)()  # Lets the queue drain.
    yield "DELETE /v1/works/{id}", size, lambda: call("DELETE", stored.pop())()


def _replay(monitor: Monitor, count: int) -> None:
    with closing(HTTPConnection("127.0.0.1", monitor.port)) as connection:
        connection.request("GET", "/v1/alerts/stream?after=0")
        response = connection.getresponse()
        while count > 0:
            count -= response.read1(1 << 20).count(b"\ndata: ")


def measure(action: Action, server: psutil.Process) -> tuple[float, float]:
    """The median time of the action, and the monitor's mean CPU time meanwhile, in seconds."""
    times: list[float] = []
    cpu_before = sum(server.cpu_times()[:2])
    while len(times) < REPEATS and sum(times) < SECONDS_A_CASE:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times), (sum(server.cpu_times()[:2]) - cpu_before) / len(times)


@click.command()
@click.option("--alerts", "count", type=click.IntRange(min=1000), default=100_000, show_default=True)
@click.option("--large-notes", type=click.IntRange(min=1000), default=200_000, show_default=True)
@ON_POSTGRES
def main(postgres: bool, count: int, large_notes: int) -> None:
    with monitor_with_alerts(count, postgres) as monitor, tempfile.TemporaryDirectory() as folder:
        click.echo("| Request | Input | Median, ms | Monitor's CPU, ms |\n|---|---|---|---|")
        for request, label, action in cases(monitor, Path(folder), large_notes):
            seconds, cpu_seconds = measure(action, psutil.Process(monitor.pid))
            click.echo(f"| {request} | {label} | {1000 * seconds:,.1f} | {1000 * cpu_seconds:,.0f} |")


if __name__ == "__main__":
    main()
