"""The catalogue's notes, in flat arrays that only grow at the end."""

import copy
import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melstream.matching.frames import Frames, Harmony
from melstream.matching.lines import FlatLines, Symbols, symbols_of
from melstream.matching.ngrams import NgramModel
from melstream.matching.outline import OUTLINE_WIDTH, lead_outline
from melstream.matching.roll import SLOTS_PER_FRAME
from melstream.matching.signature import SIGNATURE_WIDTH, signatures_of, successions
from melstream.matching.surprise import Levels, levels_of
from melstream.search.growing import grown

_BATCH_NOTES = 1 << 20
_BY_NOTE: dict[str, Any] = {
    "pitches": np.uint8,
    "gaps": np.uint8,
    "onsets_beats": np.float32,
    "pitch_levels": np.uint8,
    "rhythm_levels": np.uint8,
}
_BY_FRAME: dict[str, Any] = {"chroma": (np.int8, 12), "frame_onsets": (np.uint16, SLOTS_PER_FRAME)}
_BY_LINE: dict[str, Any] = {"saliences": np.float32, "line_slots": np.int32}
_BY_WORK: dict[str, Any] = {
    "numbers": np.int64,
    "fingerprints": np.int64,
    "outlines": (np.int8, OUTLINE_WIDTH),
    "signatures": (np.int8, SIGNATURE_WIDTH),
    "key_profiles": (np.float32, 12),
    "frame_grids": (np.float64, 3),  # the first frame's start and a frame's length in beats, and its length in seconds
    "present": np.bool_,
    "pinned": np.bool_,
}
_BOUNDS = ("line_starts", "first_lines", "first_notes", "first_frames")
"""These end with one entry more, the total."""
_TOTALLED_IN = (
    dict.fromkeys(_BY_NOTE, "first_notes")
    | dict.fromkeys(_BY_FRAME, "first_frames")
    | dict.fromkeys([*_BY_LINE, "line_starts"], "first_lines")
)
_NO_FRAMES = Frames(0.0, 0.0, np.zeros((0, 12), np.int8), np.zeros((0, SLOTS_PER_FRAME), np.uint16))
_ERASED_BY_WORK = ("fingerprints", "outlines", "signatures", "key_profiles", "frame_grids", "present")


