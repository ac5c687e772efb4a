"""Runs a monitor that holds any number of alerts, until interrupted.

    python -m benchmarks.alert_store --alerts 100000 [--postgres]

The newest alerts come from real uploads of invented tunes. The rest are written straight to the record, with the
matches of those under other names, so they fill the queue but have no music behind them.
"""

import asyncio
import itertools
import random
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path

import click
from msgspec.structs import replace

from streams.actions.ledger import open_ledger
from streams.client import Client
from streams.contract.records import Alert, HistoryEntry, WorkInfo, alert_id, now
from streams.record import engines
from streams.record.database import Database
from streams.rules.changes import Revision
from tests import music
from tests.harness.monitors import Monitor
from tests.harness.servers import Postgres

REAL_TUNES = 20
BATCH = 500
WORDS = ("amber", "blue", "city", "dawn", "echo", "field", "ghost", "harbour", "lantern", "north", "ocean", "river")
ON_POSTGRES = click.option("--postgres", is_flag=True, help="Keep the record in PostgreSQL, and not in SQLite.")


@contextmanager
def monitor_with_alerts(count: int, postgres: bool = False) -> Iterator[Monitor]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres(folder / "postgres")).create_database() if postgres else None
        monitor = stack.enter_context(Monitor(folder, *(["--database", url] if url else [])))
        with closing(Database(engines.open_backend(url, monitor.data))) as database:
            _fill(database, asyncio.run(_real_alerts(monitor.url)), count)
        yield monitor


async def _real_alerts(url: str) -> list[Alert]:
    async with Client(url) as client:
        for seed in range(REAL_TUNES):
            for name, semitones in (("original", 0), ("copy", 3)):
                data = music.song(seed, length=300, semitones=semitones)
                await client.publish(f"{name}-{seed}", data, title=f"{name.title()} {seed}", wait_seconds=120)
        return [*(await client.alerts()).alerts]


def _fill(database: Database, real: list[Alert], count: int) -> None:
    invented = _invent(real)
    for written in range(len(real), count, BATCH):
        with database.writing() as tx, open_ledger(tx, ()) as ledger:
            for alert in itertools.islice(invented, min(BATCH, count - written)):
                ledger.revise_alert(Revision(alert, "opened"))
    if database.backend.engine.dialect.name == "postgresql":
        # The server would have done this by itself, had the alerts come one by one.
        with database.connected() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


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
                revision=0,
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
@ON_POSTGRES
def main(postgres: bool, count: int) -> None:
    with monitor_with_alerts(count, postgres) as monitor:
        click.echo(f"{count} alerts at {monitor.url}")
        threading.Event().wait()


if __name__ == "__main__":
    main()
