import struct
from dataclasses import fields

import numpy as np
import pytest

from melstream.errors import UnknownFormat
from melstream.melody import Line, Melody, read_melody
from melstream.tunes import Track, write_midi
from tests import music

DUET = write_midi([Track(music.played_live(music.melody(1, 61))), Track(music.melody(2, 75), 1)], 93, 3)


def test_a_melody_comes_back_from_its_bytes_unchanged():
    melody = read_melody(DUET)

    restored = Melody.from_bytes(melody.to_bytes())

    assert len(melody.lines) == 2
    for line, restored_line in zip(melody.lines, restored.lines, strict=True):
        for field in fields(Line):
            np.testing.assert_array_equal(getattr(restored_line, field.name), getattr(line, field.name), strict=True)
        assert restored_line.onsets_beats.flags.behaved
    np.testing.assert_array_equal(restored.timeline.tempos, melody.timeline.tempos)
    np.testing.assert_array_equal(restored.timeline.metres, melody.timeline.metres)
    assert len(restored.ensemble.pitches) == 61 + 75
    for array, restored_array in zip(melody.ensemble, restored.ensemble, strict=True):
        np.testing.assert_array_equal(restored_array, array, strict=True)


def test_a_melody_with_no_notes_left_comes_back_too():
    restored = Melody.from_bytes(read_melody(DUET).within([]).to_bytes())

    assert (restored.lines, len(restored.ensemble.pitches)) == ((), 0)


def test_a_melody_in_the_first_format_opens_with_its_lines():
    # One line of the pitches 60 and 62, on beats 0 and 1, in 4/4 at 120 a minute.
    stored = struct.pack("<4I4dIId2d2f4B4s", 1, 1, 1, 1, 0, 0.5, 0, 4, 2, 4, 1, 0, 1, 1, 1, 60, 62, 90, 90, b"lead")

    [line] = Melody.from_bytes(stored).lines

    assert (line.pitches.tolist(), line.onsets_beats.tolist(), line.part) == ([60, 62], [0, 1], "lead")


def test_a_melody_can_be_cut_down_to_some_of_its_beats():
    melody = read_melody(write_midi([Track(music.melody(1, 80)), Track(music.melody(2, 20), 1)]))

    cut = melody.within([(40, 44), (32, 36)])

    [line] = cut.lines
    expected = [beats for beats in melody.lines[0].onsets_beats if 32 <= beats <= 36 or 40 <= beats <= 44]
    assert line.onsets_beats.tolist() == cut.ensemble.onsets_beats.tolist() == expected


def test_another_format_version_is_refused_by_number():
    with pytest.raises(UnknownFormat, match="format 3"):
        Melody.from_bytes(b"\x03" + read_melody(DUET).to_bytes()[1:])
