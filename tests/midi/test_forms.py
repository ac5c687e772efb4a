import gzip

import numpy as np
import pytest

from melstream.errors import RefusedFile
from melstream.formats import read_score
from melstream.melody import read_melody
from tests.midi.forms import CLEAN, DECOY, DRUMS, FORMS, TUNE
from tests.midi.writing import header, meta, play, smf, sound, track


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_lead_line(form):
    lead = read_melody(FORMS[form]).lines[0]

    assert lead.pitches.tolist() == [note.pitch for note in TUNE]
    assert np.diff(lead.onsets_beats) == pytest.approx(np.diff([note.onset_beats for note in TUNE]), abs=0.01)


@pytest.mark.parametrize("form", FORMS)
def test_percussion_is_never_pitched(form):
    parts = read_score(FORMS[form]).parts

    assert all(part.drums for part in parts if len(part.notes) == len(DECOY))


def test_a_last_note_that_is_never_released_runs_to_the_end_of_its_track():
    data = smf([(0, b"\x90\x3c\x50"), (1, b"\x90\x3e\x50"), (4, meta(1, b"end"))])

    assert read_melody(data).lines[0].durations_beats.tolist() == [1, 3]


REFUSALS = {
    "the file is empty": b"",
    "MP3 audio": b"ID3\x03\0\0\0\0\0\0\xff\xfb\x90\x00" + bytes(400),
    "WAV audio": b"RIFF\x24\0\0\0WAVEfmt " + bytes(30),
    "PNG image": b"\x89PNG\r\n\x1a\n" + bytes(30),
    "PDF": b"%PDF-1.7\n",
    "GZ archive": gzip.compress(CLEAN),
    "web page": b"\n<!DOCTYPE html><title>Not found</title>",
    "MusicXML is damaged": b'<?xml version="1.0"?><score-partwise>',
    "is text": "Sí Bheag\n".encode(),
    "base64": b"TVRoZAAAAAY=",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "binary data": bytes(100),
    "MIDI 2.0 clip": b"SMF2CLIP" + bytes(40),
    "SysEx dump": b"\xf0\x7e\x7f\x06\x01\xf7",
    "cut off inside its MIDI header": CLEAN[:11],
    "time division is zero": header(1, division=0) + track(play(TUNE)),
    "no tracks": header(0),
    "no notes": smf(sound(0)),
    "only percussion": smf(DRUMS, sound(0, bank=120) + play(DECOY)),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_says_what_the_file_is(cause):
    with pytest.raises(RefusedFile, match=cause):
        read_melody(REFUSALS[cause])
