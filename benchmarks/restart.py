"""Times `import`, `refit`, and the start of `serve` with and without a snapshot.

    python -m benchmarks.restart FOLDER --times 10

The folder is imported that many times under different ids. The record is in SQLite.
"""

import resource
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import psutil

from melstream.folders import find_midi_files
from streams.record.engines import FILE_NAME
from tests.harness.monitors import Monitor, melstream


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def timed_commands(what: str, works: int) -> Iterator[None]:
    started, cpu_before = time.monotonic(), children_cpu_seconds()
    yield
    seconds, cpu_seconds = time.monotonic() - started, children_cpu_seconds() - cpu_before
    click.echo(f"{what}: {seconds:.1f} s, {cpu_seconds:.1f} s of CPU, {works / seconds:,.0f} works a second")


def time_start(what: str, monitor: Monitor) -> None:
    started = time.monotonic()
    monitor.start()
    seconds, process = time.monotonic() - started, psutil.Process(monitor.pid)
    cpu_seconds, megabytes = sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6
    click.echo(f"{what}: ready in {seconds:.1f} s, {cpu_seconds:.1f} s of CPU, {megabytes:,.0f} MB")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--times", default=1, help="How many times to import the folder.")
def main(folder: Path, times: int) -> None:
    works = len(find_midi_files(folder)) * times
    with tempfile.TemporaryDirectory() as scratch:
        empty, monitor = Monitor(Path(scratch, "empty")), Monitor(scratch)
        store = ("--data", monitor.data)
        try:
            # The first start may have to compile.
            empty.start().stop()
            time_start("serve, empty, with its private Redis", empty)
            empty.stop()

            with timed_commands(f"import of {works:,} works", works):
                for number in range(times):
                    melstream("import", folder, "--prefix", f"{number}/", "--allow-duplicates", *store)
            click.echo(f"The record holds {(monitor.data / FILE_NAME).stat().st_size / works:,.0f} bytes a work")
            with timed_commands("refit, with its load from the record", works):
                melstream("refit", *store)

            shutil.rmtree(monitor.data / "snapshots")
            time_start("serve, with no snapshot", monitor)
            monitor.kill()
            time_start("serve after kill -9, from its snapshot", monitor)
        finally:
            empty.close()
            monitor.close()


if __name__ == "__main__":
    main()
