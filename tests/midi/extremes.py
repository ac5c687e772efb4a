"""Files at the reader's limits, each made by a function of the number of notes."""

from melstream.midi import MAX_TRACKS
from tests.midi.writing import END_OF_TRACK, chunk, header


def from_bodies(bodies, division=480):
    return header(len(bodies), division=division) + b"".join(chunk(b"MTrk", body + END_OF_TRACK) for body in bodies)


def note(pitch, channel=0):
    return bytes([0, 0x90 + channel, pitch, 90, 120, 0x80 + channel, pitch, 0])


def many_parts(count):
    tracks = min(MAX_TRACKS, count // 20)
    body = b"".join(
        bytes([0, 0xC0 + index % 16, index]) + note(50 + index, index % 16) for index in range(count // tracks)
    )
    return from_bodies([body] * tracks)


def huge_chords(count):
    down, up = (b"".join(bytes([0, status, pitch, 90]) for pitch in range(14, 114)) for status in (0x90, 0x80))
    return from_bodies([(down + b"\x60" + up[1:]) * (count // 100)])


EXTREMES = {
    "one note repeated": lambda count: from_bodies([note(60) * count]),
    "one key struck and never released": lambda count: from_bodies([b"\x01\x90\x3c\x50" * count]),
    "one key struck in one instant": lambda count: from_bodies([b"\x00\x90\x3c\x50" * count]),
    "a cluster that grows by the tick": lambda count: from_bodies(
        [b"".join(bytes([1, 0x90, index * 7 % 128, 90]) for index in range(count))], division=32767
    ),
    "huge chords": huge_chords,
    "many parts": many_parts,
    "a tempo change at every note": lambda count: from_bodies(
        [(b"\0\xff\x51\3\7\0\0" + note(60) + b"\0\xff\x51\3\6\0\0" + note(62)) * (count // 2)]
    ),
    "the longest gap before every note": lambda count: from_bodies(
        [(b"\xff\xff\xff\x7f" + note(60)[1:]) * count], division=1
    ),
    "chunk headers without end": lambda count: header(1) + b"JUNK\0\0\1\0" * count + chunk(b"MTrk", note(60)),
}
