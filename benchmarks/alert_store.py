"""Runs a monitor that holds any number of alerts, until interrupted.

    python -m benchmarks.alert_store --alerts 100000

The newest alerts come from real uploads of invented tunes. The rest are written straight to the store, with the
matches of those under other names, so they fill the queue but have no music behind them.
"""

import asyncio
import itertools
import random
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import click
from msgspec.structs import replace

from streams.client import Client
from streams.contract.records import Alert, HistoryEntry, WorkInfo, alert_id, now
from streams.runtime.connections import connect_redis
from streams.store.store import Store
from tests import music
from tests.harness.monitors import Monitor
from tests.harness.servers import Redis

REAL_TUNES = 20
BATCH = 500
WORDS = ("amber", "blue", "city", "dawn", "echo", "field", "ghost", "harbour", "lantern", "north", "ocean", "river")


@contextmanager
def monitor_with_alerts(count: int) -> Iterator[Monitor]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis(Path(folder)) as redis,
        Monitor(folder, "--redis", redis.url) as monitor,
    ):
        asyncio.run(_fill(monitor.url, redis.url, count))
        yield monitor


async def _fill(url: str, redis_url: str, count: int) -> None:
    async with Client(url) as client:
        for seed in range(REAL_TUNES):
            for name, semitones in (("original", 0), ("copy", 3)):
                data = music.song(seed, length=300, semitones=semitones)
                await client.publish(f"{name}-{seed}", data, title=f"{name.title()} {seed}", wait_seconds=120)
        real: list[Alert] = [*(await client.alerts()).alerts]
    invented = _invent(real)
    async with connect_redis(redis_url) as redis:
        store = Store(redis, url, has_outbox=False)
        for written in range(len(real), count, BATCH):
            batch = [next(invented) for _ in range(min(BATCH, count - written))]
            ledger = store.ledger()
            await ledger.load(subjects=[alert.upload.id for alert in batch])
            for alert in batch:
                ledger.put_alert(alert, "opened")
            await ledger.commit()


def _invent(real: list[Alert]) -> Iterator[Alert]:
    """Older and older uploads, each flagged against one to three sources. A few sources are copied very often."""
    chance, at = random.Random(0), now()

    def named(work: WorkInfo, work_id: str) -> WorkInfo:
        names = random.Random(work_id)
        title = " ".join(names.sample(WORDS, 3)).title()
        return replace(work, id=work_id, title=title, owner=f"Label {names.randrange(2000)}")

    for number in itertools.count():
        at -= timedelta(seconds=30)
        sources = {int(100_000 ** chance.random()) for _ in range(chance.choice([1, 1, 2, 3]))}
        for source_number in sorted(sources):
            model = chance.choice(real)
            upload, source = named(model.upload, f"upload-{number}"), named(model.source, f"source-{source_number}")
            status, decision = chance.choice([("open", None), ("confirmed", "confirmed"), ("dismissed", "licensed")])
            yield Alert(
                id=alert_id(upload.id, source.id),
                revision=1,
                status=status,
                decision=decision,
                upload=upload,
                source=source,
                earliest=source_number == min(sources),
                match=replace(model.match, score=model.match.score * chance.uniform(0.1, 1)),
                opened_at=at,
                updated_at=at,
                history=(HistoryEntry(at, "opened"),),
            )


@click.command()
@click.option("--alerts", "count", default=100_000, show_default=True)
def main(count: int) -> None:
    with monitor_with_alerts(count) as monitor:
        click.echo(f"{count} alerts at {monitor.url}")
        threading.Event().wait()


if __name__ == "__main__":
    main()
