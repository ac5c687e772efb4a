"""Member lists: for each cluster, the passages in it, in the order their works were added.

The lists of one run of works are either sealed, and can then lie in a file, or still growing. A member is the note on
which its passage ends, counted from the run's first, above the low bits of that note's pitch.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel, prefetch, unsigned, wide

UNLISTED = -1
"""The key of a passage that joins no list: it starts before its line does, or only repeats an earlier one."""
PITCH_BITS = 4
PITCH_MASK = (1 << PITCH_BITS) - 1
"""A member's pitch only tells one transposition from another, and keeping it beside the note saves a cache miss."""
START, SIZE, _CAPACITY = range(3)

_SMALLEST_POOL = 1 << 16
_NOTES_FETCHED_AHEAD, _KEYS_FETCHED_AHEAD = 6, 16


class Listing(NamedTuple):
    """Note first_note + i has the pitch pitches[i], and belongs on each of the lists keys[i]."""

    keys: NDArray[np.int32]
    pitches: NDArray[np.uint8]
    first_note: int


class SealedLists(NamedTuple):
    """Lists end to end. Most are empty in a small segment, so only the others have an entry in `starts`."""

    directory: NDArray[np.uint32]
    """A row for every 32 keys: a bit for each that has members, and how many keys before them have."""
    starts: NDArray[np.uint32]
    members: NDArray[np.uint32]

    @classmethod
    def of(cls, list_count: int, batches: Callable[[], Iterable[Listing]]) -> "SealedLists":
        """The batches are gone through twice: counting first lets every list be laid out at its final size."""
        sizes = np.zeros(list_count, np.uint32)
        for batch in batches():
            count_members(batch.keys, sizes)
        is_used, ends = sizes > 0, sizes.cumsum(dtype=np.uint32)
        bits = np.packbits(is_used, bitorder="little").view(np.uint32)
        counts = np.bitwise_count(bits)
        directory = np.column_stack([bits, counts.cumsum(dtype=np.uint32) - counts])
        members, places = np.empty(ends[-1], np.uint32), ends - sizes
        starts = np.append(places[is_used], ends[-1])
        for batch in batches():
            _scatter(*batch, places, members)
        return cls(directory, starts, members)

    def find(self, keys: NDArray[np.int32], spans: NDArray[np.int64]) -> None:
        """Write the `START` and `SIZE` of each list in `members`, a row for each."""
        _find_sealed(self.directory, self.starts, keys, spans)


class GrowingLists:
    """Lists in one pool. A full list moves to the pool's end, and a full pool is packed into a larger one."""

    def __init__(self, list_count: int) -> None:
        self.members = np.empty(max(list_count, _SMALLEST_POOL), np.uint32)
        self._heads = np.zeros((list_count, 3), np.uint32)
        self._pool_used = 0

    def add(self, listing: Listing) -> None:
        done, self._pool_used = _append(self._heads, self.members, self._pool_used, *listing, 0)
        while done < listing.keys.size:
            # Packing pauses a matcher, and spare room costs no memory until a list moves into it.
            # Unlike numba, numpy asks for huge pages, which make random reads and writes quicker.
            larger = np.empty(3 * len(self.members), np.uint32)
            used = _pack(self._heads, self.members, larger)
            self.members = larger
            done, self._pool_used = _append(self._heads, larger, used, *listing, done)

    def find(self, keys: NDArray[np.int32], spans: NDArray[np.int64]) -> None:
        _find_growing(self._heads, keys, spans)


@kernel
def count_members(keys: NDArray[np.int32], sizes: NDArray[np.uint32]) -> None:
    for key in keys.flat:
        if key != UNLISTED:
            sizes[key] += 1


@borrowing_kernel
def _scatter(
    keys: NDArray[np.int32],
    pitches: NDArray[np.uint8],
    first_note: int,
    places: NDArray[np.uint32],
    members: NDArray[np.uint32],
) -> None:
    for note in range(len(keys)):
        for view in range(keys.shape[1]):
            if note + 2 * _NOTES_FETCHED_AHEAD < len(keys):
                prefetch(places, wide(keys[note + 2 * _NOTES_FETCHED_AHEAD, view]))
                prefetch(members, wide(places[keys[note + _NOTES_FETCHED_AHEAD, view]]))
            key = keys[note, view]
            if key != UNLISTED:
                members[places[key]] = (first_note + note) << PITCH_BITS | pitches[note] & PITCH_MASK
                places[key] += 1


