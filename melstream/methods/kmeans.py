"""Seeded K-means, and assignment to the nearest centre."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def fit_centres(points: NDArray[Any], k: int, starts: int = 1) -> tuple[NDArray[np.float32], float]:
    """At most `k` centres, fewer if the points have fewer distinct values, and the sum of squared errors."""
    from sklearn.cluster import KMeans

    distinct = {point.tobytes(): point for point in points + np.float32(0)}  # adding 0 turns -0 into 0
    if len(distinct) <= k:
        return np.array(list(distinct.values()), np.float32), 0.0
    fitted = KMeans(k, n_init=starts, max_iter=50, random_state=0).fit(points)
    return fitted.cluster_centers_.astype(np.float32), float(fitted.inertia_)


def nearest_centres(points: NDArray[Any], centres: NDArray[Any]) -> NDArray[np.intp]:
    """The row of `centres` that is nearest to each row of `points`."""
    return (np.einsum("ij,ij->i", centres, centres) / 2 - points @ centres.T).argmin(axis=1)
