"""What melodies usually do: counts of each symbol after the three before it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.matching.lines import NO_CHANGE, SYMBOL_COUNT, FlatLines, symbols_of

CONTEXTS = SYMBOL_COUNT**3
OPENING_CONTEXT = NO_CHANGE * (1 + SYMBOL_COUNT + SYMBOL_COUNT**2)

_SHORTER_CONTEXT_WEIGHT = 25.0
_PHRASE_INTERVALS = 9
_MOST_KNOWN_SHARE = 0.15
_PHRASE_SLOTS = 1 << 28


@dataclass(frozen=True)
class NgramModel:
    """Counts have the shape (2, CONTEXTS, SYMBOL_COUNT): intervals, then ratios of gaps."""

    counts: NDArray[np.uint32]
    probabilities: NDArray[np.float32] = field(init=False)

    def __post_init__(self) -> None:
        counts = self.counts.reshape(2, *[SYMBOL_COUNT] * 4).astype(np.float32)
        smoothed = np.float32(1 / SYMBOL_COUNT)
        for forgotten in ((1, 2, 3), (1, 2), (1,), ()):
            # One sighting is dropped, or a source would make its own phrases look familiar.
            seen = np.maximum(counts.sum(forgotten, keepdims=True) - 1, 0)
            total = seen.sum(-1, keepdims=True) + _SHORTER_CONTEXT_WEIGHT
            smoothed = (seen + _SHORTER_CONTEXT_WEIGHT * smoothed) / total
        object.__setattr__(self, "probabilities", smoothed.reshape(self.counts.shape))


def count_patterns(batches: Iterable[FlatLines]) -> NDArray[np.uint32]:
    """Counts for `NgramModel`. A phrase counts once and a version of a known tune not at all, so that being copied
    often does not make a tune commonplace."""
    counts = np.zeros((2, CONTEXTS, SYMBOL_COUNT), np.uint32)
    known_phrases = np.zeros(_PHRASE_SLOTS // 8, np.uint8)
    for lines in batches:
        _count(*symbols_of(lines), lines.line_starts, known_phrases, counts)
    return counts


@kernel
def _count(
    intervals: NDArray[np.uint8],
    ratios: NDArray[np.uint8],
    line_starts: NDArray[np.int64],
    known_phrases: NDArray[np.uint8],
    counts: NDArray[np.uint32],
) -> None:
    slots = np.zeros(len(intervals), np.int64)
    for line in range(len(line_starts) - 1):
        start, stop = line_starts[line], line_starts[line + 1]
        phrase = known = 0
        for note in range(start + 1, stop):
            phrase = (phrase << 5 | intervals[note]) & ((1 << 5 * _PHRASE_INTERVALS) - 1)
            slots[note] = (phrase * 0x2545F4914F6CDD1D >> 32) % _PHRASE_SLOTS
            if note >= start + _PHRASE_INTERVALS:
                known += known_phrases[slots[note] >> 3] >> (slots[note] & 7) & 1
        is_new_tune = known <= _MOST_KNOWN_SHARE * (stop - start)
        interval_context = ratio_context = OPENING_CONTEXT
        for note in range(start + 1, stop):
            byte, bit = slots[note] >> 3, 1 << (slots[note] & 7)
            if is_new_tune and (note < start + _PHRASE_INTERVALS or not known_phrases[byte] & bit):
                counts[0, interval_context, intervals[note]] += 1
                counts[1, ratio_context, ratios[note]] += 1
            known_phrases[byte] |= bit
            interval_context = (interval_context * SYMBOL_COUNT + intervals[note]) % CONTEXTS
            ratio_context = (ratio_context * SYMBOL_COUNT + ratios[note]) % CONTEXTS
