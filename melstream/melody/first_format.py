"""Reads a melody that was stored in format 1, which holds its timeline and its lines, uncompressed."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melstream.midi import Timeline

_MELODY_HEADER = struct.Struct("<IIII")  # version, lines, tempos, metres
_LINE_HEADER = struct.Struct("<IId")  # notes, bytes in the part's name, salience
_NOTE_BYTES = 14
_ALIGNMENT_BYTES = 8


def read_first_format(data: bytes) -> tuple[list[tuple[Any, ...]], Timeline]:
    """The fields of each `Line`, and the timeline."""
    _, line_count, tempo_count, metre_count = _MELODY_HEADER.unpack_from(data)
    # Writable and aligned like a freshly read melody's arrays, or numba would compile each kernel twice.
    buffer = bytearray(data)
    changes: NDArray[np.float64] = np.ndarray((tempo_count + metre_count, 2), "<f8", buffer, _MELODY_HEADER.size)
    offset = _MELODY_HEADER.size + changes.nbytes
    lines = []
    for _ in range(line_count):
        count, part_bytes, salience = _LINE_HEADER.unpack_from(buffer, offset)
        offset += _LINE_HEADER.size
        part_offset = offset + count * _NOTE_BYTES
        onsets_beats = np.frombuffer(buffer, "<f8", count, offset)
        durations_beats = np.frombuffer(buffer, "<f4", count, offset + 8 * count)
        pitches = np.frombuffer(buffer, np.uint8, count, offset + 12 * count)
        velocities = np.frombuffer(buffer, np.uint8, count, offset + 13 * count)
        part = buffer[part_offset : part_offset + part_bytes].decode()
        lines.append((pitches, onsets_beats, durations_beats, velocities, part, salience))
        offset = part_offset + part_bytes
        offset += -offset % _ALIGNMENT_BYTES
    return lines, Timeline(changes[:tempo_count], changes[tempo_count:])
