"""Fits the two networks that find lines, to works that have a part named "melody" and to works that are a lone tune.

`notes` tells the tune's notes from the accompaniment's within one part; `shapes` tells a tune from a figure.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

from melstream.errors import RefusedFile
from melstream.files import read_data
from melstream.fitting import textures
from melstream.fitting.networks import fit_network
from melstream.fitting.textures import Random, excerpt, on_one_channel, perform, pick
from melstream.formats import read_score
from melstream.melody.chords import group_chords
from melstream.melody.cues import describe_notes
from melstream.melody.network import shipped_network
from melstream.melody.shape import describe_shape
from melstream.melody.tracing import trace_voice
from melstream.melody.voices import MOST_LAYERED_SHARE, side_lines
from melstream.midi import Score
from melstream.midi.records import Records
from melstream.weights import weights_from

# A song is its melody, any parts that may be tunes too, and its busiest other part, as in POP909.
MELODY, BRIDGE, PIANO = range(3)
ARRANGEMENTS_PER_TUNE, MOST_ARRANGEMENTS = 30, 9000
NOTES_PER_EXAMPLE = 250
SHAPES_PER_TUNE, MOST_SHAPES = 40, 12_000

Example = tuple[NDArray[np.float32], NDArray[np.bool_]]


def song_parts(score: Score) -> list[Records] | None:
    """A work's MELODY, BRIDGE and PIANO, if it has a part named "melody" and one or two others."""
    parts = [part for part in score.parts if not part.drums]
    parts.sort(key=lambda part: (part.name.casefold() != "melody", len(part.notes)))
    if not 2 <= len(parts) <= 3 or parts[0].name.casefold() != "melody":
        return None
    song = [parts[0].notes, parts[1].notes[: None if len(parts) == 3 else 0], parts[-1].notes]
    for role, notes in enumerate(song):
        notes["part"] = role
    return song


def layered_parts(rng: Random, songs: list[list[Records]], tunes: list[Records]) -> Iterator[Records]:
    """Parts that hold a tune and its accompaniment, whose notes still say which `part` they came from."""
    for song in songs:
        for even_touch in (False, False, True):
            notes = np.concatenate(song if rng.random() < 0.5 else [song[MELODY], song[PIANO]])
            if even_touch:
                notes["velocity"] = 90
            yield on_one_channel(notes)
    for _ in range(min(ARRANGEMENTS_PER_TUNE * len(tunes), MOST_ARRANGEMENTS)):
        tune = excerpt(rng, pick(rng, tunes))
        tune["velocity"], tune["part"] = 90, MELODY
        if rng.random() < 0.6:
            gaps = np.diff(tune["start"])
            tune["end"][:-1] = np.where(gaps < 3, tune["start"][1:], tune["end"][:-1])
        if rng.random() < 0.04:
            tune["end"] = tune["start"] + np.median(np.diff(tune["start"])) * rng.uniform(2, 6)  # left to ring
            yield on_one_channel(perform(rng, tune))
            continue
        backing = textures.accompaniment(rng, tune)
        backing["part"] = PIANO
        yield on_one_channel(perform(rng, textures.articulate(rng, np.concatenate([tune, backing]))))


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
        return textures.exercise(rng)
    if kind < 0.55:
        tune = excerpt(rng, pick(rng, tunes))
        texture = pick(rng, [textures.block_chords, textures.broken_chords, textures.bass_line])
        layers = [texture(rng, tune, 52), textures.bass_line(rng, tune, 40)]
        part = on_one_channel(perform(rng, np.concatenate(layers[: rng.integers(1, 3)])))
    else:
        part = pick(rng, songs)[PIANO]
    return traced(part) if rng.random() < 0.25 else pick(rng, side_lines(part, shipped_network("notes")))[1]


def traced(part: Records) -> Records:
    return part[trace_voice(group_chords(part), shipped_network("notes"))]


def shape_examples(rng: Random, songs: list[list[Records]], tunes: list[Records]) -> Iterator[Example]:
    for _ in range(min(SHAPES_PER_TUNE * len(tunes), MOST_SHAPES)):
        tune = traced(on_one_channel(np.concatenate(pick(rng, songs)))) if rng.random() < 0.1 else pick(rng, tunes)
        if rng.random() < 0.15:
            tune = textures.as_hymn(tune)
        for is_tune, voice in ((True, tune), (False, figure(rng, songs, tunes))):
            if len(voice) >= 8:
                played = perform(rng, excerpt(rng, voice) if rng.random() < 0.7 else voice)
                yield describe_shape(np.sort(played, order="start")).features, np.array([is_tune])


def fit_lines(output: Path, works: list[Path]) -> Iterator[str]:
    songs, tunes = [], []
    for path in works:
        with contextlib.suppress(RefusedFile):
            score = read_score(read_data(path))
            if song := song_parts(score):
                songs.append(song)
                tunes += [group_chords(song[MELODY]).skyline] * 3
            elif len(score.part_bounds) == 2 and (chords := group_chords(score.notes)).layered_share == 0:
                tunes.append(chords.skyline)
    tunes = [tune for tune in tunes if len(tune) >= 16]
    if not songs or not tunes:
        yield 'notes.json, shapes.json: kept, because no work has a part named "melody" with one or two others'
        return
    notes = MLPClassifier(
        (24,), alpha=0.003, batch_size=1024, learning_rate_init=0.004, max_iter=50, tol=0, random_state=0
    )
    yield _fit(output / "notes.json", note_examples(np.random.default_rng(0), songs, tunes), notes)
    # A heavy penalty, because the tunes of the world are more varied than these.
    shapes = MLPClassifier((8,), alpha=30, solver="lbfgs", max_iter=400, random_state=0)
    with weights_from(output):
        yield _fit(output / "shapes.json", shape_examples(np.random.default_rng(1), songs, tunes), shapes)


def _fit(path: Path, examples: Iterator[Example], model: MLPClassifier) -> str:
    columns, labels = zip(*examples, strict=True)
    return fit_network(path, np.hstack(columns).T, np.concatenate(labels), model)
