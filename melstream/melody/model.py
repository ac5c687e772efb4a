"""What is kept of a work: its melody lines, and the map from beats to seconds and bars.

A beat is a quarter note, counted from the start of the file. Bars count from 1.
"""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from melstream.errors import check_format
from melstream.midi import Timeline

FORMAT_VERSION = 1

_MELODY_HEADER = struct.Struct("<IIII")  # version, lines, tempos, metres
_LINE_HEADER = struct.Struct("<IId")  # notes, bytes in the part's name, salience
_NOTE_BYTES = 14
_ALIGNMENT_BYTES = 8


@dataclass(frozen=True, slots=True)
class Line:
    """One note at a time, with strictly rising onsets. Every array has one entry per note."""

    pitches: NDArray[np.uint8]
    onsets_beats: NDArray[np.float64]
    durations_beats: NDArray[np.float32]
    velocities: NDArray[np.uint8]
    part: str
    """Where in the arrangement the line lies, in a reviewer's words."""
    salience: float
    """From 0 to 1: how likely the line is to carry a tune and not an accompaniment."""

    def __len__(self) -> int:
        return len(self.pitches)


@dataclass(frozen=True, slots=True)
class Melody:
    """A work's candidate tunes, the lead line first."""

    lines: tuple[Line, ...]
    timeline: Timeline

    def to_bytes(self) -> bytes:
        """A versioned, lossless encoding of 14 bytes a note."""
        tempos, metres = self.timeline.tempos, self.timeline.metres
        pieces = [
            _MELODY_HEADER.pack(FORMAT_VERSION, len(self.lines), len(tempos), len(metres)),
            tempos.astype("<f8", copy=False).tobytes(),
            metres.astype("<f8", copy=False).tobytes(),
        ]
        for line in self.lines:
            part = line.part.encode()
            pieces += (
                _LINE_HEADER.pack(len(line), len(part), line.salience),
                line.onsets_beats.astype("<f8", copy=False).tobytes(),
                line.durations_beats.astype("<f4", copy=False).tobytes(),
                line.pitches.astype(np.uint8, copy=False).tobytes(),
                line.velocities.astype(np.uint8, copy=False).tobytes(),
                part,
                bytes(-(len(line) * _NOTE_BYTES + len(part)) % _ALIGNMENT_BYTES),
            )
        return b"".join(pieces)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Melody":
        """The inverse of `to_bytes`. Raises `UnknownFormat` for another version's data."""
        version, line_count, tempo_count, metre_count = _MELODY_HEADER.unpack_from(data)
        check_format("The melody", version, FORMAT_VERSION)
        # Writable and aligned like a freshly read melody's arrays, or numba would compile each kernel twice.
        buffer = bytearray(data)
        changes: NDArray[np.float64] = np.ndarray((tempo_count + metre_count, 2), "<f8", buffer, _MELODY_HEADER.size)
        offset = _MELODY_HEADER.size + changes.nbytes
        lines = []
        for _ in range(line_count):
            count, part_bytes, salience = _LINE_HEADER.unpack_from(buffer, offset)
            offset += _LINE_HEADER.size
            part_offset = offset + count * _NOTE_BYTES
            lines.append(
                Line(
                    onsets_beats=np.frombuffer(buffer, "<f8", count, offset),
                    durations_beats=np.frombuffer(buffer, "<f4", count, offset + 8 * count),
                    pitches=np.frombuffer(buffer, np.uint8, count, offset + 12 * count),
                    velocities=np.frombuffer(buffer, np.uint8, count, offset + 13 * count),
                    part=buffer[part_offset : part_offset + part_bytes].decode(),
                    salience=salience,
                )
            )
            offset = part_offset + part_bytes
            offset += -offset % _ALIGNMENT_BYTES
        return cls(tuple(lines), Timeline(changes[:tempo_count], changes[tempo_count:]))
