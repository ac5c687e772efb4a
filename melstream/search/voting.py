"""Finds the members worth aligning: those that share a run of rare clusters with the query, in one key and in step.

The query is taken a block of passages at a time, and each block has its own share of the seeds, so that one
much-copied tune cannot crowd out the sources of the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel, prefetch, unsigned, wide
from melstream.matching.query import Query, Seeds
from melstream.search.members import ListArrays
from melstream.search.planning import UNITS_PER_BIT, Plan, plan_reads
from melstream.search.views import VIEW_INTERVALS

_BLOCK_PASSAGES = 24
_FEWEST_SEEDS_PER_BLOCK = 8
_DRIFT_SHIFT = 3
_MOST_UNITS = 1023
_FADE_UNITS_PER_NOTE = 3
_STRONG_UNITS = 44 * UNITS_PER_BIT
_EARLIEST_STRONG, _PINNED_STRONG = 4, 12
_ANCHOR_NOTES_BACK = 2
_PASSAGES_FETCHED_AHEAD, _MEMBERS_FETCHED_AHEAD, _MEMBERS_PER_CACHE_LINE = 2, 512, 16
_SCORE, _NOTE, _SOURCE_NOTE, _CELL = range(4)


class Eligible(NamedTuple):
    """Which members may be chosen: those of notes before `stop_note`, in works that `allowed` admits, if not empty."""

    stop_note: int
    first_notes: NDArray[np.int64]
    allowed: NDArray[np.bool_]
    pinned: NDArray[np.bool_]


class _Tally(NamedTuple):
    """Working memory. A cell packs a chain's tag (10 bits), last note (12) and score (10)."""

    cells: NDArray[np.uint32]
    votes: NDArray[np.uint32]
    hashes: NDArray[np.uint32]


