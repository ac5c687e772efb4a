"""Measures the search and a process's start among many synthetic works, beside the real ones alone.

    python -m benchmarks.scale SET FOLDER --works 250000

SET is laid out as for `benchmarks.quality`. Its works are spread evenly among the synthetic ones, so that they gain
nothing by coming first. The large catalogue is built in FOLDER, where a later run finds it. It takes 38 kB a work, and
twice that while it is built.
"""

import asyncio
import statistics
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import psutil

from benchmarks.synthetic import Composer
from melstream.files import read_file, read_folder
from melstream.fitting.labelled import Labelled
from melstream.matching.chance import alert_bits
from melstream.melody import Melody
from melstream.search import Catalogue, Model
from melstream.search.index import SEGMENT_NOTES
from streams.monitor.joining import joined
from streams.record.transaction import Transaction
from streams.replica.replica import MOST_LIVE_NOTES
from streams.replica.snapshots import Snapshots
from streams.replica.view import Basis, View
from streams.runtime.settings import Settings
from tests.harness.monitors import Monitor
from tests.harness.servers import Redis


class Outcome(NamedTuple):
    caught: bool
    wrong: bool
    source_bits: float
    threshold_bits: float
    milliseconds: float


@click.command(help=__doc__)
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--works", default=250_000, help="With the real ones.")
@click.option("--kinds", default="covers,strangers", help="Of the queries.")
@click.option("--every", default=1, help="Take one query in this many.")
def main(root: Path, folder: Path, works: int, kinds: str, every: int) -> None:
    real = {path.name: melody for path, melody in read_folder(root / "catalogue", print).items()}
    numbers = {name: place * works // len(real) for place, name in enumerate(real)}
    placed = dict(zip(numbers.values(), real.values(), strict=True))
    (data := folder / "data").mkdir(parents=True, exist_ok=True)
    if not (snapshots := Snapshots(data)).stamp():
        snapshots.folder.mkdir(exist_ok=True)
        asyncio.run(_install(_grown(placed, works, snapshots.folder), data))
    large, small = Catalogue.load(snapshots.folder), Catalogue(Model.initial())
    for number, melody in placed.items():
        small.add(number, melody)
    small = small.with_model(small.refit())
    sizes = [path.stat().st_size for path in snapshots.folder.glob("*.segment")]
    click.echo(f"{len(large):,} works in {len(sizes)} segments, {sum(sizes) / len(large):,.0f} bytes a work")
    for kind in kinds.split(","):
        cases = list(Labelled.read(root).queries[kind].items())[::every]
        _compare(kind, [small, large], [(path, {numbers[name] for name in sources}) for path, sources in cases])
    _fill_live_segment(large, list(real.values()))
    _time_processes(folder)


def _grown(placed: dict[int, Melody], works: int, folder: Path) -> Catalogue:
    """It grows with no member lists, which the refit would only replace."""
    invented, catalogue = Composer.from_melodies(list(placed.values())).works(works), Catalogue(Model.initial("none"))
    for number in range(works):
        catalogue.add(number, placed.get(number) or next(invented))
        if catalogue.unsaved_notes > 0.9 * SEGMENT_NOTES:
            catalogue.save(folder)
            catalogue = Catalogue.load(folder)
    started = time.process_time()
    model = replace(catalogue.refit(), routing="passage")
    fitted = time.process_time()
    catalogue = catalogue.with_model(model, folder)
    click.echo(f"Refit: {fitted - started:.0f} s of CPU, and {time.process_time() - fitted:.0f} s for its segments")
    return catalogue


async def _install(catalogue: Catalogue, data: Path) -> None:
    """As the snapshot of a record that has only its counters. A start reads no more of a record than those."""
    works = len(catalogue)

    def count(tx: Transaction) -> Basis:
        tx.state.last_number = works
        return Basis.of(tx.state)

    async with joined(Settings(data=data), may_be_new=True) as parts:
        await parts.centroids.switch(catalogue.model, 1, works, works)
        view = View(catalogue, 2, await parts.database.write(count), 0, works, *np.zeros((2, works + 1), np.int64))
    view.save(Snapshots(data).folder)


def _compare(kind: str, catalogues: Sequence[Catalogue], cases: Sequence[tuple[Path, set[int]]]) -> None:
    """They take turns, a hundred queries at a time, so that a busy machine slows both alike."""
    outcomes: list[list[Outcome]] = [[] for _ in catalogues]
    for first in range(0, len(cases), 100):
        for catalogue, own in zip(catalogues, outcomes, strict=True):
            own += (_search(catalogue, *case) for case in cases[first : first + 100])
    for catalogue, own in zip(catalogues, outcomes, strict=True):
        caught, wrong, _, thresholds_bits, milliseconds = zip(*own, strict=True)
        reached = (each.source_bits >= least.threshold_bits for each, least in zip(own, outcomes[0], strict=True))
        click.echo(
            f"{len(cases):,} {kind} among {len(catalogue):,}: "
            f"caught {np.mean(caught):.3f}, wrong {np.mean(wrong):.3f}, "
            f"threshold {statistics.median(thresholds_bits):.0f} bits, caught at the small catalogue's threshold "
            f"{np.mean(list(reached)):.3f}, median {statistics.median(milliseconds):.1f} ms of CPU"
        )


def _search(catalogue: Catalogue, path: Path, sources: set[int]) -> Outcome:
    """Reading the file is timed with the search."""
    started = time.process_time()
    hits = catalogue.search(read_file(path))
    milliseconds = 1000 * (time.process_time() - started)
    flagged = {hit.number for hit in hits if hit.flagged}
    source_bits = max((hit.score for hit in hits if hit.number in sources), default=-np.inf)
    threshold_bits = alert_bits(hits[0].rival_works) if hits else np.inf
    return Outcome(bool(flagged & sources), bool(flagged - sources), source_bits, threshold_bits, milliseconds)


def _fill_live_segment(catalogue: Catalogue, melodies: Sequence[Melody]) -> None:
    first, before_megabytes, started = len(catalogue), _own_megabytes(psutil.Process()), time.process_time()
    while catalogue.unsaved_notes < MOST_LIVE_NOTES:
        catalogue.add(len(catalogue), melodies[len(catalogue) % len(melodies)])
    added, seconds = len(catalogue) - first, time.process_time() - started
    megabytes = _own_megabytes(psutil.Process()) - before_megabytes
    click.echo(f"A full live segment: {added:,} works, {1000 * seconds / added:.2f} ms each, {megabytes:,.0f} MB")


def _time_processes(folder: Path) -> None:
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(folder))
        stack.enter_context(Monitor(folder, "--redis", redis.url))
        second = stack.enter_context(Monitor(folder, "--redis", redis.url))
        second.kill()
        started = time.monotonic()
        second.start()
        seconds, process = time.monotonic() - started, psutil.Process(second.pid)
        click.echo(
            f"A second `serve`, after kill -9: ready in {seconds:.1f} s, {sum(process.cpu_times()[:2]):.1f} s of CPU, "
            f"{_own_megabytes(process):,.0f} MB of its own"
        )


def _own_megabytes(process: psutil.Process) -> float:
    """Resident, and not mapped from a file."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


if __name__ == "__main__":
    main()
