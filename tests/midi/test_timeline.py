import numpy as np

from melstream.melody import Timeline, read_melody
from melstream.tunes import parse_notes
from tests.midi.writing import meta, play, smf, tempo


def timeline_of(*events, **options):
    return read_melody(smf(list(events), play(parse_notes("C4:30 D4")), **options)).timeline


def metre(count, unit_power):
    return meta(0x58, bytes([count, unit_power, 24, 8]))


def test_a_file_that_says_nothing_is_in_four_four_at_120():
    for timeline in (Timeline(), timeline_of()):
        assert timeline.seconds_at(9) == 4.5
        assert timeline.bar_at(9) == 3
        assert timeline.bar_starts_beats(9).tolist() == [0, 4, 8]


def test_numbers_give_plain_numbers_and_arrays_give_arrays():
    timeline = Timeline()

    assert (type(timeline.seconds_at(np.float64(1))), type(timeline.bar_at(1.0))) == (float, int)
    assert timeline.bar_at(np.array([0, 3.99, 4])).tolist() == [1, 1, 2]


def test_a_change_of_metre_starts_a_new_bar():
    timeline = timeline_of((0, metre(3, 2)), (7, metre(5, 3)))

    assert timeline.bar_starts_beats(12).tolist() == [0, 3, 6, 7, 9.5, 12]
    assert timeline.bar_at([6.9, 7, 9.5]).tolist() == [3, 4, 5]


def test_smpte_time_keeps_its_seconds_whatever_the_tempo():
    data = smf([(0, tempo(0.25)), (2, tempo(1))], play(parse_notes("C4:1 D4 E4 F4")), ticks=1000, division=0xE728)

    melody = read_melody(data)

    assert melody.lines[0].onsets_beats.tolist() == [0, 4, 8, 9]
    assert melody.timeline.seconds_at(melody.lines[0].onsets_beats).tolist() == [0, 1, 2, 3]


def test_changes_that_change_nothing_are_not_kept():
    timeline = timeline_of(*((beat, tempo(0.75)) for beat in range(20)), (900, tempo(1)))

    assert timeline.tempos.tolist() == [[0, 0.75]]