@borrowing_kernel
def _find_sealed(
    directory: NDArray[np.uint32], starts: NDArray[np.uint32], keys: NDArray[np.int32], spans: NDArray[np.int64]
) -> None:
    # Neither loop has a branch, so that many of its cache misses are waited for at once.
    for index in range(len(keys)):
        key = max(wide(keys[index]), 0)
        bits, before = wide(directory[unsigned(key >> 5), 0]), wide(directory[unsigned(key >> 5), 1])
        spans[index, START] = before + _count_bits(bits & (1 << (key & 31)) - 1)
        spans[index, SIZE] = bits >> (key & 31) & wide(keys[index] != UNLISTED)
    for index in range(len(keys)):
        prefetch(starts, spans[min(index + _KEYS_FETCHED_AHEAD, len(keys) - 1), START])
        row = spans[index, START]
        start, stop = wide(starts[unsigned(row)]), wide(starts[unsigned(row + spans[index, SIZE])])
        spans[index, START], spans[index, SIZE] = start, stop - start


@borrowing_kernel
def _count_bits(word: int) -> int:
    """Of a 32-bit word."""
    pairs = word - (word >> 1 & 0x55555555)
    fours = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333)
    return ((fours + (fours >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24 & 0xFF


@borrowing_kernel
def _find_growing(heads: NDArray[np.uint32], keys: NDArray[np.int32], spans: NDArray[np.int64]) -> None:
    for index in range(len(keys)):
        prefetch(heads, wide(keys[min(index + _KEYS_FETCHED_AHEAD, len(keys) - 1)]) * heads.shape[1])
        key = keys[index]
        spans[index, START], spans[index, SIZE] = heads[key, START], wide(heads[key, SIZE]) * (key != UNLISTED)


@borrowing_kernel
def _pack(heads: NDArray[np.uint32], old: NDArray[np.uint32], new: NDArray[np.uint32]) -> int:
    """Move every list to the new pool, with a little room to grow. Returns the pool's use."""
    used = 0
    for key in range(len(heads)):
        size = wide(heads[key, SIZE])
        if size:
            for member in range(size):
                new[used + member] = old[heads[key, START] + member]
            heads[key, START], heads[key, _CAPACITY] = used, size + size // 8
            used += size + size // 8
    return used


@borrowing_kernel
def _append(
    heads: NDArray[np.uint32],
    pool: NDArray[np.uint32],
    pool_used: int,
    keys: NDArray[np.int32],
    pitches: NDArray[np.uint8],
    first_note: int,
    done: int,
) -> tuple[int, int]:
    """Go on after `done` keys, until the end or a full pool. Returns the keys done and the pool's use."""
    views = keys.shape[1]
    for note in range(done // views, len(keys)):
        # A list's head must have arrived before its end can be asked for.
        for view in range(views if note + 2 * _NOTES_FETCHED_AHEAD < len(keys) else 0):
            prefetch(heads, wide(keys[note + 2 * _NOTES_FETCHED_AHEAD, view]) * heads.shape[1])
            key = keys[note + _NOTES_FETCHED_AHEAD, view]
            prefetch(pool, wide(heads[key, START]) + wide(heads[key, SIZE]))
        for view in range(max(done - note * views, 0), views):
            key = keys[note, view]
            if key == UNLISTED:
                continue
            start, size = wide(heads[key, START]), wide(heads[key, SIZE])
            if size == heads[key, _CAPACITY]:
                capacity = size + size // 2 + 2
                if pool_used + capacity > len(pool):
                    return note * views + view, pool_used
                for member in range(size):
                    pool[pool_used + member] = pool[start + member]
                start = pool_used
                heads[key, START], heads[key, _CAPACITY] = start, capacity
                pool_used += capacity
            pool[start + size] = (first_note + note) << PITCH_BITS | pitches[note] & PITCH_MASK
            heads[key, SIZE] = size + 1
    return keys.size, pool_used
