"""Plays the file through once, to learn each note's time in beats, its instrument, and whether it is a drum."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide
from melstream.errors import RefusedFile
from melstream.midi.container import read_header
from melstream.midi.parts import number_parts
from melstream.midi.records import (
    BANK,
    CHANNELS,
    DRUM_CHANNEL,
    DRUM_MODE,
    METRE,
    NOTE,
    PORTS,
    PROGRAM,
    RESET,
    ROLAND_GS,
    TEMPO,
    UNSET,
    YAMAHA_XG,
    Records,
)
from melstream.midi.timeline import DEFAULT_BEATS_PER_BAR, DEFAULT_SECONDS_PER_BEAT, Timeline
from melstream.midi.tracks import read_tracks

CHORD_SPREAD_BEATS = 0.1
"""How far apart a player's fingers may land on one chord."""

_GM2_DRUM_BANK = 120
_GM2_PITCHED_BANK = 121
_XG_FIRST_DRUM_BANK = 126
_SLOTS = PORTS * CHANNELS


@dataclass(frozen=True, slots=True)
class Score:
    """A file's pitched notes, as `NOTE` records timed in beats: part after part, each in order of onset."""

    notes: Records
    part_bounds: NDArray[np.int64]
    """Part `i` is `notes[part_bounds[i]:part_bounds[i + 1]]`. A part that had only drums is empty."""
    timeline: Timeline


def read_score(data: bytes) -> Score:
    """Read a Standard MIDI File. Raises `RefusedFile` if it is something else, too large, or has no pitched note."""
    header = read_header(data)
    notes, changes = read_tracks(data, header)
    part_bounds = np.zeros(number_parts(notes) + 1, np.int64)
    note_order = notes["start"].argsort(kind="stable")
    tempos, metres = np.empty((len(changes) + 1, 2)), np.empty((len(changes) + 1, 2))
    tempo_count, metre_count = _play(
        notes,
        note_order,
        changes,
        changes["tick"].argsort(kind="stable"),
        header.ticks_per_beat,
        header.ticks_per_second,
        tempos,
        metres,
    )
    pitched = np.empty(len(notes), NOTE)
    _gather_parts(notes, note_order, pitched, part_bounds)
    if part_bounds[-1] == 0:
        raise RefusedFile("the MIDI file has only percussion (drums), so no melody")
    timeline = Timeline(tempos[:tempo_count].copy(), metres[:metre_count].copy())
    return Score(pitched[: part_bounds[-1]], part_bounds, timeline)


@kernel
def _play(
    notes: Records,
    note_order: NDArray[np.intp],
    changes: Records,
    change_order: NDArray[np.intp],
    ticks_per_beat: float,
    ticks_per_second: float,
    tempos: NDArray[np.float64],
    metres: NDArray[np.float64],
) -> tuple[int, int]:
    """Retime the notes in beats and unset the part of drums. Returns the rows written to `tempos` and `metres`."""
    programs = np.zeros(_SLOTS, np.int64)
    banks = np.zeros(_SLOTS, np.int64)  # these two hold one more than the value, so that 0 is unset
    drum_modes = np.zeros(_SLOTS, np.int64)
    tempos[0, 0], tempos[0, 1] = 0.0, DEFAULT_SECONDS_PER_BEAT
    metres[0, 0], metres[0, 1] = 0.0, DEFAULT_BEATS_PER_BAR
    tempo_count = metre_count = wide(1)
    standard = wide(UNSET)
    # With SMPTE time a tick is a part of a second, so each tempo change starts a new scale of beats.
    scale = ticks_per_beat + ticks_per_second * DEFAULT_SECONDS_PER_BEAT
    origin_tick = origin_beats = last_end = 0.0
    applied = 0
    for step in range(len(notes) + 1):
        until = notes[note_order[step]]["start"] if step < len(notes) else last_end
        while applied < len(changes) and changes[change_order[applied]]["tick"] <= until:
            change = changes[change_order[applied]]
            applied += 1
            kind, channel, value = change["kind"], change["channel"], change["value"]
            beats = origin_beats + (change["tick"] - origin_tick) / scale
            if kind == TEMPO:
                tempo_count = _append_change(tempos, tempo_count, beats, value)
                if ticks_per_second:
                    origin_tick, origin_beats, scale = change["tick"], beats, ticks_per_second * value
            elif kind == METRE:
                metre_count = _append_change(metres, metre_count, beats, value)
            elif kind == PROGRAM:
                programs[channel] = value
            elif kind == BANK:
                banks[channel] = value + 1
            elif kind == DRUM_MODE:
                drum_modes[channel] = value + 1
            elif kind == RESET:
                standard = int(value)
                for slot in range(channel, channel + CHANNELS):
                    drum_modes[slot] = 0
        if step == len(notes):
            break
        note = notes[note_order[step]]
        last_end = max(last_end, note["end"])
        note["start"] = origin_beats + (note["start"] - origin_tick) / scale
        note["end"] = origin_beats + (note["end"] - origin_tick) / scale
        # A track's own choice of sound wins, since exports put many instruments on one channel.
        channel = note["channel"]
        if note["program"] == UNSET:
            note["program"] = programs[channel]
            if note["bank"] == UNSET:
                note["bank"] = banks[channel] - 1
        if not note["rotating"] and _is_drum(channel, note["bank"], drum_modes[channel] - 1, standard):
            note["part"] = UNSET
    return tempo_count, metre_count


@kernel
def _append_change(rows: NDArray[np.float64], count: int, beats: float, value: float) -> int:
    if rows[count - 1, 0] >= beats:
        count -= 1
    if count > 0 and rows[count - 1, 1] == value:
        return count
    rows[count, 0], rows[count, 1] = beats, value
    return count + 1


@kernel
def _is_drum(channel: int, bank: int, drum_mode: int, standard: int) -> bool:
    if drum_mode != UNSET:
        return drum_mode == 1
    # On a GS instrument, the banks that XG keeps for drums hold pitched sounds.
    if bank == _GM2_DRUM_BANK or (bank >= _XG_FIRST_DRUM_BANK and standard != ROLAND_GS):
        return True
    if bank == _GM2_PITCHED_BANK or (bank == 0 and standard == YAMAHA_XG):
        return False
    return channel % CHANNELS == DRUM_CHANNEL


@kernel
def _gather_parts(notes: Records, order: NDArray[np.intp], pitched: Records, bounds: NDArray[np.int64]) -> None:
    """Sort the pitched notes by part, and end each note that was never released where its part next plays."""
    free = np.zeros(len(bounds), np.int64)
    for index in range(len(notes)):
        if notes[index]["part"] != UNSET:
            bounds[notes[index]["part"] + 1] += 1
    for part in range(1, len(bounds)):
        bounds[part] += bounds[part - 1]
        free[part] = bounds[part]
    for step in range(len(order)):
        part = notes[order[step]]["part"]
        if part != UNSET:
            pitched[free[part]] = notes[order[step]]
            free[part] += 1
    for part in range(len(bounds) - 1):
        following = bounds[part]
        for index in range(bounds[part], bounds[part + 1]):
            note = pitched[index]
            if not note["released"]:
                while following < free[part] and pitched[following]["start"] <= note["start"] + CHORD_SPREAD_BEATS:
                    following += 1
                if following < free[part]:
                    note["end"] = min(note["end"], pitched[following]["start"])
