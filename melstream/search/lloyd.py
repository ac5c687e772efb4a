"""The two steps of K-means (Lloyd, 1982), as a refit needs them.

scikit-learn takes longer to import than a refit takes with these, and ten times as long over points of four axes.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel

STEPS = 6

_AXES = 4
_POINTS_AT_ONCE = 1024


class Assignment:
    """Points of up to four axes, each with the nearest of the centroids that have been offered so far."""

    def __init__(self, points: NDArray[np.float32]) -> None:
        self._axes = _padded(points).T.copy()
        self.nearest = np.zeros(len(points), np.int32)
        self.squared_distances = np.full(len(points), np.inf, np.float32)

    def offer(self, centroids: NDArray[np.float32], first_number: int) -> None:
        _assign(self._axes, _padded(centroids), first_number, self.nearest, self.squared_distances)


@kernel
def cluster_means(
    points: NDArray[np.float32],
    weights: NDArray[np.float32],
    nearest: NDArray[np.int32],
    centroids: NDArray[np.float32],
) -> NDArray[np.float32]:
    """The weighted mean of each cluster's points. An empty cluster keeps its centroid."""
    sums, totals, means = np.zeros(centroids.shape), np.zeros(len(centroids)), centroids.copy()
    for point in range(len(points)):
        totals[nearest[point]] += weights[point]
        for axis in range(points.shape[1]):
            sums[nearest[point], axis] += weights[point] * points[point, axis]
    for cluster in range(len(centroids)):
        for axis in range(points.shape[1] if totals[cluster] else 0):
            means[cluster, axis] = sums[cluster, axis] / totals[cluster]
    return means


def _padded(points: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.ascontiguousarray(np.pad(points, ((0, 0), (0, _AXES - points.shape[1]))))


@borrowing_kernel
def _assign(
    axes: NDArray[np.float32],
    centroids: NDArray[np.float32],
    first_number: int,
    nearest: NDArray[np.int32],
    least: NDArray[np.float32],
) -> None:
    """`axes` has a column for each point, so that the loop over the points is vectorised."""
    for first in range(0, len(least), _POINTS_AT_ONCE):
        best, owner = least[first : first + _POINTS_AT_ONCE], nearest[first:]
        w, x, y, z = axes[0][first:], axes[1][first:], axes[2][first:], axes[3][first:]
        for row in range(len(centroids)):
            at_w, at_x, at_y, at_z = centroids[row, 0], centroids[row, 1], centroids[row, 2], centroids[row, 3]
            for n in range(len(best)):
                distance = (w[n] - at_w) ** 2 + (x[n] - at_x) ** 2 + ((y[n] - at_y) ** 2 + (z[n] - at_z) ** 2)
                owner[n] = np.int32(first_number + row) if distance < best[n] else owner[n]
                best[n] = min(best[n], distance)
