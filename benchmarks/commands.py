"""Times the commands that need no running monitor, from start to exit, on a small and a large input.

    python -m benchmarks.commands CATALOGUE

A small file has 300 notes and a large one 200,000. A small folder has 20 works, and the large one is CATALOGUE.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from tests import music

MELSTREAM = Path(sys.executable).with_name("melstream")
REPEATABLE = [
    "--help",
    "melody {size}.mid --json",
    "compare {size}-copy.mid {size}.mid",
    "compare {size}-copy.mid {size}.mid --html evidence.html",
    "scan --catalogue {size} {size}-copy.mid",
]
IN_TURN = [
    "import {size} --data {size}-data",
    "refit --data {size}-data",
    "rebuild --data {size}-data",
    "retry --list --data {size}-data",
    "tokens add tester --right review --data {size}-data",
    "backup {size}.zip --data {size}-data",
    "restore {size}.zip --data {size}-restored",
]


@click.command()
@click.argument("catalogue", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
def main(catalogue: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "large").symlink_to(catalogue)
        (folder / "small").mkdir()
        for seed in range(20):
            (folder / "small" / f"{seed}.mid").write_bytes(music.song(seed))
        for size, notes in ("small", 300), ("large", 200_000):
            (folder / f"{size}.mid").write_bytes(music.song(size, notes))
            (folder / f"{size}-copy.mid").write_bytes(music.song(size, notes, semitones=2))
        print("| Command | Small | Large |\n|---|---|---|")
        for command in REPEATABLE + IN_TURN:
            runs = 3 if command in REPEATABLE else 1
            seconds = [
                min(_seconds(command.format(size=size), folder) for _ in range(runs)) for size in ("small", "large")
            ]
            print(f"| `{command.format(size='X')}` | {seconds[0]:.2f} s | {seconds[1]:.2f} s |", flush=True)


def _seconds(command: str, folder: Path) -> float:
    started = time.perf_counter()
    subprocess.run([MELSTREAM, *command.split()], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
