"""Splits a weighted graph in two (Shi and Malik, "Normalized Cuts and Image Segmentation").

A graph is a symmetric, non-negative matrix W. With D the diagonal matrix of its row sums, the Laplacian is D - W.
A disconnected graph is split for nothing: the component of node 0 from the rest.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Weights = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Cut:
    """A split of the nodes into sides A and B. Node 0 is in A."""

    side_b: tuple[int, ...]
    weight: float
    """The sum of the edges between the sides."""
    normalized_weight: float
    """Ncut: weight / vol(A) + weight / vol(B), where vol sums a side's degrees."""
    eigenvalue: float | None = None
    """The second-smallest eigenvalue, if an eigenvector made the split."""


def minimum_cut(graph: ArrayLike) -> Cut:
    """The lightest cut, found exactly by Stoer and Wagner's method in time cubic in the number of nodes."""
    weights = _checked(graph)
    merged, groups = weights.copy(), np.arange(len(weights))
    np.fill_diagonal(merged, 0)
    lightest, best_side = np.inf, groups > 0
    for remaining in range(len(weights), 1, -1):
        attachment = np.where(groups == np.arange(len(weights)), 0.0, -np.inf)
        previous = last = 0
        for _ in range(remaining):
            previous, last = last, int(attachment.argmax())
            attachment[last] = -np.inf
            attachment += merged[last]
        if merged[last].sum() < lightest:
            lightest, best_side = merged[last].sum(), groups == last
        merged[previous] += merged[last]
        merged[previous, previous] = merged[previous, last] = merged[last] = merged[:, last] = 0
        merged[:, previous] = merged[previous]
        groups[groups == last] = previous
    return _describe(weights, best_side)


def fiedler_cut(graph: ArrayLike) -> Cut:
    """The sign split of the unnormalised Laplacian's second eigenvector, which tends to cut off stray nodes."""
    weights = _checked(graph)
    if (apart := _outside_first_component(weights)).any():
        return _describe(weights, apart, 0.0)
    values, vectors = np.linalg.eigh(np.diag(weights.sum(axis=1)) - weights)
    return _describe(weights, vectors[:, 1] > 0, float(values[1]))


def normalized_cut(graph: ArrayLike) -> Cut:
    """The lowest Ncut among all thresholds on the second eigenvector of L y = lambda D y."""
    weights = _checked(graph)
    if (apart := _outside_first_component(weights)).any():
        return _describe(weights, apart, 0.0)
    values, vectors = second_eigenpairs(weights[None])
    first, second = np.nonzero(np.triu(weights))
    edge_weights = np.where(first == second, 0.5, 1.0) * weights[first, second]  # a loop has both its ends here
    sides, _ = best_thresholds(vectors, first, second, edge_weights)
    return _describe(weights, sides[0], float(values[0]))


def second_eigenpairs(graphs: Weights) -> tuple[Weights, Weights]:
    """The second solution of L y = lambda D y for each of a stack of connected graphs of one size."""
    scale = graphs.sum(axis=2) ** -0.5
    values, vectors = np.linalg.eigh(graphs * scale[:, :, None] * scale[:, None, :])
    return 1 - values[:, -2], vectors[:, :, -2] * scale


def best_thresholds(
    vectors: Weights, first: NDArray[Any], second: NDArray[Any], weights: Weights
) -> tuple[NDArray[np.bool_], Weights]:
    """For each graph, the nodes above the threshold of lowest Ncut on its row of `vectors`, and that Ncut.

    Edges are listed once, and their ends index the flattened `vectors`.
    """
    graphs, nodes = vectors.shape
    ranks = vectors.argsort(axis=1, kind="stable").argsort(axis=1)
    places = (ranks + nodes * np.arange(graphs)[:, None]).ravel()
    opened, closed = (
        np.bincount(end(places[first], places[second]), weights, vectors.size).reshape(graphs, nodes).cumsum(axis=1)
        for end in (np.minimum, np.maximum)
    )
    cuts, volumes = (opened - closed)[:, :-1], opened + closed
    tiny = np.finfo(np.float64).tiny
    ncuts = cuts / volumes[:, :-1] + cuts / np.maximum(volumes[:, -1:] - volumes[:, :-1], cuts + tiny)
    return ranks > ncuts.argmin(axis=1)[:, None], ncuts.min(axis=1)


def _checked(graph: ArrayLike) -> Weights:
    weights = np.asarray(graph, np.float64)
    if weights.ndim != 2 or weights.shape[0] != weights.shape[1] or len(weights) < 2:
        raise ValueError("a cut needs a square matrix of at least two nodes")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("the weights must be finite and not negative")
    if not np.allclose(weights, weights.T, atol=0):
        raise ValueError("the weights must be symmetric")
    return weights


def _outside_first_component(weights: Weights) -> NDArray[np.bool_]:
    from scipy.sparse.csgraph import connected_components

    _, components = connected_components(weights > 0, directed=False)
    return components != components[0]


def _describe(weights: Weights, side: NDArray[np.bool_], eigenvalue: float | None = None) -> Cut:
    side_b = side != side[0]
    cut = float(weights[side_b][:, ~side_b].sum())
    normalized = float(cut / weights[side_b].sum() + cut / weights[~side_b].sum()) if cut else 0.0
    return Cut(tuple(np.flatnonzero(side_b).tolist()), cut, normalized, eigenvalue)
