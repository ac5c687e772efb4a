"""Runs a monitor that holds any number of alerts, until interrupted.

    python -m benchmarks.alert_store --alerts 100000 [--postgres]

The newest alerts come from real uploads of invented tunes. The rest are written straight to the record, with their
works and decisions, but with no music behind them.
"""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import click

from benchmarks.invented_alerts import fill
from streams.record import engines
from streams.record.database import Database
from tests import music
from tests.harness.monitors import Monitor
from tests.harness.servers import Postgres

REAL_TUNES = 20
ON_POSTGRES = click.option("--postgres", is_flag=True, help="Keep the record in PostgreSQL, and not in SQLite.")


@contextmanager
def monitor_with_alerts(count: int, postgres: bool = False) -> Iterator[Monitor]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres(folder / "postgres")).create_database() if postgres else None
        monitor = stack.enter_context(Monitor(folder, "--refit-seconds", "1e9", *(["--database", url] if url else [])))
        for seed in range(REAL_TUNES):
            for name, semitones in (("original", 0), ("copy", 3)):
                monitor.put(f"{name}-{seed}", music.song(seed, 300, semitones), title=f"{name} {seed}", wait=120)
        with closing(Database(engines.open_backend(url, monitor.data))) as database:
            fill(database, count - REAL_TUNES)
            if postgres:
                # The server would have done this by itself, had the alerts come one by one.
                with database.connected() as connection:
                    connection.exec_driver_sql("VACUUM ANALYZE")
        yield monitor


@click.command()
@click.option("--alerts", "count", default=100_000, show_default=True)
@ON_POSTGRES
def main(postgres: bool, count: int) -> None:
    with monitor_with_alerts(count, postgres) as monitor:
        click.echo(f"{count} alerts at {monitor.url}")
        threading.Event().wait()


if __name__ == "__main__":
    main()
