"""Reads the track chunks into notes and changes, as forgivingly as a player does.

The header's track count is ignored, and a chunk's length is believed only if it leads to another chunk.
Bytes arrive widened to int16, so that all arithmetic on them is signed.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide
from melstream.errors import RefusedFile
from melstream.midi.container import Header
from melstream.midi.keys import KEY, KEY_COUNT, QUEUED, release, settle, strike
from melstream.midi.limits import MAX_CHANGES, MAX_NOTES, MAX_TRACKS
from melstream.midi.records import (
    BANK,
    CHANGE,
    CHANNELS,
    DRUM_CHANNEL,
    DRUM_MODE,
    GENERAL_MIDI,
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

Bytes = NDArray[np.int16]

_TRACK_TAG = int.from_bytes(b"MTrk")
_END_OF_TRACK = 0xFF2F00
_CHUNK_HEADER_BYTES = 8
_SHORTEST_EVENT_BYTES = 2


def read_tracks(data: bytes, header: Header) -> tuple[Records, Records]:
    """The file's notes and changes, timed in ticks, track after track."""
    most_events = len(data) // _SHORTEST_EVENT_BYTES
    notes = np.empty(min(most_events, MAX_NOTES + 1), NOTE)
    changes = np.empty(min(most_events, MAX_CHANGES + 1), CHANGE)
    keys, queue = np.zeros(KEY_COUNT, KEY), np.empty(len(notes), QUEUED)
    widened = np.frombuffer(data, np.uint8, offset=header.tracks_offset).astype(np.int16)
    tracks, note_count, change_count = _read_chunks(widened, header.sequential, keys, queue, notes, changes)
    if note_count > MAX_NOTES:
        raise RefusedFile(f"the file has too many notes: the limit is {MAX_NOTES:,}")
    if tracks > MAX_TRACKS:
        raise RefusedFile(f"the file has too many tracks: the limit is {MAX_TRACKS:,}")
    if change_count > MAX_CHANGES:
        raise RefusedFile(f"the file has too many tempo, metre and instrument changes: the limit is {MAX_CHANGES:,}")
    if tracks == 0:
        raise RefusedFile("the file is a MIDI header with no tracks")
    if note_count == 0:
        raise RefusedFile("the MIDI file has no notes")
    return notes[:note_count], changes[:change_count]


@kernel
def _read_chunks(
    data: Bytes, sequential: bool, keys: Records, queue: Records, notes: Records, changes: Records
) -> tuple[int, int, int]:
    filled = np.zeros(2, np.int64)
    position = track = wide(0)  # a bare 0 would have the helpers compiled twice
    tick = 0.0
    while position + _CHUNK_HEADER_BYTES <= len(data) and track <= MAX_TRACKS:
        body = position + _CHUNK_HEADER_BYTES
        end = body + _word(data, position + 4)
        believed = end == len(data) or _starts_chunk(data, end)
        if _word(data, position) != _TRACK_TAG:
            position = end if believed and _starts_chunk(data, position) else position + 1
            continue
        if not believed:
            end = body
            while end < len(data) and _word(data, end) != _TRACK_TAG:
                end += 1
        used, tick = _read_events(
            data[body:end], track, tick if sequential else 0.0, keys, queue, notes, changes, filled
        )
        position = body + used
        track += 1
    return track, filled[0], filled[1]


@kernel
def _word(data: Bytes, position: int) -> int:
    """The big-endian 32-bit number at a position, or 0 where it does not fit."""
    if position < 0 or position + 4 > len(data):
        return 0
    return data[position] << 24 | data[position + 1] << 16 | data[position + 2] << 8 | data[position + 3]


@kernel
def _starts_chunk(data: Bytes, position: int) -> bool:
    if position + _CHUNK_HEADER_BYTES > len(data):
        return False
    for index in range(position, position + 4):
        if not 0x20 <= data[index] < 0x7F:
            return False
    room = len(data) - position - _CHUNK_HEADER_BYTES
    return _word(data, position) == _TRACK_TAG or _word(data, position + 4) <= room


@kernel
def _quantity(data: Bytes, position: int) -> tuple[int, int]:
    """A variable-length quantity and the position after it. Bits beyond the standard's 28 are dropped."""
    value = 0
    while position < len(data):
        byte = data[position]
        position += 1
        value = (value << 7 | byte & 0x7F) & 0x0FFFFFFF
        if byte < 0x80:
            break
    return value, position


@kernel
def _exclusive_length(data: Bytes, position: int, declared: int) -> int:
    """A system-exclusive message's length. Some writers leave it out, so that the maker's number is read as one."""
    end = min(position + declared, len(data))
    if end > position and data[end - 1] != 0xF7:
        for index in range(position, end):
            if data[index] == 0xF7:
                return index + 1 - position
    return declared


