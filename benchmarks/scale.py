"""Grows a labelled catalogue with synthetic works, and measures the search at each size.

    python -m benchmarks.scale SET --sizes 170000,1000000

SET is laid out as for `benchmarks.quality`. The real works are spread evenly among the synthetic ones, so that they
gain nothing by coming first.
"""

import gc
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click
import psutil

from benchmarks.synthetic import Composer
from melstream.files import read_file, read_folder
from melstream.fitting.labelled import Labelled
from melstream.melody import Melody
from melstream.search import Catalogue, Model

Result = TypeVar("Result")
KINDS = ("whole", "lift32", "lift16", "disguised", "innocent")


@click.command()
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--sizes", default="100,1000,170000,1000000", help="Numbers of works, beside the catalogue's own.")
def main(root: Path, sizes: str) -> None:
    real = read_folder(root / "catalogue", print)
    truth = Labelled.read(root).queries
    composer = Composer.from_melodies(list(real.values()))
    for size in sorted({len(real), *map(int, sizes.split(","))}):
        chosen = dict(list(real.items())[:size])
        numbers = {path.name: index * size // len(chosen) for index, path in enumerate(chosen)}
        placed = dict(zip(numbers.values(), chosen.values(), strict=True))
        catalogue = _build(size, placed, composer)
        for kind in KINDS if size >= len(real) else ["innocent"]:
            cases = {query: {numbers[name] for name in sources} for query, sources in truth[kind].items()}
            print(f"  {kind:10} {_search(catalogue, cases)}", flush=True)


def _build(size: int, placed: dict[int, Melody], composer: Composer) -> Catalogue:
    invented, catalogue = composer.works(size), Catalogue(Model.initial())
    notes, add_seconds = 0, 0.0
    for number in range(size):
        melody = placed[number] if number in placed else next(invented)
        notes += len(melody.lines[0])
        add_seconds += _timed(catalogue.add, number, melody)[1]
    catalogue, refit_seconds = _timed(lambda old: old.with_model(old.refit()), catalogue)
    with tempfile.TemporaryDirectory() as folder:
        catalogue.save(snapshot := Path(folder))
        before_bytes = _resident_bytes()
        loaded, load_seconds = _timed(Catalogue.load, snapshot)
        held_bytes = _resident_bytes() - before_bytes
    print(
        f"{size:,} works, {notes:,} lead-line notes: K = {catalogue.model.elbow.chosen_k}, "
        f"{held_bytes / notes:.1f} bytes a note, {size / add_seconds:,.0f} adds a second, "
        f"refit {refit_seconds:.1f} s, snapshot load {load_seconds:.1f} s"
    )
    return loaded


def _resident_bytes() -> int:
    gc.collect()
    return psutil.Process().memory_info().rss


def _search(catalogue: Catalogue, cases: dict[Path, set[int]]) -> str:
    """Reading the file is timed with the search. One query is run first, to load the compiled code."""
    catalogue.search(read_file(next(iter(cases))))
    found, seconds = zip(*(_timed(lambda path: catalogue.search(read_file(path)), path) for path in cases), strict=True)
    flagged = [{hit.number for hit in hits if hit.flagged} for hits in found]
    caught, wrong = (
        statistics.mean(map(bool, itertools.starmap(compare, zip(flagged, cases.values(), strict=True))))
        for compare in (set.intersection, set.difference)
    )
    return f"caught {caught:.3f}  wrong {wrong:.3f}  {1000 * statistics.median(seconds):.2f} ms"


def _timed(function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


if __name__ == "__main__":
    main()
