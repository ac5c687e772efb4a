"""Finds the MIDI header inside whatever wraps it."""

import struct
from typing import NamedTuple

from melstream.errors import RefusedFile

_HEADER = struct.Struct(">8xHHH")


class Header(NamedTuple):
    """Exactly one of `ticks_per_beat` and `ticks_per_second` is above zero."""

    tracks_offset: int
    sequential: bool
    """Format 2: the tracks play one after another."""
    ticks_per_beat: float
    ticks_per_second: float


def read_header(data: bytes) -> Header:
    """The header, wherever it is: RMID, MacBinary and ID3 all put bytes of their own before it."""
    offset = 0 if data.startswith(b"MThd") else data.find(b"MThd\0\0\0")
    if offset < 0:
        raise RefusedFile("the file is not a Standard MIDI File")
    if len(data) < offset + _HEADER.size:
        raise RefusedFile("the file is cut off inside its MIDI header")
    file_format, _, division = _HEADER.unpack_from(data, offset)
    ticks_per_beat, ticks_per_second = float(division), 0.0
    if division & 0x8000:
        frames = 256 - (division >> 8)
        ticks_per_beat, ticks_per_second = 0.0, (29.97 if frames == 29 else float(frames)) * (division & 0xFF)
    if not (ticks_per_beat or ticks_per_second):
        raise RefusedFile("the MIDI header is damaged: its time division is zero")
    return Header(offset + _HEADER.size, file_format == 2, ticks_per_beat, ticks_per_second)
