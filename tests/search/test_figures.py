"""What belongs to everyone raises no alert, unless the whole work is the same."""

import pytest

from melstream.tunes import Note, Track, joined, retimed, transposed, write_midi
from tests import music
from tests.search.helpers import catalogue_of, evenly, flagged

MAJOR = [60, 62, 64, 65, 67, 69, 71]


def up_and_down(pitches):
    return pitches + pitches[-2::-1]


def over(roots, figure):
    return [root + step for root in roots for step in figure]


BLUES = [36, 36, 41, 36, 43, 41, 36, 43]
FIGURES = {
    "scale": evenly(up_and_down([*MAJOR, 72]) * 2),
    "long scale": evenly(up_and_down([*over([-12, 0, 12], MAJOR), 84])),
    "harmonic minor scale": evenly(up_and_down([*over([57, 69], [0, 2, 3, 5, 7, 8, 11]), 81])),
    "pentatonic scale": evenly(up_and_down([*over([60, 72], [0, 2, 4, 7, 9]), 84]) * 2),
    "blues scale": evenly(up_and_down([*over([60, 72], [0, 3, 5, 6, 7, 10]), 84])),
    "chromatic scale": evenly(up_and_down(list(range(55, 80)))),
    "scale in thirds": evenly(
        [pitch for pair in zip(over([0, 12], MAJOR), over([0, 12], MAJOR)[2:], strict=False) for pitch in pair]
    ),
    "arpeggio": evenly(up_and_down([*over([48, 60, 72], [0, 4, 7]), 84]) * 3),
    "seventh chords": evenly(over([60, 65, 67, 60], [0, 4, 7, 10, 12, 10, 7, 4])),
    "broken chords": evenly([60, 64, 67, 72] * 2 + [55, 59, 62, 67] * 2 + [57, 60, 64, 69] * 2 + [53, 57, 60, 65] * 2),
    "alberti bass": evenly([60, 67, 64, 67] * 2 + [60, 69, 65, 69] * 2 + [59, 67, 62, 67] * 2 + [60, 67, 64, 67] * 2),
    "ostinato": evenly([69, 72, 71, 76, 69, 74, 72, 67] * 8),
    "dotted ostinato": joined(
        *([Note(pitch, 0, beats)] for pitch, beats in [(64, 0.75), (67, 0.25), (63, 0.5), (70, 1.5), (69, 1)] * 8)
    ),
    "trill": evenly([72, 74] * 30, 0.125),
    "repeated note": evenly([67] * 64),
    "repeated note in rhythm": tuple(Note(67, note.onset_beats, 0.2) for note in music.melody("rhythm", 48)),
    "pumping bass": evenly(over([36, 43, 45, 41] * 2, [0] * 8)),
    "root and fifth": evenly(over(BLUES, [0, 7, 0, 7]), 1),
    "boogie bass": evenly(over(BLUES, [0, 4, 7, 9, 10, 9, 7, 4]), 1),
    "octave bass": evenly(over([33, 29, 36, 31] * 2, [0, 12] * 4)),
}


@pytest.mark.parametrize("kind", FIGURES)
def test_two_songs_that_share_only_a_figure_are_clear(kind):
    first, second = (music.melody(f"{kind} {seed}", 80) for seed in (1, 2))
    catalogue = catalogue_of(joined(first[:40], FIGURES[kind], first[40:]))
    assert flagged(catalogue, joined(second[:30], FIGURES[kind], second[30:])) == []


@pytest.mark.parametrize("kind", FIGURES)
def test_a_figure_alone_is_clear_in_another_key_but_flagged_when_re_exported(kind):
    catalogue = catalogue_of(FIGURES[kind])
    assert flagged(catalogue, transposed(FIGURES[kind], 2)) == []
    assert flagged(catalogue, FIGURES[kind]) == [0]
    assert flagged(catalogue, write_midi([Track(retimed(FIGURES[kind], 8), channel=3)], 96, 3)) == [0]


def test_two_tunes_over_one_backing_are_clear():
    first, second = music.melody(1, 100), music.melody(2, 100)
    songs = [write_midi([*music.backing(first), Track(tune)]) for tune in (first, second)]
    assert flagged(catalogue_of(songs[0]), songs[1]) == []
