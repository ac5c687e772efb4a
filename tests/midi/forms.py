"""One tune, mostly with a band, in the forms that sequencers, converters and players give it."""

import struct
from dataclasses import replace

from melstream.tunes import TUNES, Note, end_beats, retimed, transposed
from tests import music
from tests.midi.writing import (
    END_OF_TRACK,
    GM_RESET,
    GS_RESET,
    TICKS,
    XG_RESET,
    chunk,
    gs_drum_mode,
    header,
    meta,
    play,
    releases,
    smf,
    sound,
    strikes,
    sysex,
    tempo,
    track,
    track_body,
    xg_drum_mode,
)

TUNE = TUNES["auld-lang-syne"].notes
LEAD = sound(0, 73) + play(TUNE)
DRUMS = play(music.drums(TUNE), 9)
BASS = sound(2, 33) + play(music.bass(TUNE), 2)
CHORDS = sound(1, 24) + play(music.chords(TUNE), 1)
BACKING = (DRUMS, BASS, CHORDS)
CLEAN = smf(*BACKING, LEAD)
# Longer and louder than the tune, and on keys that a tune could use, but it leaps about as a percussionist does.
DECOY = [Note((60, 67, 75, 67, 82, 60, 75)[index % 7], index / 2, 0.4, 127) for index in range(200)]


def band(lead, **options):
    return smf(*BACKING, lead, **options)


def among_notes(message):
    return LEAD + [(note.onset_beats, message) for note in TUNE]


def opening_with(*messages):
    return band([(0, message) for message in messages] + LEAD)


def lengthened(beats):
    return [replace(note, duration_beats=note.duration_beats + beats) for note in TUNE]


def rotating(channels):
    return [event for index, note in enumerate(TUNE) for event in play([note], channels[index % len(channels)])]


def rmid(data):
    info = b"LIST" + struct.pack("<I", 16) + b"INFOINAM\x04\0\0\0Tune"
    body = b"RMIDdata" + struct.pack("<I", len(data)) + data + bytes(len(data) % 2) + info
    return b"RIFF" + struct.pack("<I", len(body)) + body


def with_chunks(*chunks, track_count=4):
    return header(track_count) + b"".join(map(track, BACKING)) + b"".join(chunks)


CONTAINERS = {
    "clean": CLEAN,
    "format 0": smf(DRUMS + BASS + CHORDS + LEAD, file_format=0),
    "format 0 with several tracks": band(LEAD, file_format=0),
    "format 2": smf(DRUMS + BASS + CHORDS, LEAD, file_format=2),
    "RMID": rmid(CLEAN),
    "MacBinary": b"\0\x04Tune".ljust(65, b"\0") + b"Midi".ljust(63, b"\0") + CLEAN + bytes(90),
    "ID3 tag": b"ID3\x03\0\0\0\0\0\x10" + bytes(16) + CLEAN,
    "bytes after the last track": CLEAN + b"\r\n" + b"\x1a" * 100,
    "saved twice into one file": CLEAN + CLEAN,
    "long header": header(1, padding=b"\0\0") + track(LEAD),
    "vendor chunk that holds a track": with_chunks(chunk(b"XFIH", track(play(DECOY, 3))), track(LEAD)),
    "vendor chunk of the wrong length": with_chunks(chunk(b"XFKM", b"lyrics", 5), track(LEAD)),
    "padding between tracks": with_chunks(bytes(3), track(LEAD)),
    "empty track": with_chunks(chunk(b"MTrk", b""), track(LEAD)),
    "track count too high": with_chunks(track(LEAD), track_count=9),
    "track count too low": with_chunks(track(LEAD), track_count=0),
    "track lengths too long": band(LEAD, extra_length=3),
    "track lengths too short": band(LEAD, extra_length=-21),
    "track length never filled in": with_chunks(b"MTrk\0\0\0\0" + track(LEAD)[8:]),
    "track length of all ones": header(2) + b"MTrk\xff\xff\xff\xff" + track(BASS)[8:] + track(LEAD),
    "track length that takes in the next": header(2) + track(BASS, extra_length=len(track(LEAD))) + track(LEAD),
    "no end of track": band(LEAD, ending=b""),
    "end of track too early": with_chunks(chunk(b"MTrk", END_OF_TRACK + track_body(LEAD) + END_OF_TRACK)),
    "rubbish after the end of track": band(LEAD, ending=END_OF_TRACK + b"\x00\x90\x50\x50\x10\x90\x52\x50"),
    "cut short": CLEAN[:-3],
}

