"""Still piano rolls for the evidence file, which must show and print where no script runs."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from melstream.matching.results import Passage, Span
from melstream.melody import Line, Melody
from streams.dashboard.anchors import find_anchors
from streams.dashboard.exhibit import notes_of

WIDTH = 680

_MOST_BAR_LABELS = 16
_NOTES_PER_ROW = 72
_MOST_ROWS = 24  # A longer passage is drawn closer.
_MIDDLE_C = 60
_FEWEST_SEMITONES = 14
_NOTE_HEIGHT_LIMITS = (2.0, 7.0)


@dataclass(frozen=True, slots=True)
class DrawnNotes:
    pitches: NDArray[np.int64]
    starts_beats: NDArray[np.float64]
    ends_beats: NDArray[np.float64]

    @classmethod
    def of(cls, line: Line) -> "DrawnNotes":
        return cls(line.pitches.astype(np.int64), line.onsets_beats, line.onsets_beats + line.durations_beats)

    def in_one_octave(self) -> "DrawnNotes":
        return replace(self, pitches=_MIDDLE_C + self.pitches % 12)

    def between(self, start_beats: float, end_beats: float) -> "DrawnNotes":
        """Those that sound in the range, cut to fit it."""
        kept = (self.ends_beats > start_beats) & (self.starts_beats < end_beats)
        starts, ends = (beats[kept].clip(start_beats, end_beats) for beats in (self.starts_beats, self.ends_beats))
        return DrawnNotes(self.pitches[kept], starts, ends)


@dataclass(frozen=True, slots=True)
class Figure:
    """A stretch of one work, `WIDTH` units across, with room for the pitches from `low` to `high`."""

    melody: Melody
    start_beats: float
    end_beats: float
    low: int
    high: int
    height: int

    @classmethod
    def around(cls, melody: Melody, layers: list[DrawnNotes], height: int, start_beats: float) -> "Figure":
        pitches = np.concatenate([notes.pitches for notes in layers])
        margin = max(1, (_FEWEST_SEMITONES - int(np.ptp(pitches))) // 2)
        end_beats = max(float(notes.ends_beats.max()) for notes in layers if len(notes.pitches))
        return cls(melody, start_beats, end_beats, int(pitches.min()) - margin, int(pitches.max()) + margin, height)

    def x(self, beats: float) -> float:
        return round(float(self._across(np.float64(beats))), 1)

    def y(self, pitch: int) -> float:
        return round((self.high - pitch + 0.5) * self._row_height, 1)

    def path(self, notes: DrawnNotes, thickness: float = 1.0) -> str:
        """The notes as one SVG path. Those that start on the same spot are drawn once, which bounds its size."""
        height = float(np.clip(self._row_height, *_NOTE_HEIGHT_LIMITS)) * thickness
        lefts, rights = self._across(notes.starts_beats), self._across(notes.ends_beats)
        _, distinct = np.unique(notes.pitches * (WIDTH + 1) + lefts.astype(np.int64), return_index=True)
        widths = np.maximum(rights - lefts - 0.8, 1.0)
        return "".join(
            f"M{left:.1f} {self.y(pitch) - height / 2:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z"
            for pitch, left, width in zip(
                *(row[distinct].tolist() for row in (notes.pitches, lefts, widths)), strict=True
            )
        )

    @property
    def bars(self) -> list[tuple[int, float]]:
        """The number and position of as many bar lines as there is room to label."""
        starts = self.melody.timeline.bar_starts_beats(self.end_beats)
        shown = np.flatnonzero((starts >= self.start_beats) & (self._across(starts) < WIDTH - 20))
        labelled = starts[shown[:: len(shown) // _MOST_BAR_LABELS + 1]].tolist()
        return [(self.melody.timeline.written_bar_at(beats), self.x(beats)) for beats in labelled]

    @property
    def octaves(self) -> list[tuple[str, float]]:
        """The name and height of each C."""
        return [(f"C{pitch // 12 - 1}", self.y(pitch)) for pitch in range(self.low, self.high + 1) if pitch % 12 == 0]

    @property
    def _row_height(self) -> float:
        return self.height / (self.high - self.low + 1)

    def _across(self, beats: NDArray[np.float64] | np.float64) -> NDArray[np.float64]:
        return np.asarray((beats - self.start_beats) * WIDTH / (self.end_beats - self.start_beats or 1))


def whole_work(melody: Melody, spans: list[Span], height: int) -> tuple[Figure, str, str]:
    """The lines that hold a passage, or else the lead: their figure, the path of all notes, and of the matched."""
    lines = [DrawnNotes.of(melody.lines[index]) for index in sorted({span.line for span in spans} or {0})]
    matched = [DrawnNotes.of(notes_of(melody, span)) for span in spans]
    figure = Figure.around(melody, lines + matched, height, 0.0)
    return figure, "".join(map(figure.path, lines)), "".join(map(figure.path, matched))


def overlay(query: Melody, source: Melody, passage: Passage, height: int) -> list[tuple[Figure, str, str]]:
    """A passage in the query's key and tempo, wrapped into rows.

    Each row is a figure, the query's path and the source's thinner one.
    """
    under = DrawnNotes.of(notes_of(query, passage.query))
    over = _moved_to_fit(query, source, passage)
    if passage.basis == "harmony":
        under, over = under.in_one_octave(), over.in_one_octave()
    figure = Figure.around(query, [under, over], height, over.starts_beats.min(initial=passage.query.start_beats))
    row_count = min(math.ceil(passage.notes / _NOTES_PER_ROW), _MOST_ROWS)
    edges_beats = np.linspace(figure.start_beats, figure.end_beats, row_count + 1).tolist()
    rows = []
    for start, end in itertools.pairwise(edges_beats):
        row = replace(figure, start_beats=start, end_beats=end)
        rows.append((row, row.path(under.between(start, end), 1.2), row.path(over.between(start, end), 0.42)))
    return rows


def _moved_to_fit(query: Melody, source: Melody, passage: Passage) -> DrawnNotes:
    anchors = find_anchors(query, source, passage)
    notes = DrawnNotes.of(notes_of(source, passage.source))
    starts, ends = (
        np.interp(beats, anchors.source_beats, anchors.query_beats) for beats in (notes.starts_beats, notes.ends_beats)
    )
    return DrawnNotes(notes.pitches + passage.transposition_semitones, starts, ends)
