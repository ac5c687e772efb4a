import tracemalloc

import pytest

from melstream.errors import RefusedFile
from melstream.melody import read_melody
from melstream.midi import MAX_CHANGES, MAX_FILE_BYTES, MAX_NOTES, MAX_TRACKS
from melstream.midi.timeline import MAX_LISTED_BARS
from tests.midi.extremes import EXTREMES, from_bodies, note
from tests.midi.invariants import check_melody
from tests.midi.writing import meta

AT_LIMIT = {
    "too large": lambda excess: from_bodies([note(60)]).ljust(MAX_FILE_BYTES + excess, b"\0"),
    "too many notes": lambda excess: from_bodies([note(60) * (MAX_NOTES + excess)]),
    "too many tracks": lambda excess: from_bodies([note(60)] * (MAX_TRACKS + excess)),
    "too many tempo": lambda excess: from_bodies([b"\0\xc0\0" * (MAX_CHANGES + excess) + note(60)]),
}


@pytest.mark.parametrize("cause", AT_LIMIT)
def test_a_file_at_a_limit_is_read_and_one_past_it_is_refused(cause):
    assert read_melody(AT_LIMIT[cause](0)).lines[0].pitches[0] == 60
    with pytest.raises(RefusedFile, match=f"{cause}.*the limit is"):
        read_melody(AT_LIMIT[cause](1))


def test_megabytes_of_text_are_skipped():
    data = from_bodies([b"\0" + meta(1, b"la" * 4_000_000) + note(60)])

    assert len(read_melody(data).to_bytes()) < 200


@pytest.mark.parametrize("extreme", EXTREMES)
def test_an_extreme_file_is_read_in_memory_that_follows_its_size(extreme):
    read_melody(EXTREMES[extreme](1000))  # compiling takes memory of its own
    data = EXTREMES[extreme](100_000)
    tracemalloc.start()
    try:
        melody = read_melody(data)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    check_melody(melody)
    assert peak_bytes < 100_000 * 1000


def test_an_absurdly_long_file_lists_a_bounded_number_of_bars():
    melody = read_melody(EXTREMES["the longest gap before every note"](1000))

    assert len(melody.timeline.bar_starts_beats(melody.lines[0].onsets_beats[-1])) == MAX_LISTED_BARS
