"""Packs columns of numbers into few bytes, losslessly and quickly.

Music repeats itself, and so LZ4 shrinks it well. Only onsets never repeat, so their differences are stored instead.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cramjam
import numpy as np
from numpy.typing import NDArray


class Column(NamedTuple):
    dtype: np.dtype[Any]
    rises: bool = False


def pack(columns: Sequence[Column], pieces: Sequence[Iterable[NDArray[Any]]]) -> bytes:
    """Each column is made of its pieces, end to end. Wider columns go first, so that all are aligned."""
    parts = []
    for (dtype, rises), own_pieces in zip(columns, pieces, strict=True):
        values = np.concatenate([np.empty(0, dtype), *own_pieces], dtype=dtype, casting="unsafe")
        if rises:
            bits = _bits(values)
            bits[1:] = bits[1:] - bits[:-1]
        parts.append(values.data)
    return bytes(cramjam.lz4.compress_block(b"".join(parts), store_size=False))


def unpack(columns: Sequence[Column], lengths: Sequence[int], packed: bytes) -> list[NDArray[Any]]:
    """The columns, writable and aligned like any new array, or numba would compile each kernel twice."""
    sizes = [length * column.dtype.itemsize for column, length in zip(columns, lengths, strict=True)]
    buffer, offset, arrays = np.empty(sum(sizes), np.uint8), 0, []
    if cramjam.lz4.decompress_block_into(packed, buffer.data, output_len=len(buffer)) != len(buffer):
        raise ValueError("the stored notes are cut short")
    for (dtype, rises), length, size in zip(columns, lengths, sizes, strict=True):
        arrays.append(np.ndarray(length, dtype, buffer, offset))
        offset += size
        if rises:
            bits = _bits(arrays[-1])
            np.add.accumulate(bits, dtype=bits.dtype, out=bits)
    return arrays


def _bits(values: NDArray[Any]) -> NDArray[np.unsignedinteger]:
    """The floats as whole numbers, whose differences and sums round nothing."""
    return values.view(f"<u{values.itemsize}")