@kernel
def _read_events(
    data: Bytes,
    track: int,
    tick: float,
    keys: Records,
    queue: Records,
    notes: Records,
    changes: Records,
    filled: NDArray[np.int64],
) -> tuple[int, float]:
    """Append one track's notes and changes, counted in `filled`. Returns the bytes used and the last tick."""
    first_note = note_count = filled[0]
    change_count = filled[1]
    programs = np.zeros(CHANNELS, np.int64)  # these two hold one more than the value, so that 0 is unset
    banks = np.zeros(CHANNELS, np.int64)
    # Tools that join tracks leave end markers in the middle.
    ends_with_marker = _word(data, len(data) - 4) & 0xFFFFFF == _END_OF_TRACK
    position = running_status = port = wide(0)
    while note_count < len(notes) and change_count < len(changes):
        delta, position = _quantity(data, position)
        if position >= len(data):
            break
        tick += delta
        status = running_status
        if data[position] >= 0x80:
            status = data[position]
            position += 1
        kind, channel, value = UNSET, status & 0x0F, 0.0
        if status in (0xFF, 0xF0, 0xF7):
            meta = wide(UNSET)
            if status == 0xFF and position < len(data):
                meta = data[position]
                position += 1
            length, position = _quantity(data, position)
            if status == 0xF0:
                length = _exclusive_length(data, position, length)
            if meta == 0x2F:
                if not ends_with_marker or _word(data, position) == _TRACK_TAG:
                    break
            elif position + length <= len(data):
                if meta == 0x21 and length == 1:
                    port = data[position] % PORTS
                kind, channel, value = _decode_system(data[position : position + length], meta)
            position += length
        elif status > 0xF0:
            position += 2 if status == 0xF2 else 1 if status in (0xF1, 0xF3) else 0
        elif status == 0:
            position += 1
        else:
            running_status, command = status, status & 0xF0
            size = 1 if command in (0xC0, 0xD0) else 2
            if position + size > len(data):
                break
            number, amount = min(data[position], 127), min(data[position + size - 1], 127)
            position += size
            if command <= 0x90:
                key = keys[channel * 128 + number]
                if key["track"] != track:
                    key["track"], key["owed_releases"] = track, 0
                if command == 0x80 or amount == 0:
                    release(key, notes, queue, tick)
                elif strike(key, notes, queue, note_count, tick, amount):
                    note = notes[note_count]
                    note["pitch"], note["track"], note["channel"] = number, track, port * CHANNELS + channel
                    note["program"], note["bank"] = programs[channel] - 1, banks[channel] - 1
                    note_count += 1
            elif command == 0xC0:
                kind, value, programs[channel] = PROGRAM, number, number + 1
            elif command == 0xB0 and number == 0:
                kind, value, banks[channel] = BANK, amount, amount + 1
        if kind != UNSET:
            change = changes[change_count]
            change["tick"], change["value"] = tick, value
            change["kind"], change["channel"] = kind, port * CHANNELS + channel
            change_count += 1
    settle(keys, notes[first_note:note_count], queue[first_note:note_count], tick)
    filled[0], filled[1] = note_count, change_count
    return min(position, len(data)), tick


@kernel
def _decode_system(body: Bytes, meta: int) -> tuple[int, int, float]:
    """The kind, channel and value of a meta event or, where `meta` is unset, a system-exclusive one."""
    if meta == 0x51 and len(body) >= 3:
        microseconds = body[0] << 16 | body[1] << 8 | body[2]
        if microseconds > 0:
            return TEMPO, 0, microseconds / 1e6
    elif meta == 0x58 and len(body) >= 2:
        if body[0] > 0 and body[1] <= 6:
            return METRE, 0, 4.0 * body[0] / (1 << body[1])
    elif meta == UNSET and len(body) >= 4:
        maker, model = body[0], body[2]
        if maker == 0x7E and model == 0x09 and body[3] != 0x02:
            return RESET, 0, float(GENERAL_MIDI)
        address = _word(body, 3)
        if maker == 0x41 and model == 0x42 and len(body) >= 8:
            if address in (0x1240007F, 0x1200007F):
                return RESET, 0, float(ROLAND_GS)
            if address & 0xFFFFF0FF == 0x12401015:
                block = body[5] & 0x0F  # GS counts the drum channel first
                channel = DRUM_CHANNEL if block == 0 else block - 1 if block <= DRUM_CHANNEL else block
                return DRUM_MODE, channel, 1.0 if body[7] else 0.0
        if maker == 0x43 and model == 0x4C:
            if address == 0x00007E00:
                return RESET, 0, float(YAMAHA_XG)
            if address & 0xFFF0FF00 == 0x08000700:
                return DRUM_MODE, body[4], 1.0 if body[6] else 0.0
    return UNSET, 0, 0.0
