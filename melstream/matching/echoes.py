"""Finds the notes that play a run of intervals which a model plays too, in any line and any key."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide

PATTERN_NOTES = 8
"""This many notes with the same intervals are the same passage again."""
NO_VALUE = -1

_PATTERN_MASK = (1 << 8 * (PATTERN_NOTES - 1)) - 1
_SPREADER = 0x1E3779B97F4A7C15
_NO_PATTERN = -1


@kernel
def patterns_of(pitches: NDArray[np.uint8], line_starts: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each note of some lines laid end to end, the intervals of the run that it begins, as one number."""
    patterns = np.full(len(pitches), _NO_PATTERN)
    for line in range(len(line_starts) - 1):
        pattern = 0
        for note in range(line_starts[line] + 1, line_starts[line + 1]):
            pattern = (pattern << 8 | (wide(pitches[note]) - wide(pitches[note - 1])) & 0xFF) & _PATTERN_MASK
            first = note + 1 - PATTERN_NOTES
            if first >= line_starts[line]:
                patterns[first] = pattern
    return patterns


@kernel
def echo(
    patterns: NDArray[np.int64], model_patterns: NDArray[np.int64], values: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Carry the values on a model's notes over to the notes that play the same run. Other notes get `NO_VALUE`.

    Of the model's runs with one pattern, the first in which every note has a value counts.
    """
    bits = 4
    while 1 << bits < 2 * len(values):
        bits += 1
    firsts = np.full(1 << bits, NO_VALUE, np.int32)  # a hash table of the model's runs
    valued_notes = 0
    for note in range(len(values)):
        valued_notes = 0 if values[note] == NO_VALUE else valued_notes + 1
        first = note + 1 - PATTERN_NOTES
        if valued_notes >= PATTERN_NOTES and model_patterns[first] != _NO_PATTERN:
            slot = _slot(model_patterns[first], firsts, model_patterns, bits)
            if firsts[slot] == NO_VALUE:
                firsts[slot] = first
    carried = np.full(len(patterns), NO_VALUE)
    for note in range(len(patterns)):
        first = wide(firsts[_slot(patterns[note], firsts, model_patterns, bits)])
        if first != NO_VALUE:
            for step in range(PATTERN_NOTES):
                carried[note + step] = values[first + step]
    return carried


@kernel
def _slot(pattern: int, firsts: NDArray[np.int32], model_patterns: NDArray[np.int64], bits: int) -> int:
    """Where the table has this pattern, or else the free place for it."""
    slot = (pattern * _SPREADER >> (64 - bits)) & (len(firsts) - 1)
    while firsts[slot] != NO_VALUE and model_patterns[firsts[slot]] != pattern:
        slot = (slot + 1) & (len(firsts) - 1)
    return slot
