"""Member lists: for each cluster, the passages in it, in the order their works were added."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, prefetch, wide

UNLISTED = -1
"""The key of a passage that joins no list: it starts before its line does, or only repeats an earlier one."""
START, SIZE, CAPACITY = range(3)

_SMALLEST_POOL = 1 << 16
_NOTES_FETCHED_AHEAD = 6
_LARGEST_POOL = (1 << 32) - 1
MOST_MEMBERS = 3_000_000_000
"""Places in the pool are 32-bit numbers, and lists need room to move."""


class ListArrays(NamedTuple):
    """Row k of `heads` says where list k lies in the pool. A member's pitch is kept beside it to save a cache miss."""

    heads: NDArray[np.uint32]
    notes: NDArray[np.uint32]
    pitches: NDArray[np.uint8]


class MemberLists:
    """Growable lists in one pool. A full list moves to the pool's end, and a full pool is packed into a larger one."""

    def __init__(self, list_count: int) -> None:
        self.arrays = _empty_pool(np.zeros((list_count, 3), np.uint32), _SMALLEST_POOL)
        self._pool_used = 0

    def reserve(self, sizes: NDArray[np.uint32]) -> None:
        """Pack the lists, with room for these sizes and a little more."""
        heads = np.empty_like(self.arrays.heads)
        self._pool_used = _lay_out(sizes, heads)
        if self._pool_used > MOST_MEMBERS:
            raise OverflowError(f"a catalogue holds at most {MOST_MEMBERS:,} members of clusters")
        # Packing pauses a matcher, and spare room costs no memory until a list moves into it.
        spare = 2 * self._pool_used + len(heads)
        packed = _empty_pool(heads, min(self._pool_used + spare + _SMALLEST_POOL, _LARGEST_POOL))
        _move_all(self.arrays, packed)
        self.arrays = packed

    def add(self, keys: NDArray[np.int32], pitches: NDArray[np.uint8], first_note: int) -> None:
        """List note first_note + i under each of keys[i]."""
        done = 0
        while True:
            done, self._pool_used = _append(self.arrays, self._pool_used, keys, pitches, first_note, done)
            if done == keys.size:
                return
            self.reserve(self.arrays.heads[:, SIZE].copy())

    def members(self, keys: NDArray[np.int64], most: int) -> NDArray[np.int64]:
        """The notes on these lists, list after list, up to `most` of them."""
        return _members(self.arrays, keys, most)

    def remove(self, keys: NDArray[np.int32], first_note: int) -> None:
        """Undo the `add` that had these keys."""
        bounds = np.array([first_note, first_note + len(keys)], np.uint32)
        for key in np.unique(keys[keys != UNLISTED]).tolist():
            start, size, _ = self.arrays.heads[key].tolist()
            notes, pitches = self.arrays.notes[start : start + size], self.arrays.pitches[start : start + size]
            first, stop = notes.searchsorted(bounds).tolist()
            kept = self.arrays.heads[key, SIZE] = size - (stop - first)
            notes[first:kept], pitches[first:kept] = notes[stop:], pitches[stop:]


def _empty_pool(heads: NDArray[np.uint32], size: int) -> ListArrays:
    return ListArrays(heads, np.empty(size, np.uint32), np.empty(size, np.uint8))


@kernel
def _members(lists: ListArrays, keys: NDArray[np.int64], most: int) -> NDArray[np.int64]:
    notes, count = np.empty(most, np.int64), 0
    for key in keys:
        for member in range(min(wide(lists.heads[key, SIZE]), most - count)):
            notes[count] = lists.notes[lists.heads[key, START] + member]
            count += 1
    return notes[:count]


@kernel
def count_members(keys: NDArray[np.int32], sizes: NDArray[np.uint32]) -> None:
    for key in keys.flat:
        if key != UNLISTED:
            sizes[key] += 1


@kernel
def _lay_out(sizes: NDArray[np.uint32], heads: NDArray[np.uint32]) -> int:
    used = 0
    for key in range(len(sizes)):
        capacity = wide(sizes[key]) + wide(sizes[key]) // 8
        heads[key, START], heads[key, CAPACITY] = used, capacity
        used += capacity
    return used


@kernel
def _move_all(old: ListArrays, new: ListArrays) -> None:
    for key in range(len(old.heads)):
        new.heads[key, SIZE] = old.heads[key, SIZE]
        for member in range(old.heads[key, SIZE]):
            new.notes[new.heads[key, START] + member] = old.notes[old.heads[key, START] + member]
            new.pitches[new.heads[key, START] + member] = old.pitches[old.heads[key, START] + member]


@kernel
def _append(
    lists: ListArrays, pool_used: int, keys: NDArray[np.int32], pitches: NDArray[np.uint8], first_note: int, done: int
) -> tuple[int, int]:
    """Go on after `done` keys, until the end or a full pool. Returns the keys done and the pool's use."""
    heads, pool_notes, pool_pitches = lists
    views = keys.shape[1]
    for note in range(done // views, len(keys)):
        # A list's head must have arrived before its end can be asked for.
        for view in range(views if note + 2 * _NOTES_FETCHED_AHEAD < len(keys) else 0):
            prefetch(heads, wide(keys[note + 2 * _NOTES_FETCHED_AHEAD, view]) * heads.shape[1])
            key = keys[note + _NOTES_FETCHED_AHEAD, view]
            end = wide(heads[key, START]) + wide(heads[key, SIZE])
            prefetch(pool_notes, end)
            prefetch(pool_pitches, end)
        for view in range(max(done - note * views, 0), views):
            key = keys[note, view]
            if key == UNLISTED:
                continue
            start, size = wide(heads[key, START]), wide(heads[key, SIZE])
            if size == heads[key, CAPACITY]:
                capacity = size + size // 2 + 2
                if pool_used + capacity > len(pool_notes):
                    return note * views + view, pool_used
                for member in range(size):
                    pool_notes[pool_used + member] = pool_notes[start + member]
                    pool_pitches[pool_used + member] = pool_pitches[start + member]
                start = pool_used
                heads[key, START], heads[key, CAPACITY] = start, capacity
                pool_used += capacity
            pool_notes[start + size], pool_pitches[start + size] = first_note + note, pitches[note]
            heads[key, SIZE] = size + 1
    return keys.size, pool_used