class Works:
    """A work's slot is its place in the order of adding. A removed work leaves an empty one, until `compacted`."""

    def __init__(self) -> None:
        self._arrays = {name: np.zeros(0, kind) for name, kind in (_BY_NOTE | _BY_FRAME | _BY_LINE | _BY_WORK).items()}
        self._arrays |= {name: np.zeros(1, np.int64) for name in _BOUNDS}
        self._shared: set[str] = set()
        self.slots = self.present_count = 0

    def __getitem__(self, name: str) -> NDArray[Any]:
        """The used part of an array."""
        bounds = _TOTALLED_IN.get(name)
        length = self._arrays[bounds].item(self.slots) if bounds else self.slots
        return self._arrays[name][: length + (name in _BOUNDS)]

    @property
    def lines(self) -> FlatLines:
        return FlatLines._make(map(self.__getitem__, FlatLines._fields))

    @property
    def levels(self) -> Levels:
        return Levels(self["pitch_levels"], self["rhythm_levels"])

    def lines_of(self, slot: int) -> FlatLines:
        whole = FlatLines._make(map(self._arrays.__getitem__, FlatLines._fields))
        return whole.run(*self._arrays["first_lines"][slot : slot + 2].tolist())

    def frames_of(self, slot: int) -> Frames:
        """There are none if the work has no harmony."""
        frames = slice(*self._arrays["first_frames"][slot : slot + 2].tolist())
        origin_beats, frame_beats, _ = self._arrays["frame_grids"][slot].tolist()
        return Frames(origin_beats, frame_beats, self._arrays["chroma"][frames], self._arrays["frame_onsets"][frames])

    def lines_in(self, slots: NDArray[np.int64]) -> NDArray[np.int64]:
        """The index of every line of these works."""
        firsts = self["first_lines"][slots]
        counts = self["first_lines"][slots + 1] - firsts
        return np.repeat(firsts - counts.cumsum() + counts, counts) + np.arange(counts.sum())

    def first_note(self, slot: int) -> int:
        return int(self._arrays["first_notes"][slot])

    def slot_of(self, number: int) -> int | None:
        slot = int(self["numbers"].searchsorted(number))
        return slot if slot < self.slots and self["numbers"][slot] == number and self["present"][slot] else None

    def append(self, number: int, lines: FlatLines, symbols: Symbols, levels: Levels, harmony: Harmony | None) -> int:
        slot, line, note = self.slots, len(self["saliences"]), self.first_note(self.slots)
        if slot and number <= self["numbers"][-1]:
            raise ValueError(f"works are added in rising order, and {number} is not above {self['numbers'][-1]}")
        frame = self._arrays["first_frames"].item(slot)
        frames = harmony.frames if harmony else _NO_FRAMES
        for name, start, values in (
            ("chroma", frame, frames.chroma),
            ("frame_onsets", frame, frames.onsets),
            ("first_frames", slot + 1, [frame + len(frames.chroma)]),
            ("frame_grids", slot, [(frames.origin_beats, frames.frame_beats, harmony.frame_seconds if harmony else 0)]),
            ("key_profiles", slot, [harmony.mean if harmony else 0]),
            ("signatures", slot, signatures_of(successions(harmony, frames, 1)) if harmony else [0]),
            ("pitches", note, lines.pitches),
            ("gaps", note, lines.gaps),
            ("onsets_beats", note, lines.onsets_beats),
            ("pitch_levels", note, levels.pitch),
            ("rhythm_levels", note, levels.rhythm),
            ("saliences", line, lines.saliences),
            ("line_slots", line, [slot] * len(lines.saliences)),
            ("line_starts", line + 1, lines.line_starts[1:] + note),
            ("first_lines", slot + 1, [line + len(lines.saliences)]),
            ("first_notes", slot + 1, [note + len(lines.pitches)]),
            ("numbers", slot, [number]),
            ("fingerprints", slot, [fingerprint(lines)]),
            ("outlines", slot, [lead_outline(lines, symbols)]),
            ("present", slot, [True]),
            ("pinned", slot, [False]),
        ):
            array = self._arrays[name] = grown(self._arrays[name], start + len(values))
            array[start : start + len(values)] = values
        self.slots += 1
        self.present_count += 1
        return slot

    def erase(self, slot: int) -> None:
        # Copies of this object may share the arrays, and must go on seeing the work.
        for name in (*_BY_NOTE, *_BY_FRAME, *_ERASED_BY_WORK):
            self._own(name)
        for name in _BY_NOTE:
            self[name][self.first_note(slot) : self.first_note(slot + 1)] = 0
        for name in _BY_FRAME:
            self[name][slice(*self["first_frames"][slot : slot + 2])] = 0
        for name in _ERASED_BY_WORK:
            self[name][slot] = 0
        self.present_count -= 1

    def judge(self, ngrams: NgramModel) -> None:
        """Work out every note's surprise anew."""
        levels = Levels(*(np.zeros_like(old) for old in self.levels))
        for first_note, lines in self.batches():
            for whole, part in zip(levels, levels_of(lines, symbols_of(lines), ngrams), strict=True):
                whole[first_note : first_note + len(part)] = part
        self._arrays["pitch_levels"], self._arrays["rhythm_levels"] = levels

    def pin(self, slot: int) -> None:
        self._own("pinned")
        self["pinned"][slot] = True

    def batches(self) -> Iterator[tuple[int, FlatLines]]:
        """Every present work's lines in runs of bounded size, each with the index of its first note."""
        first_lines, first_notes, lines = self["first_lines"], self["first_notes"], self.lines
        cuts = np.flatnonzero(np.diff(first_notes[:-1] // _BATCH_NOTES) | np.diff(self["present"])) + 1
        for first, stop in zip([0, *cuts], [*cuts, self.slots], strict=True):
            if first < stop and self["present"][first]:
                yield int(first_notes[first]), lines.run(first_lines[first], first_lines[stop])

    def copy(self) -> "Works":
        """An independent copy that shares memory until either side changes what both hold."""
        twin = copy.copy(self)
        twin._arrays = self.to_arrays()
        self._shared = set(self._arrays)
        twin._shared = set(self._arrays)
        return twin

    def compacted(self) -> "Works":
        """A copy without the slots of removed works, whose later works therefore move to lower slots."""
        if self.present_count == self.slots:
            return self.copy()
        works = self["present"]
        lines = works[self["line_slots"]]
        notes, frames = (works.repeat(np.diff(self[bounds])) for bounds in ("first_notes", "first_frames"))
        groups = ((_BY_WORK, works), (_BY_LINE, lines), (_BY_NOTE, notes), (_BY_FRAME, frames))
        arrays = {name: self[name][kept] for names, kept in groups for name in names}
        for name in _BOUNDS:
            arrays[name] = np.append(0, np.diff(self[name])[lines if name == "line_starts" else works].cumsum())
        arrays["line_slots"] = (works.cumsum(dtype=np.int32) - 1)[arrays["line_slots"]]
        return Works.from_arrays(arrays)

    def _own(self, name: str) -> None:
        if name in self._shared:
            self._arrays[name] = self[name].copy()
            self._shared.remove(name)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {name: self[name] for name in self._arrays}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Works":
        works = cls()
        works._arrays = {name: arrays[name] for name in works._arrays}
        works.slots = len(works._arrays["numbers"])
        works.present_count = int(works["present"].sum())
        return works


def fingerprint(lines: FlatLines) -> int:
    """The same for lead lines of the same pitches."""
    digest = hashlib.blake2b(lines.pitches[: lines.line_starts[1]].tobytes(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
