"""Compares two arrangements as wholes: their chords, and each one's lines against all the other's notes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide
from melstream.matching.agreement import Agreement, agreement_of, novelty_of
from melstream.matching.bipartite import Edge, Side
from melstream.matching.frames import CHROMA_UNITS, STRIDE, Frames, Harmony, lay_out, restatements
from melstream.matching.lines import FlatLines
from melstream.matching.roll import FRAME_SECONDS
from melstream.matching.signature import signatures_of, successions
from melstream.matching.warping import CHANCE_LIKENESS, warp

_LEAST_NOVELTY = 0.15
_KEYS_TRIED = 2
_ALIKE_CHORDS, _ALIKE_ONSETS = 0.3, 0.25


class Pace(NamedTuple):
    """The query's frames at one length, ready to align."""

    stretch: float
    frames: Frames
    rows: NDArray[np.float32]
    novelty: NDArray[np.float32]
    restated: tuple[NDArray[np.float32], NDArray[np.float32]]


class Warp(NamedTuple):
    """The best alignment of the query's frames with one source's."""

    score: float
    pairs: NDArray[np.int64]
    semitones: int
    pace: Pace


class HarmonyQuery:
    def __init__(self, harmony: Harmony) -> None:
        self.harmony = harmony
        self._restated = _restated(harmony.frames.chroma), _restated(_unit_frames(harmony.plain))
        self._stretches = 1.0, 2.0 if harmony.frame_seconds < FRAME_SECONDS else 0.5
        self._paces: dict[float, Pace] = {}

    def pace(self, stretch: float) -> Pace:
        """The frames, `stretch` times as long as usual."""
        if stretch not in self._paces:
            frames = self.harmony.frames if stretch == 1 else self.harmony.reframed(stretch)
            rows, novelty, detail, chords = _prepare(frames.chroma, *self._restated, stretch)
            self._paces[stretch] = Pace(stretch, frames, rows, novelty, (detail, chords))
        return self._paces[stretch]

    def successions(self) -> NDArray[np.float32]:
        """In the two likeliest keys, and with the two lengths of frame that another version is likeliest to have."""
        return np.vstack([successions(self.harmony, self.pace(each).frames, _KEYS_TRIED) for each in self._stretches])

    def signature_stretch(self, row: int) -> float:
        return self._stretches[row // _KEYS_TRIED]

    @cached_property
    def signatures(self) -> NDArray[np.int8]:
        return signatures_of(self.successions())

    def warp(self, source: NDArray[np.int8], stretch: float, semitones: int) -> Warp:
        pace = self.pace(stretch)
        return Warp(*warp(pace.rows, pace.novelty, source, semitones), semitones, pace)


def agreement(
    lines: FlatLines, source: tuple[FlatLines, Frames], found: Warp, wholes: tuple[float, float, float]
) -> Agreement:
    score, pairs, semitones, pace = found
    return agreement_of((lines, pace.frames), source, pace.restated, pairs, semitones, score, wholes)


def harmony_edge(
    lines: FlatLines, source: tuple[FlatLines, Frames], found: Warp, agreed: Agreement, weight_bits: float
) -> Edge:
    """The aligned frames as a passage. Its weight is shared among those that are alike and new."""
    shares = np.maximum(agreed.likeness - CHANCE_LIKENESS, np.float32(0.01)) * agreed.novelty
    place_bits = max(16.0, 1 - weight_bits)
    return Edge(
        Side(*_carrier(lines, found.pace.frames, found.pairs[:, 0].copy())),
        Side(*_carrier(*source, found.pairs[:, 1].copy())),
        (found.semitones + 6) % 12 - 6,
        agreed.likeness > _ALIKE_CHORDS,
        agreed.shared_onsets > _ALIKE_ONSETS,
        shares * np.float32((weight_bits + place_bits) / shares.sum()),
        place_bits,
        weight_bits,
        harmony=True,
    )


@kernel
def _carrier(
    lines: FlatLines, frames: Frames, numbers: NDArray[np.int64]
) -> tuple[int, NDArray[np.int64], NDArray[np.float32]]:
    """The line that plays in most of these frames, its first note from each frame on, and the frames' starts."""
    starts = np.empty(len(numbers), np.float32)
    for index in range(len(numbers)):
        starts[index] = max(frames.origin_beats + numbers[index] * frames.frame_beats, 0.0)
    best, most, notes, best_notes = 0, -1, np.empty(len(numbers), np.int64), np.empty(len(numbers), np.int64)
    for line in range(len(lines.saliences)):
        onsets, note, playing = lines.onsets_beats[lines.line_starts[line] : lines.line_starts[line + 1]], 0, 0
        for index in range(len(starts)):
            if playing + len(starts) - index <= most:
                break
            while note + 1 < len(onsets) and onsets[note] < starts[index]:
                note += 1
            notes[index] = note
            playing += 0 <= onsets[note] - starts[index] < 2 * frames.frame_beats
        if playing > most:
            best, most, notes, best_notes = line, playing, best_notes, notes
    return best, best_notes, starts


@kernel
def _unit_frames(plain: NDArray[np.float32]) -> NDArray[np.int8]:
    chroma = np.empty(plain.shape, np.int8)
    for frame in range(len(plain)):
        squares = 1e-3
        for pitch_class in range(12):
            squares += plain[frame, pitch_class] ** 2
        for pitch_class in range(12):
            chroma[frame, pitch_class] = plain[frame, pitch_class] * (CHROMA_UNITS / np.sqrt(squares))
    return chroma


@kernel
def _restated(chroma: NDArray[np.int8]) -> NDArray[np.float32]:
    rows = np.zeros(12 * STRIDE, np.float32)
    lay_out(chroma, wide(0), rows)
    return restatements(rows, len(chroma))[0]


@kernel
def _prepare(
    chroma: NDArray[np.int8], detail: NDArray[np.float32], chords: NDArray[np.float32], stretch: float
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    rows, values = np.zeros(12 * STRIDE, np.float32), np.empty((3, len(chroma)), np.float32)
    lay_out(chroma, wide(0), rows)
    for frame in range(len(chroma)):
        usual = min(int((frame + 0.5) * stretch), len(detail) - 1)
        values[0, frame] = novelty_of(detail[usual] - 0.1, _LEAST_NOVELTY)
        values[1, frame], values[2, frame] = detail[usual], chords[usual]
    return rows, values[0], values[1], values[2]