EVENTS = {
    "note-on as note-off": band(
        strikes([replace(n, onset_beats=end_beats([n]), velocity=0) for n in TUNE]) + strikes(TUNE)
    ),
    "running status across lyrics": band(
        strikes(TUNE) + [(n.onset_beats, meta(5, b"la")) for n in TUNE], running_status=True
    ),
    "running status across sysex": band(
        strikes(TUNE) + [(n.onset_beats, sysex(b"\x7d\xf7")) for n in TUNE], running_status=True
    ),
    "sysex in packets": opening_with(sysex(b"\x43\x12"), b"\xf7\x02\x00\xf7"),
    "sysex without a length": opening_with(b"\xf0" + GM_RESET),
    "clock": band(among_notes(b"\xf8")),
    "song position": band(among_notes(b"\xf2\x01\x02")),
    "time code": band(among_notes(b"\xf1\x01")),
    "pitch bend": band(among_notes(b"\xe0\x00\x48")),
    "aftertouch": band(among_notes(b"\xd0\x40")),
    "key pressure": band(among_notes(b"\xa0\x40\x40")),
    "sustain pedal": opening_with(b"\xb0\x40\x7f"),
    "controller of 255": opening_with(b"\xb0\x07\xff"),
    "velocity of 140": band(play([replace(note, velocity=140) for note in TUNE])),
    "impossible key, metre and tempo": opening_with(meta(0x59, b"\x09\xff"), meta(0x58, b"\0\xff\0\0"), tempo(0)),
    "meta events of the wrong length": opening_with(meta(0x51, b"\x07"), meta(0x58), meta(0x21)),
    "name in Shift JIS": opening_with(meta(3, "メロディ".encode("shift_jis"))),
    "text that looks like a track": opening_with(meta(1, b"MTrk\0\0\0\4")),
    "misleading names": smf([(0, meta(3, b"Melody")), *BASS], [(0, meta(3, b"Bass")), *LEAD]),
}

TIMING = {
    "2 ticks a beat": smf(LEAD, ticks=2),
    "32767 ticks a beat": band(LEAD, ticks=32767),
    "SMPTE": smf([(0, tempo(0.48)), *LEAD], division=0xE728),
    "SMPTE with dropped frames": smf([(0, tempo(TICKS / 2997)), *LEAD], division=0xE364),
    "tempo changes": band(LEAD + [(beat, tempo(0.4 + beat / 100)) for beat in range(60)]),
    "days of silence first": band(play(retimed(TUNE, 500_000))),
    "stray controller days later": band([*LEAD, (500_000, b"\xb0\x07\x40")]),
}

NOTES = {
    "no note-offs": band(strikes(TUNE)),
    "one note-off lost": band(releases(TUNE[:3] + TUNE[4:]) + strikes(TUNE)),
    "note-offs in another track": smf(strikes(TUNE), releases(TUNE)),
    "note-offs after the next note-on": band(strikes(TUNE) + releases(TUNE)),
    "note-offs twice": band(releases(TUNE) + LEAD),
    "notes of no length": band(strikes(TUNE) + releases([replace(note, duration_beats=0) for note in TUNE])),
    "legato": band(play(lengthened(0.15))),
    "left to ring": band(play([replace(note, duration_beats=3.2) for note in TUNE])),
    "recorded twice": band(LEAD + play(TUNE)),
    "recorded twice with a delay": band(LEAD + play(retimed(TUNE, TUNE[0].onset_beats + 0.02))),
    "key switches": band(LEAD + play([Note(24 + beat % 3, beat - 0.3, 0.5) for beat in range(3, 60, 7)])),
    "doubled an octave lower": band(play(music.in_octaves(TUNE))),
    "echoed on another channel": smf(*BACKING, LEAD, play([replace(n, velocity=50) for n in retimed(TUNE, 3.75)], 5)),
}

