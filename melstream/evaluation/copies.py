"""Scripted copies: the three kinds of Clustering-Det's experiment, and passages lifted into another song.

The paper gives the kinds and their shares but not how many notes change; those figures are ours.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from melstream.melody import Line, Melody

PAPER_KINDS = ("pitch", "rhythm", "notes")
LIFTED = "lifted"
LIFTED_NOTES = 32

Rows = NDArray[np.float64]
"""One row for each note: pitch, beats until the next note, beats that it sounds, and velocity."""

_PITCH, _GAP, _LENGTH, _VELOCITY = range(4)
_SEMITONES = (-3, -2, -1, 1, 2, 3)
_CHANGED_NOTES_SHARE = 0.15
_CHANGED_LENGTHS_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class Copy:
    kind: str
    source: int
    """The original's place in the list that was copied."""
    melody: Melody


def script_copies(originals: Sequence[Melody], strangers: Sequence[Melody], random: Generator) -> list[Copy]:
    """One copy of each original (half pitch, a quarter rhythm, a quarter notes), and a lift from every second.

    Passages are lifted into the strangers or, if there are none, into the next original played backwards.
    """
    copies = [
        Copy(kind, source, edit(melody, random))
        for (source, melody), (kind, edit) in zip(enumerate(originals), cycle(EDITS))
    ]
    hosts = strangers or [_with_rows(melody, _rows(melody)[::-1]) for melody in (*originals[1:], originals[0])][::2]
    for source, host in zip(range(0, len(originals), 2), cycle(hosts)):
        copies.append(Copy(LIFTED, source, lift_passage(originals[source], host, random)))
    return copies


def transpose(melody: Melody, random: Generator) -> Melody:
    """Every pitch moved by the same 1 to 3 semitones."""
    rows = _rows(melody)
    rows[:, _PITCH] += random.choice(_SEMITONES)
    return _with_rows(melody, rows)


def move_pitches(melody: Melody, random: Generator) -> Melody:
    """15% of the pitches moved by 1 to 3 semitones."""
    rows = _rows(melody)
    moved = _choose(rows, _CHANGED_NOTES_SHARE, random)
    rows[moved, _PITCH] += random.choice(_SEMITONES, len(moved))
    return _with_rows(melody, rows)


def change_rhythm(melody: Melody, random: Generator) -> Melody:
    """30% of the notes halved, lengthened, or followed by a rest."""
    rows = _rows(melody)
    changed = _choose(rows, _CHANGED_LENGTHS_SHARE, random)
    rows[changed, _GAP:_VELOCITY] *= random.choice([(0.5, 0.5), (1.5, 1.5), (2, 2), (2, 1)], len(changed))
    return _with_rows(melody, rows)


def add_and_drop_notes(melody: Melody, random: Generator) -> Melody:
    """15% of the notes dropped, or split to make room for a neighbouring pitch. The others keep their onsets."""
    rows = _rows(melody)
    dropped, split = np.array_split(1 + _choose(rows[1:], _CHANGED_NOTES_SHARE, random), 2)
    for note in np.sort(dropped)[::-1]:
        rows[note - 1, _GAP] += rows[note, _GAP]
    rows[split, _GAP:_VELOCITY] /= 2
    counts = np.ones(len(rows), np.int64)
    counts[dropped], counts[split] = 0, 2
    rows = rows.repeat(counts, axis=0)
    rows[counts.cumsum()[split] - 1, _PITCH] += random.choice((-2, -1, 1, 2), len(split))
    return _with_rows(melody, rows)


def lift_passage(source: Melody, host: Melody, random: Generator) -> Melody:
    """32 of the source's notes, moved to about the host's register, at a random place in the host."""
    source_rows, host_rows = _rows(source), _rows(host)
    first = random.integers(max(1, len(source_rows) - LIFTED_NOTES + 1))
    passage = source_rows[first : first + LIFTED_NOTES]
    passage[:, _PITCH] += round(host_rows[:, _PITCH].mean() - passage[:, _PITCH].mean()) + random.choice(_SEMITONES)
    return _with_rows(host, np.insert(host_rows, random.integers(len(host_rows) + 1), passage, axis=0))


def medley(one: Melody, other: Melody) -> Melody:
    """One whole song, then the other."""
    return _with_rows(one, np.vstack((_rows(one), _rows(other))))


EDITS: tuple[tuple[str, Callable[[Melody, Generator], Melody]], ...] = (
    ("pitch", transpose),
    ("pitch", move_pitches),
    ("rhythm", change_rhythm),
    ("notes", add_and_drop_notes),
)


def _choose(rows: Rows, share: float, random: Generator) -> NDArray[np.int64]:
    return random.choice(len(rows), round(share * len(rows)), replace=False)


def _rows(melody: Melody) -> Rows:
    line = melody.lines[0]
    gaps = np.append(np.diff(line.onsets_beats), max(1.0, line.durations_beats[-1]))
    return np.column_stack((line.pitches, gaps, line.durations_beats, line.velocities))


def _with_rows(melody: Melody, rows: Rows) -> Melody:
    pitches, gaps, lengths, velocities = rows.T
    line: Line = replace(
        melody.lines[0],
        pitches=pitches.clip(0, 127).astype(np.uint8),
        onsets_beats=melody.lines[0].onsets_beats[0] + np.append(0.0, gaps[:-1].cumsum()),
        durations_beats=lengths.astype(np.float32),
        velocities=velocities.astype(np.uint8),
    )
    return Melody((line,), melody.timeline)
