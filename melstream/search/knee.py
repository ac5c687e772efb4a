"""Chooses the number of passage clusters at the elbow of the K-means error, on a fine grid of K."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.methods.elbow import Elbow
from melstream.search.centroids import commonest_first

K_GRID = np.rint(128 * 2 ** (np.arange(15) / 2)).astype(np.int64)
"""From 128 to 16,384, in steps of the square root of 2."""


def find_passage_elbow(counts: NDArray[Any], coordinates: NDArray[np.float32]) -> Elbow:
    """The K whose error lies furthest below the chord between the curve's ends (Kneedle; Satopää et al., 2011).

    Each error is that of one K-means step from the K commonest patterns. Those starts are nested, so one pass over
    the patterns serves the whole grid.
    """
    points, weights = commonest_first(counts, coordinates)
    grid = np.unique(K_GRID.clip(max=len(points)))
    errors = _errors(np.ascontiguousarray(points.T), weights, grid)
    below_chord = np.interp(grid, grid[[0, -1]], errors[[0, -1]]) - errors
    return Elbow(tuple(grid.tolist()), tuple(errors.tolist()), grid.item(below_chord.argmax()))


@kernel
def _errors(axes: NDArray[np.float32], weights: NDArray[np.float32], grid: NDArray[np.int64]) -> NDArray[np.float64]:
    """The mean squared distance to the mean of one's cluster, for each K. `axes` has a column for each point."""
    a, b, c, d = axes[0], axes[1], axes[2], axes[3]
    least, nearest = np.full(len(weights), np.inf, np.float32), np.zeros(len(weights), np.int32)
    errors, block = np.zeros(len(grid)), 1024
    for step, k in enumerate(grid):
        for first in range(0, len(weights), block):
            these, best, owner = slice(first, first + block), least[first : first + block], nearest[first:]
            w, x, y, z = a[these], b[these], c[these], d[these]
            for start in range(grid[step - 1] if step else 0, k):
                at_w, at_x, at_y, at_z = a[start], b[start], c[start], d[start]
                for n in range(len(best)):
                    distance = (w[n] - at_w) ** 2 + (x[n] - at_x) ** 2 + ((y[n] - at_y) ** 2 + (z[n] - at_z) ** 2)
                    owner[n] = np.int32(start) if distance < best[n] else owner[n]
                    best[n] = min(best[n], distance)
        sums, totals = np.zeros((k, len(axes))), np.zeros(k)
        for point in range(len(weights)):
            totals[nearest[point]] += weights[point]
            for axis in range(len(axes)):
                sums[nearest[point], axis] += weights[point] * axes[axis, point]
        for point in range(len(weights)):
            for axis in range(len(axes)):
                mean = sums[nearest[point], axis] / totals[nearest[point]]
                errors[step] += weights[point] * (axes[axis, point] - mean) ** 2
        errors[step] /= totals.sum()
    return errors
