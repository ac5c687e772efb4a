"""How well clusters agree with known classes: purity, inverse purity, entropy, F-measure and Fn-Measure.

Each measure takes a table of counts with one row for each cluster and one column for each class. Fn-Measure
(Kyeongtaek Kim, 2012) is a reconstruction from the paper's prose.
"""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def contingency_table(clusters: Iterable[Hashable], classes: Iterable[Hashable]) -> NDArray[np.int64]:
    """The counts for items that have one cluster and one class each. Labels are ordered by first appearance."""
    rows, columns = _numbered(clusters), _numbered(classes)
    if not rows or len(rows) != len(columns):
        raise ValueError("there must be at least one item, and each needs one cluster and one class")
    table = np.zeros((max(rows) + 1, max(columns) + 1), np.int64)
    np.add.at(table, (rows, columns), 1)
    return table


def purity(table: ArrayLike) -> float:
    """The share of items that are in their cluster's largest class."""
    return float(_shares(table).max(axis=1).sum())


def inverse_purity(table: ArrayLike) -> float:
    """The share of items that are in their class's largest cluster."""
    return float(_shares(table).max(axis=0).sum())


def entropy(table: ArrayLike) -> float:
    """The bits of doubt about an item's class once its cluster is known. Lower is better."""
    shares = _shares(table)
    rows, columns = shares.nonzero()
    return float(shares[rows, columns] @ np.log2(shares.sum(axis=1)[rows] / shares[rows, columns]))


def f_measure(table: ArrayLike, rank: int = 1) -> float:
    """The F of each class's best cluster, averaged by class size. With `rank` 2, of its second best, and so on."""
    if rank < 1:
        raise ValueError("ranks count from 1")
    shares = _shares(table)
    class_shares = shares.sum(axis=0)
    scores = np.sort(2 * shares / (shares.sum(axis=1, keepdims=True) + class_shares), axis=0)
    return float(scores[-rank] @ class_shares) if rank <= len(scores) else 0.0


def fn_measure(table: ArrayLike, weights: Sequence[float] = (1.0,)) -> float:
    """F plus the weighted F of the second-best clusters, the third best and so on. The default is F2.

    Use it only to break ties in F: a perfect clustering scores 1, and one that splits every class can score more.
    """
    if not all(0 <= weight <= 1 for weight in weights):
        raise ValueError("the weights must be between 0 and 1")
    return sum(weight * f_measure(table, rank) for rank, weight in enumerate((1.0, *weights), 1))


def _numbered(labels: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels]


def _shares(table: ArrayLike) -> NDArray[np.float64]:
    counts = np.asarray(table, np.float64)
    if counts.ndim != 2 or not np.isfinite(counts).all() or (counts < 0).any() or not counts.any():
        raise ValueError("the table must be a matrix of counts, at least one of them above 0")
    return counts[:, counts.any(axis=0)] / counts.sum()
