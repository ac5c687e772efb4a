"""Finds the stretch in which two arrangements' frames agree best: a Smith-Waterman local alignment."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel
from melstream.matching.frames import STRIDE, lay_out, likenesses, whole_vectors

CHANCE_LIKENESS = np.float32(0.18)
"""Frames that are less alike than this count against an alignment."""

_UNITS = 1000  # whole numbers, because the compiler vectorises their maximum
_SKIP_UNITS = 700


@kernel
def warp(
    rows: NDArray[np.float32], novelty: NDArray[np.float32], source: NDArray[np.int8], semitones: int
) -> tuple[float, NDArray[np.int64]]:
    """The best alignment's score, and its pairs of (query frame, source frame). `rows` are the query's, laid out."""
    source_rows = np.zeros(12 * STRIDE, np.float32)
    lay_out(source, semitones, source_rows)
    scores = np.empty((len(novelty) + 2, whole_vectors(len(source)) + 2), np.int32)
    row = _fill(rows, novelty, source_rows, scores, np.empty(scores.shape[1] - 2, np.float32))
    column = scores[row, : len(source) + 2].argmax()
    best, pairs, first = scores[row, column], np.empty((len(novelty), 2), np.int64), len(novelty)
    while scores[row, column] > 0:
        first -= 1
        pairs[first, 0], pairs[first, 1] = row - 2, column - 2
        level, across, down = scores[row - 1, column - 1], scores[row - 1, column - 2], scores[row - 2, column - 1]
        skips = max(across, down) - _SKIP_UNITS > level
        row, column = row - 1 - (skips and down > across), column - 1 - (skips and down <= across)
    return best / _UNITS, pairs[first:]


@borrowing_kernel
def _fill(
    rows: NDArray[np.float32],
    novelty: NDArray[np.float32],
    source_rows: NDArray[np.float32],
    scores: NDArray[np.int32],
    alike: NDArray[np.float32],
) -> int:
    """Returns the row that holds the best score."""
    scores[:2] = 0
    best = best_row = 0
    for frame in range(len(novelty)):
        likenesses(rows, frame, source_rows, alike)
        top = _step(scores[frame], scores[frame + 1], scores[frame + 2], alike, novelty[frame] * np.float32(_UNITS))
        if top > best:
            best, best_row = top, frame + 2
    return best_row


@borrowing_kernel
def _step(
    older: NDArray[np.int32], old: NDArray[np.int32], new: NDArray[np.int32], alike: NDArray[np.float32], weight: float
) -> int:
    top = new[0] = new[1] = np.int32(0)
    for column in range(len(alike)):
        skipping = np.int32(max(old[column], older[column + 1]) - np.int32(_SKIP_UNITS))
        score = np.int32(max(old[column + 1], skipping) + np.int32((alike[column] - CHANCE_LIKENESS) * weight))
        score = new[column + 2] = max(score, np.int32(0))
        top = max(top, score)
    return int(top)
