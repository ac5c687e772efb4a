"""Five kinds of fuzzy clustering on one iteration (Kim et al., 2009, "A New Fuzzy Clustering Algorithm").

Each method only says how much a point weighs in each centre. Arrays have one row for each point and one column for
each cluster, and distances are squared. m and eta are the exponents that the papers call so.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Matrix = NDArray[np.float64]
Weighing = Callable[[Matrix], Matrix]
Start = int | Matrix
"""The number of clusters, or the centres to start from."""

MAX_ITERATIONS = 1_000

_SETTLED_MOVEMENT = 1e-7
_LEAST_DISTANCE = 1e-12


@dataclass(frozen=True, slots=True)
class FuzzyClusters:
    centres: Matrix
    degrees: Matrix
    """What assigns the points: typicality for PCM and PFCM, membership for the others."""
    converged: bool

    @property
    def labels(self) -> NDArray[np.intp]:
        return self.degrees.argmax(axis=1)


def fcm(points: ArrayLike, k: Start, m: float = 3, max_iterations: int = MAX_ITERATIONS) -> FuzzyClusters:
    """Fuzzy c-means. The other four start from its result."""
    points = _checked(points, m)
    centres = _first_centres(points, k)
    return _iterate(points, centres, lambda d: memberships(d, m) ** m, lambda d: memberships(d, m), max_iterations)


def pcm(points: ArrayLike, k: Start, m: float = 3, max_iterations: int = MAX_ITERATIONS) -> FuzzyClusters:
    """Possibilistic c-means. Its clusters do not compete, so centres may merge."""
    points = _checked(points, m)
    start = fcm(points, k, m, max_iterations)
    spreads = _spreads(points, start, m)

    def typicalities(distances: Matrix) -> Matrix:
        return _typicalities(distances / spreads, m)

    return _iterate(points, start.centres, lambda d: typicalities(d) ** m, typicalities, max_iterations)


def fpcm(
    points: ArrayLike, k: Start, m: float = 3, eta: float = 3, max_iterations: int = MAX_ITERATIONS
) -> FuzzyClusters:
    """Fuzzy-possibilistic c-means: memberships sum to 1 over the clusters, and typicalities over the points."""
    points = _checked(points, m, eta)

    def weigh(distances: Matrix) -> Matrix:
        return memberships(distances, m) ** m + memberships(distances.T, eta).T ** eta

    return _iterate(
        points, fcm(points, k, m, max_iterations).centres, weigh, lambda d: memberships(d, m), max_iterations
    )


def pfcm(
    points: ArrayLike,
    k: Start,
    m: float = 2,
    eta: float = 2,
    a: float = 1,
    b: float = 1,
    max_iterations: int = MAX_ITERATIONS,
) -> FuzzyClusters:
    """Possibilistic fuzzy c-means. `a` weighs membership, and `b` typicality."""
    points = _checked(points, m, eta)
    if not (0 <= a < np.inf and 0 < b < np.inf):
        raise ValueError("a must be 0 or more, and b above 0")
    start = fcm(points, k, m, max_iterations)
    spreads = _spreads(points, start, m)

    def typicalities(distances: Matrix) -> Matrix:
        return _typicalities(b * distances / spreads, eta)

    def weigh(distances: Matrix) -> Matrix:
        return a * memberships(distances, m) ** m + b * typicalities(distances) ** eta

    return _iterate(points, start.centres, weigh, typicalities, max_iterations)


def ifcm(
    points: ArrayLike, k: Start, m: float = 3, eta: float = 2, max_iterations: int = MAX_ITERATIONS
) -> FuzzyClusters:
    """Intuitive fuzzy c-means. RECONSTRUCTED: the paper's formula was not found, and convergence is unproven."""
    points = _checked(points, m)
    if not 1 <= eta < np.inf:
        raise ValueError("eta must be 1 or more")

    def weigh(distances: Matrix) -> Matrix:
        return intuitive_memberships(memberships(distances, m), eta) ** m

    return _iterate(
        points, fcm(points, k, m, max_iterations).centres, weigh, lambda d: memberships(d, m), max_iterations
    )


def squared_distances(points: Matrix, centres: Matrix) -> Matrix:
    """From every point to every centre, and never quite 0."""
    from scipy.spatial.distance import cdist

    return np.maximum(cdist(points, centres, "sqeuclidean"), _LEAST_DISTANCE)


def memberships(distances: Matrix, m: float) -> Matrix:
    """FCM's memberships, which sum to 1 along each row."""
    closeness = (distances.min(axis=1, keepdims=True) / distances) ** (1 / (m - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


def intuitive_memberships(degrees: Matrix, eta: float) -> Matrix:
    """RECONSTRUCTED: each membership to the power eta, times 1 minus each of the point's other memberships."""
    against = np.maximum(1 - degrees, np.finfo(np.float64).eps)
    return degrees**eta * against.prod(axis=1, keepdims=True) / against


def _iterate(points: Matrix, centres: Matrix, weigh: Weighing, assign: Weighing, max_iterations: int) -> FuzzyClusters:
    converged = False
    for _ in range(max_iterations):
        weights = weigh(squared_distances(points, centres))
        totals = weights.sum(axis=0)[:, None]
        previous, centres = centres, np.divide(weights.T @ points, totals, out=centres.copy(), where=totals > 0)
        if converged := bool(np.abs(centres - previous).max() < _SETTLED_MOVEMENT):
            break
    return FuzzyClusters(centres, assign(squared_distances(points, centres)), converged)


def _typicalities(relative_distances: Matrix, exponent: float) -> Matrix:
    with np.errstate(over="ignore"):
        return 1 / (1 + relative_distances ** (1 / (exponent - 1)))


def _spreads(points: Matrix, start: FuzzyClusters, m: float) -> Matrix:
    """The papers' gamma: each cluster's mean distance under FCM."""
    weights = (start.degrees / start.degrees.max(axis=0)) ** m
    return np.average(squared_distances(points, start.centres), axis=0, weights=weights)


def _first_centres(points: Matrix, k: Start) -> Matrix:
    if isinstance(k, np.ndarray):
        if k.shape[1:] != points.shape[1:]:
            raise ValueError("the centres must have as many columns as the points")
        return _checked(k)
    distinct = len(np.unique(points, axis=0))
    if not 1 <= k <= distinct:
        raise ValueError(f"K must be between 1 and the number of distinct points, {distinct}")
    # Random memberships put every centre near the mean. A start from K-means would put one among the outliers.
    weights = np.random.default_rng(0).random((k, len(points)))
    return weights @ points / weights.sum(axis=1, keepdims=True)


def _checked(points: ArrayLike, *exponents: float) -> Matrix:
    matrix = np.asarray(points, np.float64)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise ValueError("the points must be a matrix of finite numbers, with one row for each point")
    if not all(1 < exponent < np.inf for exponent in exponents):
        raise ValueError("the exponents m and eta must be above 1")
    return matrix
