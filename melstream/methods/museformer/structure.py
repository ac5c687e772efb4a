"""The paper's similarity error: how far generated music is from repeating itself as real music does."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from melstream.methods.hook import bar_similarities
from melstream.methods.museformer.tokens import Grid

MAX_LAG_BARS = 40


def similarity_by_lag(grids: Iterable[Grid]) -> NDArray[np.float64]:
    """L_t for t = 1 to 40: the mean similarity of bars t apart. Pairs of empty bars are skipped; with no pair, 0."""
    sums, counts = np.zeros(MAX_LAG_BARS), np.zeros(MAX_LAG_BARS)
    for grid in grids:
        similarity = bar_similarities(*grid)
        for lag in range(1, min(MAX_LAG_BARS + 1, len(similarity))):
            pairs = similarity.diagonal(lag)
            sums[lag - 1] += np.nansum(pairs)
            counts[lag - 1] += np.isfinite(pairs).sum()
    return sums / np.maximum(counts, 1)


def similarity_error(generated: Iterable[Grid], training: Iterable[Grid]) -> float:
    """SE: the mean over t of the difference between the two corpora's L_t."""
    return float(np.abs(similarity_by_lag(generated) - similarity_by_lag(training)).mean())
