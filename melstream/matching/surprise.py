"""How unexpected each note is, given other melodies, the line's own key, and what the line has already done."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.matching.commonplace import CONTEXTS, OPENING_CONTEXT, Commonplace
from melstream.matching.figures import figure_notes
from melstream.matching.lines import NO_CHANGE, SYMBOL_COUNT, FlatLines, Symbols
from melstream.matching.repeats import repeat_lengths

LEVELS_PER_BIT = 4
SURPRISE_LEVELS = 8 * LEVELS_PER_BIT + 1

_MOST_RHYTHM_LEVEL = 6 * LEVELS_PER_BIT
_HABIT_INERTIA = np.array([20.0, 8.0, 4.0, 2.0])
"""For contexts of 1 to 4 symbols: after how many sightings a line's own habit weighs as much as the general rule."""
_FIGURE_NOVELTY = 0.3
_NOVELTY_BY_RUN = np.maximum(0.7 ** np.maximum(np.arange(256) - 4, 0), 0.01).astype(np.float32)


class Levels(NamedTuple):
    """Each note's surprise in quarters of a bit."""

    pitch: NDArray[np.uint8]
    rhythm: NDArray[np.uint8]


class Surprise(NamedTuple):
    levels: Levels
    novelty: NDArray[np.float32]
    """1 for a new note of a tune; less in a figure, and near 0 deep in a repeat."""


def surprise_of(lines: FlatLines, symbols: Symbols, commonplace: Commonplace) -> Surprise:
    novelty = _NOVELTY_BY_RUN[repeat_lengths(symbols.intervals, lines.line_starts)]
    novelty[figure_notes(lines.pitches, lines.line_starts)] *= _FIGURE_NOVELTY
    return Surprise(levels_of(lines, symbols, commonplace), novelty)


def levels_of(lines: FlatLines, symbols: Symbols, commonplace: Commonplace) -> Levels:
    intervals, ratios = commonplace.probabilities
    return Levels(
        _levels(_chances(symbols.intervals, lines.pitches, lines.line_starts, intervals, True), SURPRISE_LEVELS - 1),
        _levels(_chances(symbols.ratios, lines.pitches, lines.line_starts, ratios, False), _MOST_RHYTHM_LEVEL),
    )


@kernel
def _levels(chances: NDArray[np.float64], most: int) -> NDArray[np.uint8]:
    levels = np.empty(len(chances), np.uint8)
    for note in range(len(chances)):
        levels[note] = int(min(max(0.5 - LEVELS_PER_BIT * np.log2(chances[note]), 0.0), most))
    return levels


@kernel
def _chances(
    symbols: NDArray[np.uint8],
    pitches: NDArray[np.uint8],
    line_starts: NDArray[np.int64],
    table: NDArray[np.float32],
    keyed: bool,
) -> NDArray[np.float64]:
    chances = np.full(len(symbols), 0.25)
    for line in range(len(line_starts) - 1):
        start, stop = line_starts[line], line_starts[line + 1]
        key = np.full(12, 0.02 * (stop - start))
        for note in range(start, stop):
            key[pitches[note] % 12] += 1
        in_key = np.empty(12 + SYMBOL_COUNT)
        for degree in range(len(in_key)):
            in_key[degree] = np.sqrt(key[degree % 12])
        context = OPENING_CONTEXT
        for note in range(start + 1, stop):
            symbol = symbols[note]
            chances[note] = table[context, symbol]
            if keyed:
                lowest, total = (pitches[note - 1] - NO_CHANGE) % 12, 0.0
                for other in range(SYMBOL_COUNT):
                    total += table[context, other] * in_key[lowest + other]
                # A note is no witness to its own key.
                chances[note] *= np.sqrt(key[pitches[note] % 12] - 1) / total
            context = (context * SYMBOL_COUNT + symbol) % CONTEXTS
        _raise_by_habit(symbols[start:stop], chances[start:stop])
    return chances


@kernel
def _raise_by_habit(symbols: NDArray[np.uint8], chances: NDArray[np.float64]) -> None:
    """Habit only ever makes a note likelier: breaking a pattern is itself too common to count as evidence."""
    slots = 1024
    while slots < min(64 * len(symbols), 1 << 22):
        slots *= 2
    sightings = np.zeros(slots, np.uint16)
    for note in range(2, len(symbols)):
        context, chance = 1, chances[note]
        for back in range(1, min(len(_HABIT_INERTIA), note - 1) + 1):
            context = context * 32 + symbols[note - back]
            seen = (context * 0x2545F4914F6CDD1D >> 32) & (slots - 1)
            followed = (seen + 1 + symbols[note]) & (slots - 1)
            inertia = _HABIT_INERTIA[back - 1]
            chance = (min(sightings[followed], sightings[seen]) + inertia * chance) / (sightings[seen] + inertia)
            if sightings[seen] < 30_000:
                sightings[seen] += 1
                sightings[followed] += 1
        chances[note] = max(chances[note], chance)
