"""The notes that a stored match names."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from melstream.melody import read_melody
from streams.rules.evidence import Alignment, Evidence
from streams.rules.notes import NoteRow, harmony_keys, to_ticks
from tests import music


@given(st.floats(-1, 5000, width=32), st.floats(0.25, 4, width=32))
@example(float(np.float32(100 - 1 / 96)), 1.0)
@example(float(np.float32(299 - 1 / 96)), 1.0)
def test_every_frame_of_a_match_of_harmony_is_among_its_shared_notes(start_beats, frame_beats):
    row, nowhere = NoteRow(read_melody(music.song(1, 20))), np.zeros(4, np.int64)
    frames = (start_beats + frame_beats * np.arange(4)).astype(np.float32)
    passage = Alignment(nowhere, nowhere, np.ones(4, np.float32), 0.0, False, (frames, frames))
    evidence, _ = Evidence.of([passage], row, row, 40.0, 17_000, False)

    assert evidence.notes.tolist() == harmony_keys(to_ticks(frames)).tolist()
