"""Clustering-Det's alternative: DBSCAN over the dynamic-time-warping distances between whole songs.

The paper gives no parameters. Here songs are compared by their intervals, and the radius defaults to the median
distance at which a song has enough neighbours, so that half of the songs are cores.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.methods.notes import Notes, check_pair_size

NOISE = -1


@dataclass(frozen=True, slots=True)
class DtwClusters:
    songs: tuple[Notes, ...]
    labels: NDArray[np.int64]
    """Each song's cluster, or `NOISE`."""
    radius: float

    @classmethod
    def fit(cls, songs: Sequence[Notes], radius: float | None = None, fewest_songs: int = 4) -> "DtwClusters":
        """Compares every pair. A core has `fewest_songs` within the radius, itself included."""
        from sklearn.cluster import DBSCAN

        if not songs or fewest_songs < 1 or (radius is not None and not 0 <= radius < np.inf):
            raise ValueError("DBSCAN needs at least one song, a radius of 0 or more, and at least one song to a core")
        distances = np.zeros((len(songs), len(songs)))
        for later, song in enumerate(songs):
            distances[later, :later] = distances[:later, later] = [dtw_distance(song, other) for other in songs[:later]]
        if radius is None:
            radius = float(np.median(np.sort(distances)[:, min(fewest_songs, len(songs)) - 1]))
        dbscan = DBSCAN(np.nextafter(radius, np.inf), min_samples=fewest_songs, metric="precomputed")
        return cls(tuple(songs), dbscan.fit_predict(distances), radius)

    def assign(self, song: Notes) -> int:
        """The label of the nearest song. DBSCAN has no centres, so this takes one DTW for each song."""
        return int(self.labels[np.argmin([dtw_distance(song, other) for other in self.songs])])


def dtw_distance(one: Notes, other: Notes) -> float:
    """The summed difference of intervals along the cheapest warping path, over the songs' mean number of notes."""
    if not (len(one) and len(other)):
        raise ValueError("DTW needs at least one note in each song")
    check_pair_size(len(one), len(other))
    return 2 * _warp(one.intervals(), other.intervals()[::-1].copy()) / (len(one) + len(other))


@kernel
def _warp(one: NDArray[np.float32], other_reversed: NDArray[np.float32]) -> float:
    """Fills the table by anti-diagonals, whose cells do not depend on each other and so are vectorised."""
    rows, columns = len(one), len(other_reversed)
    diagonals = np.full((3, rows + 1), np.inf, np.float32)
    diagonals[1, 0] = 0.0
    for diagonal in range(rows + columns - 1):
        first, stop = max(0, diagonal - columns + 1), min(rows, diagonal + 1)
        current, last, before = diagonals[diagonal % 3], diagonals[(diagonal + 2) % 3], diagonals[(diagonal + 1) % 3]
        cells, above, left, corner = current[first + 1 :], last[first:], last[first + 1 :], before[first:]
        ones, others = one[first:], other_reversed[columns - 1 - diagonal + first :]
        for cell in range(stop - first):
            cheaper = above[cell] if above[cell] < left[cell] else left[cell]
            cells[cell] = abs(ones[cell] - others[cell]) + (cheaper if cheaper < corner[cell] else corner[cell])
        current[first] = np.inf
    return float(diagonals[(rows + columns - 2) % 3, rows])
