"""How unexpected each note is, given other melodies, the line's own key, and what the line has already done."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel, unsigned, wide
from melstream.matching.figures import figure_notes
from melstream.matching.habits import raise_by_sequence, raise_by_stock
from melstream.matching.lines import SAME_GAP_STEPS, SYMBOL_COUNT, FlatLines, Symbols
from melstream.matching.ngrams import CONTEXTS, OPENING_CONTEXT, NgramModel
from melstream.matching.repeats import repeat_lengths
from melstream.vectors import FLOAT_LANES, load, total

LEVELS_PER_BIT = 4
SURPRISE_LEVELS = 8 * LEVELS_PER_BIT + 1

_MOST_RHYTHM_LEVEL = 6 * LEVELS_PER_BIT
_FIRST_NOTE_CHANCE = 0.25
_FRACTION_BITS, _EXPONENT_OF_A_HALF = 52, 1022  # of a float64
_FIGURE_NOVELTY = 0.15
_NOVELTY_BY_RUN = np.maximum(0.7 ** np.maximum(np.arange(256) - 4, 0), 0.01).astype(np.float32)


class Levels(NamedTuple):
    """Each note's surprise in quarters of a bit."""

    pitch: NDArray[np.uint8]
    rhythm: NDArray[np.uint8]


class Surprise(NamedTuple):
    levels: Levels
    novelty: NDArray[np.float32]
    """1 for a new note of a tune; less in a figure, and near 0 deep in a repeat."""


def surprise_of(lines: FlatLines, symbols: Symbols, levels: Levels) -> Surprise:
    return Surprise(levels, _novelty(symbols, lines.line_starts))


def levels_of(lines: FlatLines, symbols: Symbols, ngrams: NgramModel) -> Levels:
    return Levels(*_levels(lines, symbols, ngrams.probabilities))


@kernel
def _novelty(symbols: Symbols, line_starts: NDArray[np.int64]) -> NDArray[np.float32]:
    runs, figure = repeat_lengths(symbols.intervals, line_starts), figure_notes(symbols, line_starts)
    novelty = np.empty(len(runs), np.float32)
    for note in range(len(runs)):
        novelty[note] = _NOVELTY_BY_RUN[runs[note]] * np.float32(_FIGURE_NOVELTY if figure[note] else 1.0)
    return novelty


@kernel
def _levels(
    lines: FlatLines, symbols: Symbols, probabilities: NDArray[np.float32]
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    pitch_levels, rhythm_levels = np.empty(len(lines.pitches), np.uint8), np.empty(len(lines.pitches), np.uint8)
    for line in range(len(lines.line_starts) - 1):
        notes = slice(lines.line_starts[line], lines.line_starts[line + 1])
        intervals, ratios, pitches = symbols.intervals[notes], symbols.ratios[notes], lines.pitches[notes]
        chances = _chances(intervals, pitches, probabilities[0])
        raise_by_sequence(intervals, chances)
        raise_by_stock(pitches, 0, chances)
        raise_by_stock(intervals, 0, chances)
        _round(chances, SURPRISE_LEVELS - 1, pitch_levels[notes])
        chances = _chances(ratios, pitches[:0], probabilities[1])
        raise_by_sequence(ratios, chances)
        raise_by_stock(lines.gaps[notes], SAME_GAP_STEPS, chances)
        _round(chances, _MOST_RHYTHM_LEVEL, rhythm_levels[notes])
    return pitch_levels, rhythm_levels


@borrowing_kernel
def _round(chances: NDArray[np.float32], most: int, levels: NDArray[np.uint8]) -> None:
    """A level is a rounded logarithm, which is read off the exponent of a power of the chance."""
    for note in range(len(levels)):
        power = np.float64(np.float64(chances[note]) ** LEVELS_PER_BIT * 0.5**0.5)
        levels[note] = min(max(_EXPONENT_OF_A_HALF - wide(power.view(np.int64) >> _FRACTION_BITS), 0), most)


@kernel
def _chances(symbols: NDArray[np.uint8], pitches: NDArray[np.uint8], table: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each symbol's chance after the three before it. If pitches are given, those of the line's key are favoured.

    The result has room for a vector after the last.
    """
    key, reachable = np.full(12, 0.02 * len(pitches)), np.zeros((12, 2 * FLOAT_LANES), np.float32)
    for pitch in pitches:
        key[pitch % 12] += 1
    for degree in range(12):
        for symbol in range(SYMBOL_COUNT if len(pitches) else 0):
            reachable[(degree - symbol) % 12, symbol] = np.sqrt(key[degree])
        key[degree] = np.sqrt(max(key[degree] - 1, 0.0))  # a note is no witness to its own key
    chances, context = np.zeros(len(symbols) + FLOAT_LANES, np.float32), OPENING_CONTEXT
    chances[0] = _FIRST_NOTE_CHANCE
    for note in range(1, len(symbols)):
        chances[note] = table[unsigned(context), symbols[note]]
        if len(pitches):
            # The second vector reads on into the next row, whose chances meet zeros.
            usual, degree = context * SYMBOL_COUNT, pitches[note - 1] % 12 * 2 * FLOAT_LANES
            in_key = load(table, usual) * load(reachable, degree)
            in_key += load(table, usual + FLOAT_LANES) * load(reachable, degree + FLOAT_LANES)
            chances[note] *= key[pitches[note] % 12] / total(in_key)
        context = wide(unsigned(context * SYMBOL_COUNT + symbols[note]) % unsigned(CONTEXTS))
    return chances
