import pytest

from benchmarks.synthetic import Composer, measure, to_midi
from melstream.matching.roll import roll_of
from melstream.melody import read_melody
from tests import music
from tests.midi.invariants import check_melody


@pytest.fixture(scope="module")
def models():
    return [read_melody(music.song(seed, 60 + seed)) for seed in range(60)]


def test_invented_works_resemble_their_models_without_copying_them(models):
    real, invented = measure(models), measure(Composer.from_melodies(models).works(200), models)

    for name in ("mean notes", "steps", "notes as long as the last", "notes in key"):
        assert invented[name] == pytest.approx(real[name], rel=0.15)
    assert invented["runs of 16 notes shared"] < 0.002


def test_a_seed_gives_the_same_works_and_they_survive_being_written(models):
    composer = Composer.from_melodies(models)

    for work, again in zip(composer.works(5, seed=3), composer.works(5, seed=3), strict=True):
        check_melody(work)
        assert read_melody(to_midi(again)).lines[0].pitches.tolist() == work.lines[0].pitches.tolist()


def test_invented_arrangements_have_as_much_harmony_as_their_model():
    model = read_melody(music.band(music.melody(1, 200)))

    for work in Composer.from_melodies([model]).works(3):
        seconds, expected = (len(roll.onsets) * roll.slot_seconds for roll in map(roll_of, (work, model)))
        assert seconds == pytest.approx(expected, rel=0.4)
