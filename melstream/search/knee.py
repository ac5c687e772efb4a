"""Chooses the number of passage clusters at the elbow of the K-means error, on a fine grid of K."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melstream.methods.elbow import Elbow
from melstream.search.centroids import commonest_first
from melstream.search.lloyd import Assignment, cluster_means

K_GRID = np.rint(128 * 2 ** (np.arange(15) / 2)).astype(np.int64)
"""From 128 to 16,384, in steps of the square root of 2."""


def find_passage_elbow(counts: NDArray[Any], coordinates: NDArray[np.float32]) -> Elbow:
    """The K whose error lies furthest below the chord between the curve's ends (Kneedle; Satopää et al., 2011).

    Each error is that of one K-means step from the K commonest patterns. Those starts are nested, so one pass over
    the patterns serves the whole grid.
    """
    points, weights = commonest_first(counts, coordinates)
    grid = np.unique(K_GRID.clip(max=len(points)))
    assignment, errors = Assignment(points), np.zeros(len(grid))
    for step, (last_k, k) in enumerate(itertools.pairwise([0, *grid.tolist()])):
        assignment.offer(points[last_k:k], last_k)
        means = cluster_means(points, weights, assignment.nearest, points[:k])
        errors[step] = np.average(np.square(points - means[assignment.nearest]).sum(axis=1), weights=weights)
    below_chord = np.interp(grid, grid[[0, -1]], errors[[0, -1]]) - errors
    return Elbow(tuple(grid.tolist()), tuple(errors.tolist()), grid.item(below_chord.argmax()))
