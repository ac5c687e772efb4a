"""Writes MIDI files byte by byte, in ways that mido would not."""

import struct

from mido.midifiles.meta import encode_variable_int

TICKS = 480
END_OF_TRACK = b"\x00\xff\x2f\x00"

GM_RESET = bytes.fromhex("7e 7f 09 01 f7")
GS_RESET = bytes.fromhex("41 10 42 12 40 00 7f 00 41 f7")
XG_RESET = bytes.fromhex("43 10 4c 00 00 7e 00 f7")


def quantity(value):
    return bytes(encode_variable_int(value))


def meta(kind, body=b""):
    return bytes([0xFF, kind]) + quantity(len(body)) + body


def tempo(seconds_per_beat):
    return meta(0x51, round(seconds_per_beat * 1e6).to_bytes(3))


def sysex(body):
    return b"\xf0" + quantity(len(body)) + body


def gs_drum_mode(block, drums):
    return sysex(bytes([0x41, 0x10, 0x42, 0x12, 0x40, 0x10 + block, 0x15, drums, 0, 0xF7]))


def xg_drum_mode(channel, drums):
    return sysex(bytes([0x43, 0x10, 0x4C, 0x08, channel, 0x07, drums, 0xF7]))


def sound(channel, program=0, bank=None):
    """Events at beat 0 that choose a channel's sound."""
    choose_bank = [] if bank is None else [(0, bytes([0xB0 + channel, 0, bank]))]
    return [*choose_bank, (0, bytes([0xC0 + channel, program]))]


def strikes(notes, channel=0):
    return [(note.onset_beats, bytes([0x90 + channel, note.pitch, note.velocity])) for note in notes]


def releases(notes, channel=0):
    return [(note.onset_beats + note.duration_beats, bytes([0x80 + channel, note.pitch, 64])) for note in notes]


def play(notes, channel=0):
    """Events, as (beat, message), for the notes."""
    return releases(notes, channel) + strikes(notes, channel)


def chunk(tag, body, extra_length=0):
    return tag + struct.pack(">I", len(body) + extra_length) + body


def track_body(events, ticks=TICKS, running_status=False):
    """The events in order of time; those at one time keep their order."""
    pieces, previous, status = [], 0, None
    for beats, message in sorted(events, key=lambda event: round(event[0] * ticks)):
        pieces += [quantity(round(beats * ticks) - previous), message[running_status and message[0] == status :]]
        previous, status = round(beats * ticks), message[0] if message[0] < 0xF0 else status
    return b"".join(pieces)


def track(events, ticks=TICKS, running_status=False, extra_length=0, ending=END_OF_TRACK):
    return chunk(b"MTrk", track_body(events, ticks, running_status) + ending, extra_length)


def header(track_count, file_format=1, division=TICKS, padding=b""):
    return chunk(b"MThd", struct.pack(">HHH", file_format, track_count, division) + padding)


def smf(*tracks, file_format=1, ticks=TICKS, division=None, **options):
    """A file with one track for each list of events."""
    return header(len(tracks), file_format, division or ticks) + b"".join(
        track(each, ticks, **options) for each in tracks
    )
