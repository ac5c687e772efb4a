"""Joins arrays that lie in several files into one, without copying them.

Each file is mapped over its own stretch of one reserved range of addresses. All the processes of a machine then share
the files' pages, and a kernel still sees one flat array.
"""

import ctypes
import mmap
import os
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LARGEST_PAGE_BYTES = 1 << 16
_HUGE_PAGE_BYTES = 1 << 21
"""Linux can map this much of a file with one entry, which makes reading it at random much quicker."""
_MAP_FIXED = 0x10  # on Linux, macOS and the BSDs alike

# Python's own mmap cannot be told where to put a mapping.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64


class Piece(NamedTuple):
    """A stretch of an open file, and where in the joined array it belongs. All but the descriptor are in bytes."""

    descriptor: int
    offset: int
    size: int
    place: int


def mappable_offset(least_offset: int, size: int, place: int) -> int:
    """The next offset in a file from which a piece can be mapped to this place: both lie equally far into a page."""
    return least_offset + (place - least_offset) % (
        _HUGE_PAGE_BYTES if size > _HUGE_PAGE_BYTES else _LARGEST_PAGE_BYTES
    )


def joined(pieces: Iterable[Piece], kind: DTypeLike, rows: int) -> NDArray[Any]:
    """An array that holds the pieces, and zeros elsewhere. Only the zeros may be written to, and they are private.

    The files may be closed or deleted afterwards. They are let go when the array and all its views are.
    """
    memory = mmap.mmap(-1, rows * np.dtype(kind).itemsize + _HUGE_PAGE_BYTES, flags=mmap.MAP_PRIVATE)
    whole = np.frombuffer(memory, np.uint8)
    aligned = whole[-whole.ctypes.data % _HUGE_PAGE_BYTES :]
    for descriptor, offset, size, place in pieces:
        # A page that a piece shares with its neighbour cannot be mapped from either file, so it is copied.
        first = min(place + -place % mmap.PAGESIZE, place + size)
        stop = max((place + size) // mmap.PAGESIZE * mmap.PAGESIZE, first)
        for start, end in ((place, first), (stop, place + size)):
            aligned.data[start:end] = os.pread(descriptor, end - start, offset + start - place)
        if first < stop:
            _map_at(aligned.ctypes.data + first, stop - first, descriptor, offset + first - place)
    return np.frombuffer(aligned.data, kind, rows)


def _map_at(address: int, size: int, descriptor: int, offset: int) -> None:
    if _libc.mmap(address, size, mmap.PROT_READ, mmap.MAP_SHARED | _MAP_FIXED, descriptor, offset) != address:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    if sys.platform == "linux":
        # Else what is read back from the disk comes in small pages. It is only advice, so a refusal does not matter.
        _libc.madvise(ctypes.c_void_p(address), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)
