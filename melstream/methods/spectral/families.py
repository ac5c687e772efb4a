"""Finds tune families by cutting the alerts' graph again and again with the normalized cut.

A low Ncut alone would also cut up a large family whose members each name a few of the others. So a cut stands only
if few works bridge it, as a medley does. Works that are linked to just the same works, such as two uploads of one
medley, stay together and count as one.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from melstream.methods.spectral.cuts import Weights, best_thresholds, second_eigenpairs
from melstream.methods.spectral.graph import Graph, Labels

WorkId = TypeVar("WorkId", bound=Hashable)

MAX_NCUT = 0.95
"""With equal weights, every cut of a clique or a star is at least 1. Two pairs and a medley of both give 0.75."""
MAX_LEAVING_SHARE = 0.7
"""Works whose edges mostly lead to other works are no family of their own."""
MAX_CHANCE_SHARE = 0.1
"""Ties between two families pass for chance while they weigh less than this share of the edges within each."""

_MOST_DENSE_NODES = 200
_MOST_ROUNDS = 24
_POWER_STEPS = 60


def split_families(edges: Iterable[tuple[WorkId, WorkId, float]]) -> list[list[WorkId]]:
    """The tune families among works linked by (work, work, positive weight), largest first.

    Every work is in exactly one family, so a medley joins one of its tunes. Members keep the order in which the edges
    first name them. A pair listed twice counts at its greater weight.
    """
    numbers: dict[WorkId, int] = {}
    heaviest: dict[tuple[int, int], float] = {}
    for one, other, weight in edges:
        if not 0 < weight < np.inf:
            raise ValueError(f"the weight between {one!r} and {other!r} must be positive and finite, not {weight}")
        low, high = sorted((numbers.setdefault(one, len(numbers)), numbers.setdefault(other, len(numbers))))
        if low != high:
            heaviest[low, high] = max(weight, heaviest.get((low, high), 0))
    if not heaviest:
        return [[work] for work in numbers]
    first, second = np.array(list(heaviest)).T
    graph = Graph(len(numbers), first, second, np.fromiter(heaviest.values(), np.float64))
    twins = graph.twins()
    labels = _label_families(graph.contracted(twins))[twins]
    families: dict[int, list[WorkId]] = {}
    for work, family in zip(numbers, labels.tolist(), strict=True):
        families.setdefault(family, []).append(work)
    return sorted(families.values(), key=len, reverse=True)


def join_tied(
    families: Sequence[Sequence[WorkId]],
    edges: Iterable[tuple[WorkId, WorkId, float]],
    ties: Iterable[tuple[WorkId, WorkId, float]],
) -> list[list[WorkId]]:
    """Undo the cuts that part two versions of one tune. Gives the families, largest first.

    A cut sees only the graph, where a few close versions at a family's edge look like a tune that a medley has welded
    on. `ties` are the edges that cannot be a medley's, because they cover most of both works.
    """
    family_of = {work: number for number, family in enumerate(families) for work in family}
    inner_weights = np.zeros(len(families))
    for one, other, weight in edges:
        if family_of[one] == family_of[other]:
            inner_weights[family_of[one]] += weight
    rows = np.array([(family_of[one], family_of[other], weight) for one, other, weight in ties]).reshape(-1, 3)
    if not len(rows):
        return list(map(list, families))
    first, second = rows[:, :2].T.astype(np.int64)
    bonds = Graph(len(families), first, second, rows[:, 2]).contracted(np.arange(len(families)))
    bonds = bonds.keeping(bonds.first != bonds.second)
    joined: dict[int, list[WorkId]] = {}
    for family, label in zip(families, _join_strongest_first(bonds, inner_weights), strict=True):
        joined.setdefault(label, []).extend(family)
    return sorted(joined.values(), key=len, reverse=True)


def _join_strongest_first(bonds: Graph, inner_weights: Weights) -> list[int]:
    """One bond at a time, so that a fragment joins one family and does not weld two."""
    labels = np.arange(bonds.nodes)
    for bond in np.argsort(-bonds.weights, kind="stable"):
        one, other = labels[bonds.first[bond]], labels[bonds.second[bond]]
        if one != other and bonds.weights[bond] >= MAX_CHANCE_SHARE * inner_weights[[one, other]].min():
            inner_weights[one] += inner_weights[other] + bonds.weights[bond]
            labels[labels == other] = one
    return labels.tolist()


def _label_families(graph: Graph) -> Labels:
    parts, unsettled = graph.components(), graph
    for _ in range(_MOST_ROUNDS):
        if not len(unsettled.weights):
            break
        pieces = _join_bridged(unsettled, unsettled.inside(_cut_parts(unsettled, parts)).components())
        was_cut = np.isin(parts, parts[unsettled.first[pieces[unsettled.first] != pieces[unsettled.second]]])
        parts = np.unique(np.where(was_cut, graph.nodes + pieces, parts), return_inverse=True)[1]
        unsettled = unsettled.keeping(was_cut[unsettled.first]).inside(parts)
    return parts


def _join_bridged(graph: Graph, parts: Labels) -> Labels:
    """Join two parts if several works bridge them, and the bond is no weaker than those within one of them.

    There must be more bridges than that part has edges per work, and more weight between than it has per work.
    """
    for _ in range(_MOST_ROUNDS):
        inner, bridges = graph.inside(parts), graph.bridges(parts)
        bonds = graph.keeping(parts[graph.first] != parts[graph.second]).contracted(parts)
        ends = np.array([bonds.first, bonds.second])
        edges, weight = (
            (np.bincount(parts[inner.first], values, bonds.nodes) / np.bincount(parts))[ends]
            for values in (inner.first != inner.second, inner.weights)
        )
        joined = ((bridges.weights > edges.clip(1)) & (bonds.weights > weight)).any(axis=0)
        if not joined.any():
            break
        parts = bridges.keeping(joined).components()[parts]
    return parts


def _cut_parts(graph: Graph, parts: Labels) -> Labels:
    """Each node's side of its part's normalized cut. Parts of one size are solved together, as a stack."""
    sides, sizes = np.zeros(graph.nodes, np.int64), np.bincount(parts)
    cuttable = (sizes > 2) & (np.bincount(parts[graph.first], minlength=len(sizes)) > 0)
    by_part, places = parts.argsort(kind="stable"), np.zeros(graph.nodes, np.int64)
    for size in np.unique(sizes[cuttable]).tolist():
        chosen = (cuttable & (sizes == size))[parts]
        members, edges = by_part[chosen[by_part]], graph.keeping(chosen[graph.first])
        places[members] = np.arange(len(members))
        stack = Graph(len(members), places[edges.first], places[edges.second], edges.weights)
        sides[members] = (_cut_small if size <= _MOST_DENSE_NODES else _cut_large)(stack, size).ravel()
    return sides


def _cut_small(stack: Graph, size: int) -> Labels:
    halves = np.zeros((stack.nodes // size, size, size))
    halves[stack.first // size, stack.first % size, stack.second % size] = stack.weights
    return _sides(second_eigenpairs(halves + halves.mT)[1], stack)


def _cut_large(stack: Graph, size: int) -> Labels:
    """Sides for parts too large for a dense solver.

    Chance alerts can chain thousands of families into one part, and one cut a round would never finish. Such a part
    is first broken into neighbourhoods. Only a part that is all one neighbourhood is cut by its eigenvector.
    """
    matrix, labels = stack.matrix(), stack.neighbourhoods().reshape(-1, size)
    # Power iteration: a lazy random walk damps the later eigenvectors, and the first is constant.
    degrees, vectors = matrix.sum(axis=1), np.random.default_rng(0).standard_normal(labels.shape)
    for _ in range(_POWER_STEPS):
        vectors += (matrix @ vectors.ravel() / degrees).reshape(-1, size)
        vectors -= vectors.mean(axis=1, keepdims=True)
        vectors /= np.abs(vectors).max(axis=1, keepdims=True)
    return np.where(np.ptp(labels, axis=1, keepdims=True) > 0, labels, _sides(vectors, stack))


def _sides(vectors: Weights, stack: Graph) -> NDArray[np.bool_]:
    above, ncuts = best_thresholds(vectors, stack.first, stack.second, stack.weights)
    shares_above = np.average(above, axis=1, weights=stack.matrix().sum(axis=1).reshape(above.shape))
    leaving_shares = ncuts * np.maximum(shares_above, 1 - shares_above)  # the cut over the smaller volume
    return above & ((ncuts <= MAX_NCUT) & (leaving_shares <= MAX_LEAVING_SHARE))[:, None]
