"""The member lists that a passage joins. Each view of it survives a different kind of change."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide
from melstream.matching.lines import Symbols
from melstream.matching.repeats import repeat_lengths
from melstream.search.centroids import PASSAGE_INTERVALS
from melstream.search.members import UNLISTED
from melstream.search.model import RHYTHM_CLUSTER_SHIFT

WITH_RHYTHM, LONG_PITCH, PITCH = range(3)
"""Its pitch and rhythm clusters; its pitch cluster and that of the passage two notes earlier; its pitch cluster."""
VIEW_INTERVALS = np.array([PASSAGE_INTERVALS, PASSAGE_INTERVALS + 2, PASSAGE_INTERVALS])

_RESTATED_INTERVALS = 9


def list_keys(
    clusters: NDArray[np.uint32], symbols: Symbols, line_starts: NDArray[np.int64], k: int, list_count: int
) -> NDArray[np.int32]:
    """A row for each note and a column for each view. Lists below `k` are pitch clusters; the rest are hashed."""
    restated = repeat_lengths(symbols.intervals + 27 * symbols.ratios, line_starts)
    return _list_keys(clusters, restated, line_starts, k, list_count)


@kernel
def _list_keys(
    clusters: NDArray[np.uint32], restated: NDArray[np.uint8], line_starts: NDArray[np.int64], k: int, list_count: int
) -> NDArray[np.int32]:
    keys = np.full((len(clusters), len(VIEW_INTERVALS)), UNLISTED, np.int32)
    pitch_mask = (1 << RHYTHM_CLUSTER_SHIFT) - 1
    for line in range(len(line_starts) - 1):
        start = line_starts[line]
        for note in range(start + PASSAGE_INTERVALS, line_starts[line + 1]):
            if restated[note] >= _RESTATED_INTERVALS:
                continue
            pitch = clusters[note] & pitch_mask
            keys[note, PITCH] = pitch
            keys[note, WITH_RHYTHM] = k + _spread(wide(clusters[note]), list_count - k)
            if note >= start + VIEW_INTERVALS[LONG_PITCH]:
                earlier = clusters[note - 2] & pitch_mask
                keys[note, LONG_PITCH] = k + _spread((earlier + 1) << 32 | pitch, list_count - k)
    return keys


@kernel
def _spread(value: int, count: int) -> int:
    mixed = (value ^ value >> 19) * 0x2545F4914F6CDD1D
    return (mixed >> 32 & 0xFFFFFFFF) * count >> 32
