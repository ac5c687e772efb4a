"""A whole arrangement: every part's notes, who plays them, and the map from beats to seconds and bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel
from melstream.midi.instruments import INSTRUMENTS
from melstream.midi.records import CHANNELS, UNSET, Records
from melstream.midi.timeline import Timeline

CHORD_SPREAD_BEATS = 0.1
"""How far apart a player's fingers may land on one chord."""

MAX_NAME_CHARACTERS = 60

_QUIETEST_AUDIBLE = 320  # velocity times level; about 68 dB below the loudest note


@dataclass(frozen=True, slots=True)
class Part:
    """What one player plays."""

    notes: Records
    """`NOTE` records in order of onset. A drum's pitch is its General MIDI key."""
    track: int
    """Counted from 0. In sheet music, the staff's place in the score."""
    channel: int | None
    """From 0 to 15. None if the part uses several, or comes from sheet music."""
    program: int
    name: str
    """The track's name, or the part's name in sheet music. It may be empty."""
    drums: bool
    silent: bool
    """None of its notes can be heard, because volume, expression or velocity is at or near zero."""

    @property
    def instrument(self) -> str:
        return "Drums" if self.drums else INSTRUMENTS[self.program]

    @property
    def label(self) -> str:
        """The part in a reviewer's words, such as "Melody (Flute), track 4, channel 1"."""
        named = self.name and self.name.casefold() != self.instrument.casefold()
        player = f"{self.name} ({self.instrument})" if named else self.instrument
        if self.notes["channel"].item(0) == UNSET:
            return f"{self.name or self.instrument}, staff {self.track + 1}"
        return f"{player}, track {self.track + 1}" + ("" if self.channel is None else f", channel {self.channel + 1}")


@dataclass(frozen=True)
class Score:
    """Notes are `NOTE` records timed in beats: part after part, each in order of onset. No part is empty."""

    notes: Records
    """The pitched notes."""
    part_bounds: NDArray[np.int64]
    """Pitched part `i` is `notes[part_bounds[i]:part_bounds[i + 1]]`."""
    drum_notes: Records
    drum_bounds: NDArray[np.int64]
    timeline: Timeline
    track_names: Sequence[str]
    members: tuple["Score", ...] = ()
    """For a pack, the scores of the members that were read, each timed from its own start."""

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        """The pitched parts, in the order of `part_bounds`, and then the drum parts."""
        return tuple(
            self._describe(notes[first:last])
            for notes, bounds in ((self.notes, self.part_bounds), (self.drum_notes, self.drum_bounds))
            for first, last in pairwise(bounds.tolist())
        )

    def _describe(self, notes: Records) -> Part:
        track, channel, program, drums, loudest = _summarise(notes)
        name = " ".join("".join(filter(str.isprintable, self.track_names[track][:MAX_NAME_CHARACTERS])).split())
        channel_number = None if channel == UNSET else channel % CHANNELS
        return Part(notes, track, channel_number, program, name, drums, loudest < _QUIETEST_AUDIBLE)


def gather_score(
    notes: Records, order: NDArray[np.intp], part_count: int, timeline: Timeline, track_names: Sequence[str]
) -> Score:
    """The score of notes whose `part` is below `part_count`, in any order. `order` sorts them by onset."""
    gathered, bounds = np.empty(len(notes), notes.dtype), np.zeros(2 * part_count + 1, np.int64)
    pitched_parts, all_parts = _gather_parts(notes, order, gathered, bounds)
    pitched = bounds.item(pitched_parts)
    part_bounds, drum_bounds = bounds[: pitched_parts + 1], bounds[pitched_parts : all_parts + 1] - pitched
    return Score(gathered[:pitched], part_bounds, gathered[pitched:], drum_bounds, timeline, track_names)


@borrowing_kernel
def _summarise(notes: Records) -> tuple[int, int, int, bool, int]:
    """A part's track, its channel if it has only one, its program, whether it is drums, and its loudest note."""
    middle = notes[len(notes) // 2]
    channel, loudest = middle["channel"], 0
    for index in range(len(notes)):
        loudest = max(loudest, notes[index]["velocity"] * notes[index]["level"])
        if notes[index]["channel"] != channel:
            channel = UNSET
    return middle["track"], channel, middle["program"], middle["drum"], loudest


@kernel
def _gather_parts(
    notes: Records, order: NDArray[np.intp], gathered: Records, bounds: NDArray[np.int64]
) -> tuple[int, int]:
    """Sort the notes by part, drums last, and number the parts afresh. Returns the counts of pitched and all parts."""
    half = len(bounds) // 2
    sizes, free, numbers = np.zeros(2 * half, np.int64), np.zeros(2 * half, np.int64), np.zeros(2 * half, np.int64)
    for index in range(len(notes)):
        sizes[notes[index]["part"] + half * notes[index]["drum"]] += 1
    count = pitched_count = 0
    for slot in range(2 * half):
        if sizes[slot]:
            free[slot], numbers[slot] = bounds[count], count
            bounds[count + 1] = bounds[count] + sizes[slot]
            count += 1
            pitched_count += slot < half
    for step in range(len(order)):
        note = notes[order[step]]
        slot = note["part"] + half * note["drum"]
        gathered[free[slot]] = note
        gathered[free[slot]]["part"] = numbers[slot]
        free[slot] += 1
    for part in range(count):
        _end_unreleased(gathered[bounds[part] : bounds[part + 1]])
    return pitched_count, count


@borrowing_kernel
def _end_unreleased(notes: Records) -> None:
    """End each note that was never released where its part next plays."""
    following = 0
    for index in range(len(notes)):
        note = notes[index]
        if not note["released"]:
            while following < len(notes) and notes[following]["start"] <= note["start"] + CHORD_SPREAD_BEATS:
                following += 1
            if following < len(notes):
                note["end"] = min(note["end"], notes[following]["start"])
