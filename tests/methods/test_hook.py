import numpy as np
import pytest

from melstream.melody import Line, Melody, Timeline, read_melody
from melstream.methods.hook import MAX_BARS, bar_similarities, find_hook, lies_in_hook
from melstream.tunes import TUNES

RANDOM = np.random.default_rng(0)
VERSE, CHORUS, BRIDGE, CODA = (RANDOM.integers(40, 90, 4 * bars) for bars in (4, 8, 4, 4))


def melody_of(pitches, beats_per_bar=4.0, onsets_beats=None):
    count = len(pitches)
    onsets_beats = np.arange(count, dtype=float) if onsets_beats is None else onsets_beats
    line = Line(np.array(pitches, np.uint8), onsets_beats, np.ones(count, np.float32), np.ones(count, np.uint8), "", 1)
    return Melody((line,), Timeline(metres=np.array([[0.0, beats_per_bar]])))


def test_bar_similarity_is_shared_notes_over_all_notes():
    similarity = bar_similarities(
        bars=[0, 0, 0, 2, 2], pitches=[60, 62, 64, 60, 62], onsets=[0, 4, 8, 0, 4], lengths=[4, 4, 4, 4, 2]
    )
    np.testing.assert_equal(similarity, [[1, 0, 0.25], [0, np.nan, 0], [0.25, 0, 1]])


@pytest.mark.parametrize("beats_per_bar", [4, 1])
def test_the_chorus_is_the_hook_although_the_verse_repeats_too(beats_per_bar):
    song = np.concatenate((VERSE, CHORUS, VERSE, CHORUS, BRIDGE, CHORUS, CODA))
    assert find_hook(melody_of(song, beats_per_bar)) == [(16, 48), (64, 96), (112, 144)]


def test_loose_timing_and_a_changed_note_do_not_hide_a_repeat():
    song = np.concatenate((VERSE, CHORUS, BRIDGE, CHORUS))
    song[70] += 1
    onsets = np.arange(len(song)) + np.random.default_rng(1).uniform(-0.1, 0.1, len(song))
    assert find_hook(melody_of(song, onsets_beats=onsets.clip(0))) == [(16, 48), (64, 96)]


def test_the_hook_of_ode_to_joy_is_its_opening_phrase():
    assert find_hook(read_melody(TUNES["ode-to-joy"].to_midi())) == [(0, 16), (16, 32), (48, 64)]


@pytest.mark.parametrize("pitches", [[60], VERSE, np.concatenate((VERSE, CHORUS, BRIDGE))])
def test_a_melody_that_never_repeats_has_no_hook(pitches):
    assert find_hook(melody_of(pitches)) == []


def test_only_the_opening_of_a_huge_work_is_searched():
    hook = find_hook(melody_of(np.resize(CHORUS, 250_000)))
    assert (hook[0], hook[-1][1]) == ((0, 32), 4 * MAX_BARS)
    assert find_hook(melody_of(CHORUS, onsets_beats=1e9 + np.arange(32.0))) == []


@pytest.mark.parametrize(
    ("start", "end", "inside"),
    [(18, 24, True), (12, 24, True), (0, 200, True), (20, 20, True), (0, 18, False), (32, 64, False), (5, 5, False)],
)
def test_a_range_lies_in_the_hook_when_the_two_largely_coincide(start, end, inside):
    assert lies_in_hook([(16, 32), (64, 80)], start, end) is inside
    assert not lies_in_hook([], start, end)
