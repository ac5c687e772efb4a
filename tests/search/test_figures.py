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


LOOPS = {
    "four chords": [(60, 64, 67), (55, 59, 62), (57, 60, 64), (53, 57, 60)],
    "two chords": [(57, 60, 64), (55, 59, 62)],
    "twelve-bar blues": [
        [root + step for step in (0, 4, 7, 10)] for root in (48, 48, 48, 48, 53, 53, 48, 48, 55, 53, 48, 48)
    ],
}


def over_a_loop(loop, seed):
    """A tune over chords, bass and arpeggios that are the same whatever the seed."""
    bars = list(enumerate(loop * (96 // len(loop))))
    chords = [Note(pitch, 4 * bar + beat, 2) for bar, chord in bars for beat in (0, 2) for pitch in chord]
    bass = [Note(chord[2 * (beat % 2)] - 24, 4 * bar + beat, 1) for bar, chord in bars for beat in range(4)]
    arpeggios = [Note(chord[step % 3] + 24, 4 * bar + step / 2, 0.5) for bar, chord in bars for step in range(8)]
    return write_midi(
        [Track(music.melody(seed, 480)), Track(chords, 1, 48), Track(bass, 2, 33), Track(arpeggios, 3, 27)]
    )


@pytest.mark.parametrize("loop", LOOPS)
def test_different_tunes_over_one_common_chord_loop_in_one_style_are_clear(loop):
    catalogue = catalogue_of(*(over_a_loop(LOOPS[loop], seed) for seed in range(4)))
    assert flagged(catalogue, over_a_loop(LOOPS[loop], 4)) == []


@pytest.mark.parametrize("kind", ["boogie bass", "root and fifth", "pumping bass", "octave bass"])
def test_two_songs_over_one_stock_bass_are_clear(kind):
    bass = Track(joined(*[FIGURES[kind]] * 4), 1, 33)
    first, second = (write_midi([Track(music.melody(seed, 200)), bass]) for seed in (1, 2))
    assert flagged(catalogue_of(first), second) == []
