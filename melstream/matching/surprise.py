"""How unexpected each note is, given other melodies, the line's own key, and what the line has already done."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide
from melstream.matching.figures import figure_notes
from melstream.matching.habits import raise_by_sequence, raise_by_stock
from melstream.matching.lines import SAME_GAP_STEPS, SYMBOL_COUNT, FlatLines, Symbols
from melstream.matching.ngrams import CONTEXTS, OPENING_CONTEXT, NgramModel
from melstream.matching.repeats import repeat_lengths

LEVELS_PER_BIT = 4
SURPRISE_LEVELS = 8 * LEVELS_PER_BIT + 1

_MOST_RHYTHM_LEVEL = 6 * LEVELS_PER_BIT
_FIRST_NOTE_CHANCE = 0.25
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


def surprise_of(lines: FlatLines, symbols: Symbols, ngrams: NgramModel) -> Surprise:
    return Surprise(levels_of(lines, symbols, ngrams), _novelty(symbols, lines.line_starts))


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
        raise_by_stock(pitches, wide(0), chances)
        raise_by_stock(intervals, wide(0), chances)
        _round(chances, wide(SURPRISE_LEVELS - 1), pitch_levels[notes])
        chances = _chances(ratios, pitches[:0], probabilities[1])
        raise_by_sequence(ratios, chances)
        raise_by_stock(lines.gaps[notes], wide(SAME_GAP_STEPS), chances)
        _round(chances, wide(_MOST_RHYTHM_LEVEL), rhythm_levels[notes])
    return pitch_levels, rhythm_levels


@kernel
def _round(chances: NDArray[np.float64], most: int, levels: NDArray[np.uint8]) -> None:
    for note in range(len(chances)):
        levels[note] = int(min(max(0.5 - LEVELS_PER_BIT * np.log2(np.float32(chances[note])), 0.0), most))


@kernel
def _chances(symbols: NDArray[np.uint8], pitches: NDArray[np.uint8], table: NDArray[np.float32]) -> NDArray[np.float64]:
    """Each symbol's chance after the three before it. If pitches are given, those of the line's key are favoured."""
    key, in_key = np.full(12, 0.02 * len(pitches)), np.empty(12 + SYMBOL_COUNT, np.float32)
    for pitch in pitches:
        key[pitch % 12] += 1
    for degree in range(len(in_key)):
        in_key[degree] = np.sqrt(key[degree % 12])
    chances, context = np.full(len(symbols), _FIRST_NOTE_CHANCE), OPENING_CONTEXT
    for note in range(1, len(symbols)):
        chances[note] = table[context, symbols[note]]
        if len(pitches):
            reachable, usual, total = in_key[pitches[note - 1] % 12 :], table[context], np.float32(0)
            for symbol in range(SYMBOL_COUNT):
                total += usual[symbol] * reachable[symbol]
            # A note is no witness to its own key.
            chances[note] *= np.sqrt(key[pitches[note] % 12] - 1) / total
        context = (context * SYMBOL_COUNT + symbols[note]) % CONTEXTS
    return chances
