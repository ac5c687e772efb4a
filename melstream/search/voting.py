"""Finds the members worth aligning: those that share a run of rare clusters with the query, in one key and in step.

The query is taken a block of passages at a time, and each block has its own share of the seeds, so that one
much-copied tune cannot crowd out the sources of the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide
from melstream.matching.query import Seeds
from melstream.search.members import SIZE, START, UNLISTED, ListArrays
from melstream.search.views import PITCH, VIEW_INTERVALS

_BLOCK_PASSAGES = 24
_DRIFT_SHIFT = 3
_CELLS = 1 << 16
_UNITS_PER_BIT = 4
_MOST_UNITS = 1023
_FADE_UNITS_PER_NOTE = 3
_STRONG_UNITS = 44 * _UNITS_PER_BIT
_EARLIEST_STRONG = 4
_ANCHOR_NOTES_BACK = 2


class Eligible(NamedTuple):
    """Which members may be chosen: those of notes before `stop_note`, in works that `allowed` admits, if given."""

    stop_note: int
    first_notes: NDArray[np.int64]
    allowed: NDArray[np.bool_]
    pinned: NDArray[np.bool_]


@kernel
def longest_read(keys: NDArray[np.int32], heads: NDArray[np.uint32], members: int) -> int:
    """The length to which lists are cut so that about this many members are read. Earlier works stay in."""
    sizes = np.zeros(keys.size, np.int64)
    for index, key in enumerate(keys.flat):
        sizes[index] = heads[key, SIZE] if key != UNLISTED else 0
    longest = members
    while longest > 64:
        total = 0
        for size in sizes:
            total += size if size <= longest else longest // 4
        if total <= members:
            break
        longest = longest * 4 // 5
    return longest


@kernel
def vote(
    keys: NDArray[np.int32],
    pitches: NDArray[np.uint8],
    novelty: NDArray[np.float32],
    lists: ListArrays,
    longest: int,
    seed_count: int,
    eligible: Eligible,
) -> Seeds:
    passages = 0
    for note in range(len(keys)):
        passages += keys[note, PITCH] != UNLISTED
    blocks = max((passages + _BLOCK_PASSAGES // 2) // _BLOCK_PASSAGES, 1)
    quota, total_notes = max(seed_count // blocks, 4), eligible.first_notes[-1] + 10_000
    seeds = np.empty((blocks * (quota + 4 * _EARLIEST_STRONG), 2), np.int64)
    cells = np.zeros(_CELLS, np.uint32)
    votes = np.empty(((passages // blocks + 1) * keys.shape[1] * longest, 4), np.uint32)
    seeded = cast = seen = block = 0
    for note in range(len(keys)):
        if keys[note, PITCH] == UNLISTED:
            continue
        for view in range(keys.shape[1]):
            if keys[note, view] != UNLISTED:
                start, size = (
                    wide(lists.heads[keys[note, view], START]),
                    wide(lists.heads[keys[note, view], SIZE]),
                )
                units = _UNITS_PER_BIT * np.log2(total_notes / (size + 1)) * (0.5 + 0.5 * novelty[note])
                stop = start + (size if size <= longest else longest // 4)
                passage = (note, wide(pitches[note]), int(units), VIEW_INTERVALS[view], eligible.stop_note)
                cast = _chain(lists.notes[start:stop], lists.pitches[start:stop], passage, cells, votes, cast)
        seen += 1
        if seen * blocks >= (block + 1) * passages:
            seeded = _choose(votes[:cast], cells, quota, eligible, seeds, seeded)
            block, cast = block + 1, 0
    return seeds[:seeded]


@kernel
def _chain(
    notes: NDArray[np.uint32],
    pitches: NDArray[np.uint8],
    passage: tuple[int, ...],
    cells: NDArray[np.uint32],
    votes: NDArray[np.uint32],
    cast: int,
) -> int:
    """Add one list's votes to their chains. A cell packs a chain's tag (10 bits), last note (12) and score (10)."""
    note, pitch, units, span, stop_note = passage
    units_per_note = units // span
    for member in range(len(notes)):
        source_note = wide(notes[member])
        if source_note >= stop_note:
            break
        chain = (((source_note - note) >> _DRIFT_SHIFT << 8) + pitch - pitches[member]) * 0x2545F4914F6CDD1D
        index, tag = chain >> 48 & (_CELLS - 1), chain >> 38 & 1023
        cell = wide(cells[index])
        since = (note - (cell >> 10)) & 4095
        faded = (cell & 1023) - _FADE_UNITS_PER_NOTE * max(since - span, 0)
        continues = cell >> 22 == tag
        score = min(max(units, faded + min(since, span) * units_per_note if continues else 0), _MOST_UNITS)
        gains = score > faded
        cells[index] = tag << 22 | (note & 4095) << 10 | score if gains else cell
        votes[cast, 0], votes[cast, 1], votes[cast, 2], votes[cast, 3] = score, note, source_note, tag << 22 | index
        cast += gains
    return cast


@kernel
def _choose(
    votes: NDArray[np.uint32], cells: NDArray[np.uint32], quota: int, eligible: Eligible, seeds: Seeds, seeded: int
) -> int:
    """Append the block's best chains, then the earliest and the pinned among its strong ones."""
    counts, chains = np.zeros(_MOST_UNITS + 2, np.int64), 0
    for index in range(len(votes)):
        score, note, source_note, place = votes[index, 0], votes[index, 1], votes[index, 2], votes[index, 3]
        cell = cells[place & (_CELLS - 1)]
        ends_chain = (cell >> 22 != place >> 22) | (cell & 0x3FFFFF == (note & 4095) << 10 | score)
        if len(eligible.allowed) and ends_chain:
            ends_chain = eligible.allowed[_slot(eligible.first_notes, source_note)]
        votes[chains, 0], votes[chains, 1], votes[chains, 2] = score, note, source_note
        counts[score] += ends_chain
        chains += ends_chain
    # A counting sort: from here on, counts[score] is where the next chain of that score goes.
    placed = 0
    for score in range(_MOST_UNITS, -1, -1):
        placed, counts[score] = placed + counts[score], placed
    extra = seeded + min(chains, quota)
    earliest, pinned = np.full(_EARLIEST_STRONG, -1), 0
    for index in range(chains):
        score = votes[index, 0]
        if counts[score] < quota:
            _seed(votes, index, seeds, seeded + counts[score])
            counts[score] += 1
        elif score >= _STRONG_UNITS:
            if pinned < 3 * _EARLIEST_STRONG and eligible.pinned[_slot(eligible.first_notes, votes[index, 2])]:
                _seed(votes, index, seeds, extra + pinned)
                pinned += 1
            loser = index
            for rank in range(_EARLIEST_STRONG):
                if loser >= 0 and (earliest[rank] < 0 or votes[loser, 2] < votes[earliest[rank], 2]):
                    earliest[rank], loser = loser, earliest[rank]
    extra += pinned
    for index in earliest:
        if index >= 0:
            _seed(votes, index, seeds, extra)
            extra += 1
    return extra


@kernel
def _seed(votes: NDArray[np.uint32], index: int, seeds: Seeds, row: int) -> None:
    seeds[row, 0], seeds[row, 1] = votes[index, 1] - _ANCHOR_NOTES_BACK, votes[index, 2] - _ANCHOR_NOTES_BACK


@kernel
def _slot(first_notes: NDArray[np.int64], note: int) -> int:
    low, high = 0, len(first_notes) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if first_notes[middle] <= note else (low, middle)
    return low
