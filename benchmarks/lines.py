"""Measures how well and how fast melody lines are found.

python -m benchmarks.lines accuracy POP909_FOLDER
python -m benchmarks.lines speed FOLDER...
python -m benchmarks.lines extremes
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from melstream.fitting.lines import MELODY, song_parts
from melstream.folders import find_midi_files
from melstream.formats import read_score
from melstream.melody import Melody, read_melody
from melstream.melody.chords import group_chords
from melstream.midi import MAX_NOTES
from melstream.tunes import Note, Track, write_midi
from tests.midi.extremes import EXTREMES

WINDOW_NOTES = 5
TIMED_FILES = 500

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def share_found(tune: NDArray, line: NDArray) -> float:
    """The share of the tune's windows whose intervals occur in the line."""
    wanted, offered = (np.diff(pitches.astype(np.int8)).tobytes() for pitches in (tune, line))
    starts = range(len(tune) - WINDOW_NOTES + 1)
    return sum(wanted[start : start + WINDOW_NOTES - 1] in offered for start in starts) / len(starts)


def cpu_seconds(work: Callable[[], object]) -> float:
    """The best of three runs, so that compiling does not count."""
    timings = []
    for _ in range(3):
        started = time.process_time()
        work()
        timings.append(time.process_time() - started)
    return min(timings)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("pop909", type=_FOLDER)
def accuracy(pop909: Path) -> None:
    """Compare the lines with each song's melody track: as published, and with its tracks merged into one."""
    rows: dict[str, list[tuple[float, ...]]] = {"three tracks": [], "merged": [], "merged, skyline": []}
    for path in find_midi_files(pop909):
        if not (parts := song_parts(read_score(path.read_bytes()))):
            continue
        tune = group_chords(parts[MELODY]).skyline["pitch"]
        fields = np.concatenate(parts)[["pitch", "start", "end", "velocity"]].tolist()
        merged = write_midi(
            [Track([Note(pitch, start, end - start, velocity) for pitch, start, end, velocity in fields])]
        )
        found = [[line.pitches for line in read_melody(data).lines] for data in (path.read_bytes(), merged)]
        found.append([group_chords(read_score(merged).notes).skyline["pitch"]])
        for results, lines in zip(rows.values(), found, strict=True):
            shares = [share_found(tune, line) for line in lines]
            results.append((shares[0], max(shares), shares[0] == max(shares), len(lines)))
    click.echo(f"{'':18}{'in lead':>12}{'in best':>12}{'lead is best':>14}{'lines':>8}")
    for name, results in rows.items():
        click.echo("{:18}{:12.3f}{:12.3f}{:14.3f}{:8.2f}".format(name, *np.mean(results, axis=0)))


@main.command()
@click.argument("folders", nargs=-1, type=_FOLDER)
def speed(folders: tuple[Path, ...]) -> None:
    """Median microseconds of processor time to read, store and restore a file."""
    for folder in folders:
        rows = []
        for path in find_midi_files(folder)[:TIMED_FILES]:
            data = path.read_bytes()
            melody = read_melody(data)
            steps = partial(read_melody, data), melody.to_bytes, partial(Melody.from_bytes, melody.to_bytes())
            rows.append([len(read_score(data).notes), *(cpu_seconds(step) * 1e6 for step in steps)])
        click.echo(
            "{}: {:.0f} notes, read {:.0f}, store {:.1f}, restore {:.1f}".format(folder, *np.median(rows, axis=0))
        )


@main.command()
def extremes() -> None:
    """Milliseconds for awkward files of two sizes. Linear work takes ten times as long for the larger."""
    for name, make in EXTREMES.items():
        small, large = (cpu_seconds(partial(read_melody, make(count))) for count in (MAX_NOTES // 10, MAX_NOTES))
        click.echo(f"{name:40}{small * 1e3:8.1f}{large * 1e3:8.1f}")


if __name__ == "__main__":
    main()
