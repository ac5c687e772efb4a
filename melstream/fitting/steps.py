"""The order of fitting. Each step reads what the steps before it wrote."""

import contextlib
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from melstream.errors import RefusedFile
from melstream.files import read_file
from melstream.fitting import evidence, lines, signatures
from melstream.fitting.labelled import Labelled, quality_table
from melstream.melody import Melody
from melstream.scan import Scanner
from melstream.weights import SHIPPED_FOLDER, weights_from

STEPS = ("lines", "signatures", "harmony", "weights", "curve")


def fit_all(folder: Path, output: Path, steps: Collection[str] = STEPS) -> Iterator[str]:
    """Fit to some of the folder's songs, and report on the others. Yields the report as it goes.

    `output` gets every file of `melstream/weights`. Those that no step fits are copies of the shipped ones.
    """
    fitted, held_out = Labelled.read(folder).split()
    output.mkdir(parents=True, exist_ok=True)
    if not output.samefile(SHIPPED_FOLDER):
        shutil.copytree(SHIPPED_FOLDER, output, ignore=shutil.ignore_patterns("__*"), dirs_exist_ok=True)
    if "lines" in steps:
        yield from lines.fit_lines(output, fitted.works)
    with weights_from(output):
        melodies = _read(held_out.works)
        works = {path.name: melodies[path] for path in fitted.works if path in melodies}
        sources = dict(fitted.cases())
        cases = [(melody, sources[path]) for path, melody in _read(sources).items()]
    if "signatures" in steps:
        rows = signatures.work_successions(works)
        yield signatures.fit_projection(output / "signature.npy", rows, cases)
        with weights_from(output):
            yield signatures.fit_centroids(output / "centroids.npz", works, rows)
    with weights_from(output):
        found = list(evidence.searches(works, cases)) if {"harmony", "weights", "curve"} & set(steps) else []
    if "harmony" in steps:
        with weights_from(output):
            yield evidence.fit_harmony(output / "harmony.json", [*found, *evidence.invented_searches(works, cases)])
    for step, fit in (("weights", evidence.fit_weights), ("curve", evidence.fit_curve)):
        if step in steps:
            with weights_from(output):
                yield fit(output / "evidence.json", found, len(works))
    with weights_from(output):
        yield "\nOn the songs that were held out:\n"
        yield from quality_table(Scanner(melodies), held_out)


def _read(paths: Collection[Path]) -> dict[Path, Melody]:
    """A file that is refused has nothing to teach."""
    melodies = {}
    for path in paths:
        with contextlib.suppress(RefusedFile):
            melodies[path] = read_file(path)
    return melodies