def vote(
    query: Query,
    keys: NDArray[np.int32],
    lists: ListArrays,
    source_pitches: NDArray[np.uint8],
    eligible: Eligible,
    members: int,
    seed_count: int,
) -> tuple[Seeds, NDArray[np.float64]]:
    """About `seed_count` seeds and their chains' bits, from about `members` members of the lists that `keys` name."""
    plan = plan_reads(query.lines, query.surprise.novelty, keys, lists.heads, eligible.first_notes.item(-1), members)
    if not len(plan.notes):
        return np.zeros((0, 3), np.int64), np.zeros(0)
    blocks = max(round(len(plan.notes) / _BLOCK_PASSAGES), 1)
    quota = max(seed_count // blocks, _FEWEST_SEEDS_PER_BLOCK)
    bounds = np.arange(blocks + 1) * len(plan.notes) // blocks
    block_reads = int(np.add.reduceat(plan.reads.ravel(), bounds[:-1] * len(VIEW_INTERVALS)).max())
    cells = np.zeros(1 << min(max((3 * block_reads).bit_length(), 10), 20), np.uint32)
    tally = _Tally(cells, np.empty((block_reads + 1, 4), np.uint32), np.empty(block_reads, np.uint32))
    pairs = _vote(plan, bounds, query.lines.pitches, lists, eligible, quota, tally)
    return _seeds_of(pairs, query.lines.pitches, source_pitches), pairs[:, 2] / UNITS_PER_BIT


@kernel
def _seeds_of(pairs: NDArray[np.int64], pitches: NDArray[np.uint8], source_pitches: NDArray[np.uint8]) -> Seeds:
    seeds = np.empty((len(pairs), 3), np.int64)
    for row in range(len(pairs)):
        note, source_note = pairs[row, 0], pairs[row, 1]
        seeds[row, 0], seeds[row, 1] = note - _ANCHOR_NOTES_BACK, source_note - _ANCHOR_NOTES_BACK
        seeds[row, 2] = wide(pitches[note]) - wide(source_pitches[source_note])
    return seeds


@kernel
def _vote(
    plan: Plan,
    bounds: NDArray[np.int64],
    pitches: NDArray[np.uint8],
    lists: ListArrays,
    eligible: Eligible,
    quota: int,
    tally: _Tally,
) -> NDArray[np.int64]:
    """Rows of (note, source note, score). Block k is the plan's rows from `bounds[k]` up to `bounds[k + 1]`."""
    pairs, chosen = np.empty((len(bounds) * (quota + _EARLIEST_STRONG + _PINNED_STRONG), 3), np.int64), wide(0)
    for block in range(len(bounds) - 1):
        cast = _cast(plan, bounds[block], bounds[block + 1], pitches, lists, eligible.stop_note, quota, tally)
        chosen = _choose(tally.votes, _chain_ends(tally, cast, eligible), quota, eligible, pairs, chosen)
    return pairs[:chosen]


@borrowing_kernel
def _cast(
    plan: Plan,
    first_row: int,
    stop_row: int,
    pitches: NDArray[np.uint8],
    lists: ListArrays,
    stop_note: int,
    quota: int,
    tally: _Tally,
) -> int:
    """Read one block's lists. Returns how many votes were cast."""
    cast = wide(0)
    for row in range(first_row, stop_row):
        note, coming = plan.notes[row], min(row + _PASSAGES_FETCHED_AHEAD, len(plan.notes) - 1)
        for view in range(len(VIEW_INTERVALS)):
            for member in range(0, min(plan.reads[coming, view], _MEMBERS_FETCHED_AHEAD), _MEMBERS_PER_CACHE_LINE):
                prefetch(lists.notes, plan.starts[coming, view] + member)
                prefetch(lists.pitches, plan.starts[coming, view] + member)
            start, count, units = plan.starts[row, view], plan.reads[row, view], plan.units[row, view]
            # A lone member of a long list could never make the quota, so it counts only once a chain follows.
            least_units = units if count <= quota else units + 1
            passage = (note, wide(pitches[note]), units, VIEW_INTERVALS[view], least_units)
            members, member_pitches = lists.notes[start : start + count], lists.pitches[start : start + count]
            cast = _chain(members, member_pitches, passage, stop_note, tally, cast)
    return cast


@borrowing_kernel
def _chain(
    members: NDArray[np.uint32],
    member_pitches: NDArray[np.uint8],
    passage: tuple[int, ...],
    stop_note: int,
    tally: _Tally,
    cast: int,
) -> int:
    """Add one list's members to their chains."""
    (note, pitch, units, span, least_units), (cells, votes, hashes) = passage, tally
    units_per_note, mask, stamp = units // span, unsigned(len(cells) - 1), (note & 4095) << 10
    # Apart from the loop below, so that it is vectorised.
    for member in range(len(members)):
        chain = ((wide(members[member]) - note) >> _DRIFT_SHIFT << 8) + pitch - member_pitches[member]
        hashes[member] = chain * 0x2545F4914F6CDD1D >> 34
    for member in range(len(members)):
        index, tag = unsigned(hashes[member] >> 10) & mask, wide(hashes[member] & 1023)
        cell, score = wide(cells[index]), units
        since = (note - (cell >> 10)) & 4095
        faded = (cell & 1023) - _FADE_UNITS_PER_NOTE * max(since - span, 0)
        if cell >> 22 == tag:
            score = min(max(units, faded + min(since, span) * units_per_note), _MOST_UNITS)
            if score <= faded:
                continue
        cells[index] = cell + (score > faded) * ((tag << 22 | stamp | score) - cell)
        if score >= least_units and members[member] < stop_note:
            votes[cast, _SCORE], votes[cast, _NOTE], votes[cast, _SOURCE_NOTE] = score, note, members[member]
            votes[cast, _CELL] = tag << 22 | wide(index)
            cast += 1
    return cast


@borrowing_kernel
def _chain_ends(tally: _Tally, cast: int, eligible: Eligible) -> int:
    """Keep, at the front, only each eligible chain's last vote. Returns how many there are."""
    cells, votes, chains = tally.cells, tally.votes, 0
    for index in range(cast):
        score, note, source_note = votes[index, _SCORE], votes[index, _NOTE], votes[index, _SOURCE_NOTE]
        cell = cells[votes[index, _CELL] & (len(cells) - 1)]
        kept = (cell >> 22 != votes[index, _CELL] >> 22) | (cell & 0x3FFFFF == (note & 4095) << 10 | score)
        if len(eligible.allowed) and kept:
            kept = eligible.allowed[_slot(eligible.first_notes, source_note)]
        votes[chains, _SCORE], votes[chains, _NOTE], votes[chains, _SOURCE_NOTE] = score, note, source_note
        chains += kept
    return chains


@kernel
def _choose(
    votes: NDArray[np.uint32], chains: int, quota: int, eligible: Eligible, pairs: NDArray[np.int64], chosen: int
) -> int:
    """Append the block's best chains, then the pinned and the earliest among its other strong ones."""
    places = np.zeros(_MOST_UNITS + 1, np.int64)
    for index in range(chains):
        places[votes[index, _SCORE]] += 1
    # A counting sort: from here on, places[score] is where the next chain of that score goes.
    placed = 0
    for score in range(_MOST_UNITS, -1, -1):
        placed, places[score] = placed + places[score], placed
    picks = np.full(quota + _PINNED_STRONG + _EARLIEST_STRONG, -1)
    pinned = 0
    for index in range(chains):
        score, source_note = votes[index, _SCORE], votes[index, _SOURCE_NOTE]
        if places[score] < quota:
            picks[places[score]] = index
            places[score] += 1
        elif score >= _STRONG_UNITS:
            if pinned < _PINNED_STRONG and eligible.pinned[_slot(eligible.first_notes, source_note)]:
                picks[quota + pinned] = index
                pinned += 1
            later = index
            for rank in range(quota + _PINNED_STRONG, len(picks)):
                if later >= 0 and (picks[rank] < 0 or votes[later, _SOURCE_NOTE] < votes[picks[rank], _SOURCE_NOTE]):
                    picks[rank], later = later, picks[rank]
    for index in picks:
        if index >= 0:
            pairs[chosen, 0], pairs[chosen, 1] = votes[index, _NOTE], votes[index, _SOURCE_NOTE]
            pairs[chosen, 2] = votes[index, _SCORE]
            chosen += 1
    return chosen


@borrowing_kernel
def _slot(first_notes: NDArray[np.int64], note: int) -> int:
    low, high = 0, len(first_notes) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if first_notes[middle] <= note else (low, middle)
    return low