CHANNELS = {
    "GS drums on channel 11": smf([(0, sysex(GS_RESET)), (0, gs_drum_mode(10, 2))], play(DECOY, 10), LEAD),
    "GS drums on channel 2": smf([(0, gs_drum_mode(2, 1))], play(DECOY, 1), LEAD),
    "GS tune on channel 10": smf([(0, gs_drum_mode(0, 0))], CHORDS, play(TUNE, 9)),
    "GS tune from bank 127": smf([(0, sysex(GS_RESET))], CHORDS, sound(0, bank=127) + play(TUNE)),
    "GS drum mode undone by a reset": smf([(0, gs_drum_mode(1, 1)), (1, sysex(GM_RESET))], LEAD),
    "XG drum bank": smf([(0, sysex(XG_RESET))], sound(3, bank=127) + play(DECOY, 3), LEAD),
    "XG drum bank chosen in a set-up track": smf(sound(3, bank=127), play(DECOY, 3), LEAD),
    "XG drum mode": smf([(0, xg_drum_mode(3, 2))], play(DECOY, 3), LEAD),
    "XG tune on channel 10": smf([(0, sysex(XG_RESET))], sound(9, 73, bank=0) + play(TUNE, 9)),
    "tune on channel 10": smf(CHORDS, BASS, play(TUNE, 9)),
    "tune on channel 10 beside the drums": smf(*BACKING, play(TUNE, 9)),
    "tune on channel 10 among the drums": smf(CHORDS, DRUMS + play(TUNE, 9)),
    "tune on a drum bank": smf(CHORDS, sound(0, bank=120) + play(TUNE)),
    "a track for each pitch": smf(
        *BACKING, *(play([note for note in TUNE if note.pitch == pitch], 3) for pitch in range(128))
    ),
    "GM bank 0 on channel 10": smf(sound(9, bank=0) + play(DECOY, 9), LEAD),
    "GM2 drum bank": smf(sound(10, bank=120) + play(DECOY, 10), LEAD),
    "GM2 tune on channel 10": smf(CHORDS, sound(9, 73, bank=121) + play(TUNE, 9)),
    "drum bank on a channel that the tune shares": smf(sound(0, bank=127) + play(DECOY), LEAD),
    "drums on the same channel of another port": smf(
        [(0, meta(0x21, b"\x01")), (0, gs_drum_mode(1, 1)), *play(DECOY)], play(TUNE)
    ),
    "everything on channel 1": smf(*(play(part(TUNE)) for part in (music.drums, music.bass, music.chords)), play(TUNE)),
    "both hands in one part": smf(play(music.piano(TUNE, music.chords))),
    "tune under the chords": smf(play(transposed(music.chords(TUNE), 36), 1), play(TUNE)),
    "instrument changes": band(LEAD + [(beat, bytes([0xC0, 40 + beat])) for beat in range(8, 60, 8)]),
    "channel changes for the last notes": smf(play(TUNE[:-3]) + play(TUNE[-3:], 1)),
    "MPE": smf(rotating(range(1, 16))),
    "MPE with a band": band(rotating(range(3, 16))),
    "MPE over two channels": band(rotating([4, 5])),
    "MPE split into tracks": smf(*(play(TUNE[index::15], index + 1) for index in range(15))),
}

FORMS = CONTAINERS | EVENTS | TIMING | NOTES | CHANNELS
