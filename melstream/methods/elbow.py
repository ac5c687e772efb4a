"""Chooses the number of clusters where the curve of K-means errors bends most."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Elbow:
    """The sum of squared errors at each K that was tried, and the K that was chosen."""

    k_values: tuple[int, ...]
    errors: tuple[float, ...]
    chosen_k: int


def find_elbow(k_values: Iterable[int], errors: Iterable[float]) -> Elbow:
    """The K at which the second difference of the errors is largest; the smallest such K in a tie.

    Differences are taken between neighbours on the grid, so on a geometric grid they are differences in log K.
    A curve of fewer than three points, or one that never bends upward, has no elbow: its first K is chosen.
    """
    grid, curve = tuple(map(int, k_values)), tuple(map(float, errors))
    if not grid or len(grid) != len(curve):
        raise ValueError("the elbow needs one error for each K, and at least one K")
    if grid[0] < 1 or (np.diff(grid) <= 0).any():
        raise ValueError("the values of K must be positive and rising")
    if not np.isfinite(curve).all():
        raise ValueError("the errors must be finite")
    bends = np.concatenate(([0.0], np.diff(curve, 2)))
    return Elbow(grid, curve, grid[int(bends.argmax())])
