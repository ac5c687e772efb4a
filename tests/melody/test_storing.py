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


def test_another_format_version_is_refused_by_number():
    with pytest.raises(UnknownFormat, match="format 2"):
        Melody.from_bytes(b"\x02" + read_melody(DUET).to_bytes()[1:])
