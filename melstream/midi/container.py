"""Finds the MIDI header inside whatever wraps it, or says what the file is instead."""

import struct
from dataclasses import dataclass

import filetype

from melstream.errors import RefusedFile
from melstream.midi.limits import MAX_FILE_BYTES, too_large_reason

_HEADER = struct.Struct(">8xHHH")
_SIGNATURES = {
    b"SMF2CLIP": "a MIDI 2.0 clip",
    b"SMF2CON": "a MIDI 2.0 container",
    b"\x00\x05\x16\x07": "a macOS AppleDouble file",
    b"\xf0": "a SysEx dump",
    b"TVRoZ": "base64 text",
    b"version https://git-lfs": "a Git LFS pointer",
}
_MARKUP = {b"<score-": "MusicXML", b"<html": "a web page (HTML)", b"<!doctype html": "a web page (HTML)"}
_ARCHIVES = frozenset({"zip", "tar", "rar", "7z", "gz", "bz2", "xz", "zst"})
_SNIFFED_BYTES = 1024


@dataclass(frozen=True, slots=True)
class Header:
    """Exactly one of `ticks_per_beat` and `ticks_per_second` is above zero."""

    tracks_offset: int
    sequential: bool
    """Format 2: the tracks play one after another."""
    ticks_per_beat: float
    ticks_per_second: float


def read_header(data: bytes) -> Header:
    """The header, wherever it is: RMID, MacBinary and ID3 all put bytes of their own before it."""
    if not data:
        raise RefusedFile("the file is empty")
    if len(data) > MAX_FILE_BYTES:
        raise RefusedFile(too_large_reason("file", MAX_FILE_BYTES))
    offset = 0 if data.startswith(b"MThd") else data.find(b"MThd\0\0\0")
    if offset < 0 or (offset > 0 and filetype.guess_extension(data) in _ARCHIVES):
        raise RefusedFile(f"the file is {_name_content(data)}, not a Standard MIDI File")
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


def _name_content(data: bytes) -> str:
    opening = data[:_SNIFFED_BYTES]
    for signature, name in _SIGNATURES.items():
        if opening.startswith(signature):
            return name
    if (kind := filetype.guess(data)) is not None:
        family = "archive data" if kind.extension in _ARCHIVES else kind.mime.partition("/")[0]
        return f"{kind.extension.upper()} {'data' if family == 'application' else family}"
    for tag, name in _MARKUP.items():
        if tag in opening.lower():
            return name
    return "text" if "".join(opening.decode(errors="replace").split()).isprintable() else "binary data"
