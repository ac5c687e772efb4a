"""A melody as BMM-Det and Clustering-Det describe it, and the fixed places at which both cut it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melstream.errors import RefusedFile
from melstream.melody import Melody

SEGMENT_NOTES = 7
STRIDE_NOTES = 6
MAX_NOTE_PAIRS = 200_000_000
"""The most that the lengths of two compared melodies may multiply to: about 14,000 notes each."""

_SHORTEST_BEATS = 1 / 64
_BAR_LINE_SLACK_BEATS = 1e-3


@dataclass(frozen=True, slots=True)
class Notes:
    """One entry per note in every array. Gaps between onsets may stand in for the lengths."""

    pitches: NDArray[Any]
    lengths_beats: NDArray[Any]
    downbeats: NDArray[np.bool_] | None = None
    """Whether the note sounds over the start of a bar."""
    velocities: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        for values in (self.lengths_beats, self.downbeats, self.velocities):
            if values is not None and len(values) != len(self.pitches):
                raise ValueError("every array must have one entry for each note")

    @classmethod
    def from_melody(cls, melody: Melody) -> "Notes":
        """The notes of the lead line."""
        line, bar_at = melody.lines[0], melody.timeline.bar_at
        before = line.onsets_beats - _BAR_LINE_SLACK_BEATS
        last = np.maximum(line.onsets_beats, before + line.durations_beats)
        return cls(line.pitches, line.durations_beats, bar_at(last) > bar_at(before), line.velocities)

    def __len__(self) -> int:
        return len(self.pitches)

    def intervals(self) -> NDArray[np.float32]:
        """Each pitch minus the one before; the first is 0."""
        steps = np.zeros(len(self), np.float32)
        np.subtract(self.pitches[1:], self.pitches[:-1], out=steps[1:], dtype=np.float32)
        return steps

    def length_ratios(self) -> NDArray[np.float32]:
        """How many times longer a note is than its predecessor. The opening note gets 1."""
        lengths = np.maximum(self.lengths_beats, _SHORTEST_BEATS, dtype=np.float32)
        ratios = np.ones(len(self), np.float32)
        np.divide(lengths[1:], lengths[:-1], out=ratios[1:])
        return ratios


def check_pair_size(query_notes: int, source_notes: int) -> None:
    """Refuse a pair whose table of distances would take too long to fill."""
    if query_notes * source_notes > MAX_NOTE_PAIRS:
        raise RefusedFile(
            f"melodies of {query_notes:,} and {source_notes:,} notes are too long to compare note by note: "
            f"their lengths may multiply to {MAX_NOTE_PAIRS:,} at most"
        )
