"""Decides how much of each of a query's member lists is read, and what a member of it is worth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel, wide
from melstream.matching.lines import FlatLines
from melstream.search.members import UNLISTED
from melstream.search.views import PITCH

UNITS_PER_BIT = 4

_LEAST_SALIENCE = np.float32(0.05)
_ACCOMPANIMENT_ATTENTION, _TUNE_ATTENTION = np.float32(0.55), np.float32(0.7)
_LEAST_NOVELTY = np.float32(0.2)
_HIGHEST_RANK = (1 << 63) - 1


class Plan(NamedTuple):
    """A row for each passage that is looked up. The arrays after the first have a column for each view."""

    notes: NDArray[np.int64]
    """On which each passage ends."""
    reads: NDArray[np.int64]
    units: NDArray[np.int64]


@kernel
def passages_to_look_up(
    lines: FlatLines, novelty: NDArray[np.float32], keys: NDArray[np.int32]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The note on which each ends, and the attention that its line deserves."""
    notes, attentions, count = np.empty(len(keys), np.int64), np.empty(len(keys), np.float32), 0
    for line in range(len(lines.saliences)):
        attention = min(np.sqrt(lines.saliences[line] + _LEAST_SALIENCE), np.float32(1))
        for note in range(lines.line_starts[line], lines.line_starts[line + 1]):
            # A figure or a repeat in a line of accompaniment could never be evidence enough.
            if keys[note, PITCH] != UNLISTED and (
                attention > _ACCOMPANIMENT_ATTENTION or novelty[note] > _LEAST_NOVELTY
            ):
                notes[count], attentions[count] = note, attention
                count += 1
    return notes[:count], attentions[:count]


@kernel
def plan_reads(
    notes: NDArray[np.int64],
    attentions: NDArray[np.float32],
    novelty: NDArray[np.float32],
    sizes: NDArray[np.int64],
    catalogue_notes: int,
    members: int,
) -> Plan:
    """A plan that reads about `members` members of these passages' lists, which have these sizes."""
    reads, units = sizes.copy(), np.empty_like(sizes)
    for row in range(len(notes)):
        for view in range(sizes.shape[1]):
            rarity_bits = np.log2((catalogue_notes + 10_000) / (sizes[row, view] + 1))
            units[row, view] = int(rarity_bits * (UNITS_PER_BIT / 2) * (np.float32(1) + novelty[notes[row]]))
    if reads.sum() > members:
        _cut_to_budget(reads, attentions, members)
    return Plan(notes, reads, units)


@kernel
def _cut_to_budget(sizes: NDArray[np.int64], attentions: NDArray[np.float32], members: int) -> None:
    """The lists that are shortest for their line's salience are read whole.

    Of a tune's other lists only the start is read, where a much-copied tune's source is.
    """
    views, flat_sizes, costs = sizes.shape[1], sizes.reshape(-1), np.empty(sizes.size)
    for row in range(len(sizes)):
        for view in range(views):
            costs[row * views + view] = sizes[row, view] / attentions[row]
    # Positive floats are in the same order as their bits, among which a bisection ends on an exact value.
    ranks = costs.view(np.int64)
    limit, long_lists = _least_rank_reaching(ranks, flat_sizes, 0.9 * members), 0
    for rank in ranks:
        long_lists += wide(rank >= limit)
    start_members = members // (10 * long_lists) + 16
    for row in range(len(sizes)):
        for view in range(views):
            if ranks[row * views + view] >= limit:
                sizes[row, view] = min(sizes[row, view], start_members * (attentions[row] > _TUNE_ATTENTION))


@borrowing_kernel
def _least_rank_reaching(ranks: NDArray[np.int64], sizes: NDArray[np.int64], members: float) -> int:
    """The lowest rank such that the lists up to it hold this many members."""
    low, high = 0, _HIGHEST_RANK
    while low < high:
        middle, total = low + (high - low) // 2, 0
        for index in range(len(ranks)):
            total += sizes[index] * (ranks[index] <= middle)
        low, high = (low, middle) if total >= members else (middle + 1, high)
    return low
