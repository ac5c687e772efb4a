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
        channel = UNSET if self.channel is None else self.channel
        return _label(self.name, self.instrument, self.track, channel, self.notes["channel"].item(0) == UNSET)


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

    def label(self, number: int) -> str:
        """The label of a pitched part, without the cost of describing every part."""
        notes = self.notes[self.part_bounds.item(number) : self.part_bounds.item(number + 1)]
        track, channel, program, _, _, is_staff = _summarise(notes)
        return _label(self._name(track), INSTRUMENTS[program], track, channel, is_staff)

    def _describe(self, notes: Records) -> Part:
        track, channel, program, drums, loudest, _ = _summarise(notes)
        silent = loudest < _QUIETEST_AUDIBLE
        return Part(notes, track, None if channel == UNSET else channel, program, self._name(track), drums, silent)

    def _name(self, track: int) -> str:
        name = self.track_names[track][:MAX_NAME_CHARACTERS]
        return " ".join((name if name.isprintable() else "".join(filter(str.isprintable, name))).split())


def _label(name: str, instrument: str, track: int, channel: int, is_staff: bool) -> str:
    if is_staff:
        return f"{name or instrument}, staff {track + 1}"
    player = f"{name} ({instrument})" if name and name.casefold() != instrument.casefold() else instrument
    return f"{player}, track {track + 1}" + ("" if channel == UNSET else f", channel {channel + 1}")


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
def _summarise(notes: Records) -> tuple[int, int, int, bool, int, bool]:
    """A part's track, its only channel, its program, whether it is drums, its loudest note, and if it is a staff."""
    middle = notes[len(notes) // 2]
    channel, loudest = middle["channel"], 0
    for index in range(len(notes)):
        loudest = max(loudest, notes[index]["velocity"] * notes[index]["level"])
        if notes[index]["channel"] != channel:
            channel = UNSET
    channel = UNSET if channel == UNSET else channel % CHANNELS
    return middle["track"], channel, middle["program"], middle["drum"], loudest, notes[0]["channel"] == UNSET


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
