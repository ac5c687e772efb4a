"""Rebuilds the weights in melstream/melody/weights from POP909 and a folder of folk tunes.

    python -m benchmarks.fit_lines POP909_FOLDER TUNES_FOLDER

`notes` tells the tune's notes from the accompaniment's within one part; `shapes` tells a tune from a figure.
"""

import json
import warnings
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks import arrangements
from benchmarks.arrangements import Random, excerpt, on_one_channel, perform, pick
from melstream.folders import find_midi_files
from melstream.formats import read_score
from melstream.melody.chords import group_chords
from melstream.melody.cues import describe_notes
from melstream.melody.network import WEIGHTS_FOLDER, shipped_network
from melstream.melody.shape import describe_shape
from melstream.melody.tracing import trace_voice
from melstream.melody.voices import MOST_LAYERED_SHARE, side_lines
from melstream.midi.records import Records

# The parts of a POP909 song, in the order of its tracks.
MELODY, BRIDGE, PIANO = range(3)
ARRANGEMENTS = 9000
NOTES_PER_EXAMPLE = 250
SHAPES = 12_000

Example = tuple[NDArray[np.float32], NDArray[np.bool_]]


def read_parts(path: Path) -> list[Records]:
    score = read_score(path.read_bytes())
    return [score.notes[first:last] for first, last in pairwise(score.part_bounds)]


def layered_parts(rng: Random, songs: list[list[Records]], tunes: list[Records]) -> Iterator[Records]:
    """Parts that hold a tune and its accompaniment, whose notes still say which `part` they came from."""
    for song in songs:
        for even_touch in (False, False, True):
            notes = np.concatenate(song if rng.random() < 0.5 else [song[MELODY], song[PIANO]])
            if even_touch:
                notes["velocity"] = 90
            yield on_one_channel(notes)
    for _ in range(ARRANGEMENTS):
        tune = excerpt(rng, pick(rng, tunes))
        tune["velocity"], tune["part"] = 90, MELODY
        if rng.random() < 0.6:
            gaps = np.diff(tune["start"])
            tune["end"][:-1] = np.where(gaps < 3, tune["start"][1:], tune["end"][:-1])
        if rng.random() < 0.04:
            tune["end"] = tune["start"] + np.median(np.diff(tune["start"])) * rng.uniform(2, 6)  # left to ring
            yield on_one_channel(perform(rng, tune))
            continue
        backing = arrangements.accompaniment(rng, tune)
        backing["part"] = PIANO
        yield on_one_channel(perform(rng, arrangements.articulate(rng, np.concatenate([tune, backing]))))


def note_examples(rng: Random, songs: list[list[Records]], tunes: list[Records]) -> Iterator[Example]:
    for notes in layered_parts(rng, songs, tunes):
        chords = group_chords(notes)
        if chords.layered_share >= MOST_LAYERED_SHARE:
            sample = rng.permutation(np.flatnonzero(notes["part"] != BRIDGE))[:NOTES_PER_EXAMPLE]
            yield describe_notes(chords)[:, sample], notes["part"][sample] == MELODY


def figure(rng: Random, songs: list[list[Records]], tunes: list[Records]) -> Records:
    """A voice that is no tune: one from a real accompaniment, or a stock figure."""
    kind = rng.random()
    if kind < 0.2:
        return arrangements.exercise(rng)
    if kind < 0.55:
        tune = excerpt(rng, pick(rng, tunes))
        texture = pick(rng, [arrangements.block_chords, arrangements.broken_chords, arrangements.bass_line])
        layers = [texture(rng, tune, 52), arrangements.bass_line(rng, tune, 40)]
        part = on_one_channel(perform(rng, np.concatenate(layers[: rng.integers(1, 3)])))
    else:
        part = pick(rng, songs)[PIANO]
    return traced(part) if rng.random() < 0.25 else pick(rng, side_lines(part))[1]


def traced(part: Records) -> Records:
    return part[trace_voice(group_chords(part), shipped_network("notes"))]


def shape_examples(rng: Random, songs: list[list[Records]], tunes: list[Records]) -> Iterator[Example]:
    for _ in range(SHAPES):
        tune = traced(on_one_channel(np.concatenate(pick(rng, songs)))) if rng.random() < 0.1 else pick(rng, tunes)
        if rng.random() < 0.15:
            tune = arrangements.as_hymn(tune)
        for is_tune, voice in ((True, tune), (False, figure(rng, songs, tunes))):
            if len(voice) >= 8:
                played = perform(rng, excerpt(rng, voice) if rng.random() < 0.7 else voice)
                yield describe_shape(np.sort(played, order="start")).features, np.array([is_tune])


def fit(name: str, examples: Iterator[Example], model: MLPClassifier) -> None:
    """Train a network on standardised features, and save it with the standardising folded into its weights."""
    columns, labels = zip(*examples, strict=True)
    features, truth = np.hstack(columns).T, np.concatenate(labels)
    mean, spread = features.mean(0, dtype=float), features.std(0, dtype=float)
    scaled = ((features - mean) / spread).astype(np.float32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(scaled, truth)
    weights = model.coefs_[0].T / spread
    rows = np.column_stack([weights, model.intercepts_[0] - weights @ mean, model.coefs_[1]])
    lines = ",\n".join(json.dumps(row) for row in rows.round(5).tolist())
    (WEIGHTS_FOLDER / f"{name}.json").write_text(f'{{"bias": {model.intercepts_[1][0]:.5f}, "units": [\n{lines}\n]}}\n')
    click.echo(f"{name}: {len(truth):,} examples, {model.score(scaled, truth):.3f} of them fitted")


@click.command(help=__doc__)
@click.argument("pop909", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("folk_tunes", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(pop909: Path, folk_tunes: Path) -> None:
    songs = [parts for parts in map(read_parts, find_midi_files(pop909)) if len(parts) == 3]
    folk = [group_chords(read_parts(path)[0]).skyline for path in find_midi_files(folk_tunes)]
    sung = [group_chords(song[MELODY]).skyline for song in songs]
    tunes = [tune for tune in sung * 3 + folk if len(tune) >= 16]
    notes = MLPClassifier(
        (24,), alpha=0.003, batch_size=1024, learning_rate_init=0.004, max_iter=50, tol=0, random_state=0
    )
    fit("notes", note_examples(np.random.default_rng(0), songs, tunes), notes)
    # A heavy penalty, because the tunes of the world are more varied than these.
    shapes = MLPClassifier((8,), alpha=30, solver="lbfgs", max_iter=400, random_state=0)
    fit("shapes", shape_examples(np.random.default_rng(1), songs, tunes), shapes)


if __name__ == "__main__":
    main()
