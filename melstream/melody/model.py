"""What is kept of a work: its melody lines, all its audible notes, and the map from beats to seconds and bars.

A beat is a quarter note, counted from the start of the file. Bars count from 1.
"""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.errors import check_format
from melstream.melody.ensemble import LENGTH_STEPS_PER_BEAT, Ensemble, empty_ensemble
from melstream.midi import Timeline

FORMAT_VERSION = 2
"""Version 1 ends after the lines."""

_MELODY_HEADER = struct.Struct("<IIII")  # version, lines, tempos, metres
_LINE_HEADER = struct.Struct("<IId")  # notes, bytes in the part's name, salience
_COUNT = struct.Struct("<I")
_NOTE_BYTES = 14
_ALIGNMENT_BYTES = 8


def inside(onsets_beats: NDArray[np.floating], ranges_beats: Iterable[tuple[float, float]]) -> NDArray[np.bool_]:
    """Whether each onset lies in any of the ranges, both ends included."""
    return _inside(onsets_beats.astype(np.float32, copy=False), np.array([*ranges_beats], float).reshape(-1, 2))


def covered_share(onsets_beats: NDArray[np.floating], ranges_beats: Iterable[tuple[float, float]]) -> float:
    return int(np.count_nonzero(inside(onsets_beats, ranges_beats))) / len(onsets_beats)


@kernel
def _inside(onsets_beats: NDArray[np.float32], ranges_beats: NDArray[np.float64]) -> NDArray[np.bool_]:
    found = np.zeros(len(onsets_beats), np.bool_)
    for row in range(len(ranges_beats)):
        # The slack absorbs the rounding of onsets to single precision.
        start = np.float32(ranges_beats[row, 0] - 1e-3 - 1e-6 * abs(ranges_beats[row, 0]))
        end = np.float32(ranges_beats[row, 1] + 1e-3 + 1e-6 * abs(ranges_beats[row, 1]))
        for note in range(len(found)):
            found[note] |= (onsets_beats[note] >= start) & (onsets_beats[note] <= end)
    return found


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

    def only(self, notes: NDArray[np.bool_]) -> "Line":
        arrays = self.pitches[notes], self.onsets_beats[notes], self.durations_beats[notes], self.velocities[notes]
        return Line(*arrays, self.part, self.salience)


@dataclass(frozen=True, slots=True)
class Melody:
    """A work's candidate tunes, the lead line first."""

    lines: tuple[Line, ...]
    timeline: Timeline
    ensemble: Ensemble = field(default_factory=empty_ensemble)
    """Empty for a work that plays one note at a time."""

    @classmethod
    def of_lines(cls, lines: Sequence[Line], timeline: Timeline) -> "Melody":
        """A work in which nothing sounds but these lines."""
        lengths = np.concatenate([line.durations_beats for line in lines]) * LENGTH_STEPS_PER_BEAT
        ensemble = Ensemble(
            np.concatenate([line.onsets_beats for line in lines], dtype=np.float32),
            lengths.clip(1, 255).astype(np.uint8),
            np.concatenate([line.pitches for line in lines]),
        )
        return cls(tuple(lines), timeline, ensemble if len(lines) > 1 else empty_ensemble())

    def within(self, ranges_beats: Iterable[tuple[float, float]]) -> "Melody":
        """Only the notes whose onsets lie in these ranges, both ends included. Lines left empty are dropped."""
        ranges = list(ranges_beats)
        lines = (line.only(inside(line.onsets_beats, ranges)) for line in self.lines)
        ensemble = self.ensemble.only(inside(self.ensemble.onsets_beats, ranges))
        return replace(self, lines=tuple(filter(len, lines)), ensemble=ensemble)

    def to_bytes(self) -> bytes:
        """A versioned, lossless encoding of 14 bytes for a note of a line, and 6 for a note of the ensemble."""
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
        pieces += (_COUNT.pack(len(self.ensemble.pitches)), *(array.tobytes() for array in self.ensemble))
        return b"".join([*pieces, self.timeline.labels_to_bytes()])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Melody":
        """The inverse of `to_bytes`. Raises `UnknownFormat` for another version's data."""
        version, line_count, tempo_count, metre_count = _MELODY_HEADER.unpack_from(data)
        if version != 1:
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
        ensemble = empty_ensemble()
        if version > 1:
            [count] = _COUNT.unpack_from(buffer, offset)
            offset += _COUNT.size
            ensemble = Ensemble(
                np.frombuffer(buffer, "<f4", count, offset),
                np.frombuffer(buffer, np.uint8, count, offset + 4 * count),
                np.frombuffer(buffer, np.uint8, count, offset + 5 * count),
            )
            offset += sum(array.nbytes for array in ensemble)
        timeline = Timeline.with_labels(changes[:tempo_count], changes[tempo_count:], data[offset:])
        return cls(tuple(lines), timeline, ensemble)
