"""Plays a score as it is written: repeats in turn, and ties joined."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from melstream.errors import RefusedFile
from melstream.notation.performance import Performance, Staff
from melstream.notation.repeats import Signs, playing_order

WrittenNote = tuple[float, float, int, bool]
"""Beats from the start of its bar, length in beats, pitch, and whether it is tied to the next."""

_TIE_GAP_BEATS = 0.02
_LONGEST_BAR_BEATS = 1e6


class WrittenStaff(NamedTuple):
    name: str
    program: int
    bars: Sequence[Sequence[WrittenNote]]


@dataclass(slots=True)
class WrittenBar:
    """What holds for all the staves."""

    number: int
    beats: float = 0.0
    signs: Signs = field(default_factory=Signs)
    tempos: list[tuple[float, float]] = field(default_factory=list)
    """(beats from its start, beats a minute)."""


def nearest_key(semitones: float) -> int:
    """A quarter tone goes to the key below it."""
    return min(max(int(semitones + 0.45), 0), 127)


def play(staves: Sequence[WrittenStaff], bars: Sequence[WrittenBar], max_notes: int) -> Performance:
    order = playing_order([bar.signs for bar in bars])
    sizes = [sum(len(staff.bars[at]) for staff in staves if at < len(staff.bars)) for at in range(len(bars))]
    if sum(sizes[at] for at in order) > max_notes:
        raise RefusedFile(f"the score has too many notes with its repeats played: the limit is {max_notes:,}")
    if any(bar.beats > _LONGEST_BAR_BEATS for bar in bars):
        raise RefusedFile("the MusicXML is damaged: a note lasts for days")
    order = [at for at in order if bars[at].beats > 0]
    played = list(zip(order, accumulate((bars[at].beats for at in order), initial=0.0), strict=False))
    tempos = ((start + beats, per_minute) for at, start in played for beats, per_minute in bars[at].tempos)
    return Performance(
        [Staff(staff.name, staff.program % 128, _tied(staff.bars, played)) for staff in staves],
        [(bars[at].beats, bars[at].number) for at in order],
        sorted((beat, 60 / per_minute) for beat, per_minute in tempos if 1 <= per_minute <= 10_000),
    )


def _tied(bars: Sequence[Sequence[WrittenNote]], played: Sequence[tuple[int, float]]) -> list[tuple[float, float, int]]:
    notes: list[tuple[float, float, int]] = []
    open_ties: dict[int, int] = {}  # by pitch, the index of the note that is tied over
    for at, bar_start in played:
        for offset, length, pitch, tied in sorted(bars[at]) if at < len(bars) else ():
            start, held = bar_start + offset, open_ties.get(pitch)
            if held is not None and abs(notes[held][1] - start) <= _TIE_GAP_BEATS:
                notes[held] = notes[held][0], start + length, pitch
                del open_ties[pitch]
            else:
                held = len(notes)
                notes.append((start, start + length, pitch))
            if tied:
                open_ties[pitch] = held
    return notes
