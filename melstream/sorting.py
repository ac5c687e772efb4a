"""Sorting and selection that kernels can call. numba's own take seconds to compile."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel, unsigned


@kernel
def stable_order(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """The indices of the values from least to greatest, equal ones in their own order: a merge sort."""
    count = len(values)
    order, merged, width = np.empty(count, np.int64), np.empty(count, np.int64), 1
    for index in range(count):
        order[index] = index
    while width < count:
        for first in range(0, count, 2 * width):
            middle, stop = min(first + width, count), min(first + 2 * width, count)
            left, right, place = first, middle, first
            while left < middle and right < stop:
                ours, theirs = order[unsigned(left)], order[unsigned(right)]
                overtakes = values[unsigned(theirs)] < values[unsigned(ours)]
                merged[unsigned(place)] = theirs if overtakes else ours
                left, right, place = left + 1 - overtakes, right + overtakes, place + 1
            rest = left if left < middle else right
            for offset in range(stop - place):
                merged[unsigned(place + offset)] = order[unsigned(rest + offset)]
        order, merged, width = merged, order, 2 * width
    return order


@kernel
def least_first(values: NDArray[np.floating], count: int) -> NDArray[np.int64]:
    """The first `count` indices of `stable_order`, without sorting the rest."""
    least, places, kept = np.empty(len(values)), np.empty(len(values), np.int64), 0
    for index in range(len(values)):
        least[index] = values[index]
    limit = _select(least, count - 1) if 0 < count < len(values) else np.inf
    for index in range(len(values)):
        least[kept], places[kept] = values[index], index
        kept += not values[index] > limit
    order = stable_order(least[:kept])[:count]
    for index in range(len(order)):
        order[index] = places[order[index]]
    return order


@borrowing_kernel
def median(values: NDArray[np.float64]) -> float:
    """It leaves the values in another order."""
    upper = _select(values, len(values) // 2)
    lower = upper if len(values) % 2 else values[0]
    for index in range(len(values) // 2):
        lower = max(lower, values[index])
    return (lower + upper) / 2


@borrowing_kernel
def _select(values: NDArray[np.float64], rank: int) -> float:
    """Hoare's selection: the value of this rank is moved to its place, with none greater before it, and returned."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[(low + high) // 2], low, high
        while left <= right:
            while values[unsigned(left)] < pivot:
                left += 1
            while values[unsigned(right)] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return float(values[rank])
