"""A short tune's outline: its contour, its stock of intervals and rhythms, and its length.

Two singers' versions of one tune can differ in most notes and still share an outline. A long work has none,
because its averages are those of its genre.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.matching.lines import NO_CHANGE, FlatLines, Symbols

OUTLINE_WIDTH = 64
FEWEST_NOTES, MOST_NOTES = 14, 160

_CONTOUR_POINTS = 22
_INTERVALS_AT, _RATIOS_AT, _LENGTH_AT = 22, 47, 62
_UNITS_PER_ROOT_BIT = 30.0
# Bits lost for each unit of squared distance between unit vectors.
_CONTOUR_BITS, _INTERVAL_BITS, _RATIO_BITS, _LENGTH_BITS, _PITCH_BITS = 7.5, 15.0, 10.0, 6.0, 30.0
_SAME_OUTLINE_BITS = 28.0


def has_outline(notes: int) -> bool:
    return FEWEST_NOTES <= notes <= MOST_NOTES


def lead_outline(lines: FlatLines, symbols: Symbols) -> NDArray[np.int8]:
    """The first line's outline, or zeros if it has none."""
    notes = int(lines.line_starts[1])
    outline = np.zeros(OUTLINE_WIDTH, np.int8)
    if has_outline(notes):
        _outline(lines.pitches[:notes], lines.onsets_beats[:notes], *symbols, outline)
    return outline


@kernel
def outline_distances(outline: NDArray[np.int8], others: NDArray[np.int8]) -> NDArray[np.int32]:
    """Squared distances to each row of `others`. A row of zeros is far from every outline."""
    distances = np.empty(len(others), np.int32)
    for row in range(len(others)):
        total = np.int32(0)
        for column in range(OUTLINE_WIDTH):
            difference = np.int16(np.int16(outline[column]) - np.int16(others[row, column]))
            total = np.int32(total + np.int32(difference) * np.int32(difference))
        distances[row] = total
    return distances


@kernel
def whole_tune_bits(
    distance: int, pitches: NDArray[np.uint8], source_pitches: NDArray[np.uint8], semitones: int
) -> float:
    """What it adds to an alignment that the two tunes are alike as wholes, in outline and in the pitches they use."""
    shares = np.zeros((2, 256))
    for pitch in pitches:
        shares[0, pitch] += 1 / len(pitches)
    for pitch in source_pitches:
        shares[1, (pitch + semitones) & 255] += 1 / len(source_pitches)
    overlap = 0.0
    for pitch in range(128):
        overlap += np.sqrt(shares[0, pitch] * shares[1, pitch])
    bits = _SAME_OUTLINE_BITS - distance / _UNITS_PER_ROOT_BIT**2 - _PITCH_BITS * 2 * (1 - overlap)
    return np.log2(1 + np.exp2(bits))


@kernel
def _outline(
    pitches: NDArray[np.uint8],
    onsets_beats: NDArray[np.float32],
    intervals: NDArray[np.uint8],
    ratios: NDArray[np.uint8],
    outline: NDArray[np.int8],
) -> None:
    notes, values = len(pitches), np.zeros(OUTLINE_WIDTH)
    # Progress is half by time and half by count of notes, which survives both held notes and added ones.
    beats, note, samples = max(onsets_beats[-1] - onsets_beats[0], 1e-6), 0, 8 * _CONTOUR_POINTS
    for sample in range(samples):
        while note + 1 < notes and (
            (onsets_beats[note + 1] - onsets_beats[0]) / beats * (notes - 1) + note + 1
        ) * samples <= 2 * notes * (sample + 0.5):
            note += 1
        values[sample // 8] += pitches[note]
    mean = values.sum() / _CONTOUR_POINTS
    spread = 1.0
    for point in range(_CONTOUR_POINTS):
        values[point] -= mean
        spread += values[point] ** 2
    for note in range(1, notes):
        values[_INTERVALS_AT + intervals[note]] += _INTERVAL_BITS / (notes - 1)
        values[_RATIOS_AT + 7 + ratios[note] - NO_CHANGE] += _RATIO_BITS / (notes - 1)
    for column in range(_LENGTH_AT):
        values[column] = (
            values[column] * np.sqrt(_CONTOUR_BITS / spread) if column < _INTERVALS_AT else np.sqrt(values[column])
        )
    angle = 0.8 * np.log2(notes)
    values[_LENGTH_AT], values[_LENGTH_AT + 1] = (
        np.sqrt(_LENGTH_BITS) * np.cos(angle),
        np.sqrt(_LENGTH_BITS) * np.sin(angle),
    )
    for column in range(OUTLINE_WIDTH):
        outline[column] = round(values[column] * _UNITS_PER_ROOT_BIT)
