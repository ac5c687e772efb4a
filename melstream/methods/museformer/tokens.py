"""A melody as tokens: each bar opens with BAR, and each note is its position in the bar, its pitch and its length.

A grid is what `hook.notes_on_grid` returns: rows of bar, pitch, position and length, with one column per note.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.methods.hook import STEPS_PER_BEAT
from melstream.tunes import Note

Grid = NDArray[np.int64]
Tokens = NDArray[np.int64]

BAR = 0
POSITIONS = range(1, 33)
PITCHES = range(33, 161)
LENGTHS = range(161, 193)
VOCABULARY = LENGTHS.stop

CONTEXT_BARS = 48
CONTEXT_TOKENS = 1_536


def encode(grid: Grid, first_bar: int = 0, bars: int = CONTEXT_BARS) -> Tokens:
    """The tokens of some bars, cut off at `CONTEXT_TOKENS`. Of notes that share a position, the first is kept."""
    note_bars, pitches, positions, lengths = grid[:, (grid[0] >= first_bar) & (grid[0] < first_bar + bars)]
    note_bars, positions = note_bars - first_bar, np.minimum(positions, len(POSITIONS) - 1)
    kept = np.diff(note_bars * len(POSITIONS) + positions, prepend=-1) > 0
    columns = (POSITIONS.start + positions, PITCHES.start + pitches, LENGTHS.start - 1 + lengths.clip(1, len(LENGTHS)))
    notes = np.column_stack(columns)[kept].ravel()
    bar_places = 3 * note_bars[kept].searchsorted(np.arange(note_bars.max(initial=0) + 1))
    return np.insert(notes, bar_places, BAR)[:CONTEXT_TOKENS]


def decode(tokens: Tokens) -> Grid:
    """The grid of the complete notes among the tokens."""
    ends = np.flatnonzero(tokens >= LENGTHS.start)
    pitches, positions = tokens[ends - 1] - PITCHES.start, tokens[ends - 2] - POSITIONS.start
    return np.array([bars_of(tokens)[ends], pitches, positions, tokens[ends] - LENGTHS.start + 1])


def windows(grid: Grid) -> list[Tokens]:
    """A whole melody as stretches that each fit the model's context."""
    stretches = []
    while grid.shape[1]:
        stretches.append(encode(grid, int(grid[0, 0])))
        bars_taken = (stretches[-1] == BAR).sum()
        grid = grid[:, grid[0] >= grid[0, 0] + bars_taken]
    return stretches


def opening(grid: Grid, bars: int) -> Grid:
    """The first bars, counted from the first that has a note and renumbered from 0."""
    shifted = grid.copy()
    shifted[0] -= grid[0, :1]
    return shifted[:, shifted[0] < bars]


def to_notes(grid: Grid, beats_per_bar: int = 4) -> list[Note]:
    """Notes that `tunes.write_midi` can write. Each ends by the time the next begins."""
    bars, pitches, positions, lengths = grid
    onsets = bars * beats_per_bar + positions / STEPS_PER_BEAT
    durations = np.minimum(lengths / STEPS_PER_BEAT, np.diff(onsets, append=np.inf))
    return [Note(*note) for note in zip(pitches.tolist(), onsets.tolist(), durations.tolist(), strict=True)]


def bars_of(tokens: Tokens) -> NDArray[np.int64]:
    """The bar of each token, from 0, along the last axis."""
    return (tokens == BAR).cumsum(axis=-1) - 1


def positions_of(tokens: Tokens) -> Tokens:
    """The latest BAR or position token at or before each token, along the last axis."""
    places = np.where(tokens < POSITIONS.stop, np.arange(tokens.shape[-1]), 0)
    return np.take_along_axis(tokens, np.maximum.accumulate(places, axis=-1), axis=-1)


def allowed_next(tokens: Tokens, beats_per_bar: int) -> NDArray[np.bool_]:
    """For each row of tokens, which tokens may follow it: positions must rise and stay inside the bar."""
    last, position, choices = tokens[:, -1:], positions_of(tokens)[:, -1:], np.arange(VOCABULARY)
    last_position = min(beats_per_bar * STEPS_PER_BEAT, len(POSITIONS))
    openers = (choices == BAR) | ((choices > position) & (choices <= last_position))
    after_position, after_pitch = _within(last, POSITIONS), _within(last, PITCHES)
    return np.where(
        after_position, _within(choices, PITCHES), np.where(after_pitch, _within(choices, LENGTHS), openers)
    )


def is_pitch(tokens: Tokens) -> NDArray[np.bool_]:
    return _within(tokens, PITCHES)


def _within(tokens: Tokens, kind: range) -> NDArray[np.bool_]:
    return (tokens >= kind.start) & (tokens < kind.stop)
