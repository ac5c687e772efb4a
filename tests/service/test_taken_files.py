"""Having a tune first is no right to somebody else's arrangement of it. A, B and C are owners."""

import pytest

from melstream.tunes import Track, transposed, write_midi
from streams.contract.records import now
from streams.contract.rules import Authorship, Rule
from tests import music
from tests.service.scenes import flagged

TUNE = music.melody(1, 160)


def arrangement(semitones=0):
    tracks = [Track(TUNE), Track(music.chords(TUNE), channel=1, program=48)]
    return write_midi([Track(transposed(each.notes, semitones), each.channel, each.program) for each in tracks])


@pytest.fixture
async def arranged(scene):
    """A has the bare tune, and B a licensed arrangement of it."""
    await scene.put("a", music.midi(TUNE), owner="A")
    await scene.put("b", arrangement(), owner="B")
    await scene.decide("b", "a", "licensed")
    return scene


@pytest.mark.parametrize("semitones", [0, 2], ids=["the same bytes", "saved again"])
@pytest.mark.parametrize("road", ["replacing", "after a withdrawal", "another id"])
async def test_the_tunes_author_is_held_for_sending_the_arrangers_file(arranged, road, semitones):
    if road == "after a withdrawal":
        await arranged.monitor.withdraw("a", 60)
    work_id = "a-2" if road == "another id" else "a"

    assert flagged(await arranged.put(work_id, arrangement(semitones), owner="A")) == ["b"]
    assert flagged(await arranged.put(work_id, arrangement(3), owner="A")) == ["b"]
    assert (await arranged.put(work_id, music.song(1, 160, semitones=1), owner="A")).verdict == "clear"


async def test_the_file_stays_the_arrangers_when_they_save_it_again_and_withdraw_it(arranged):
    await arranged.put("a", arrangement(), owner="A")
    await arranged.put("b", arrangement(1), owner="B")
    assert await arranged.flagged_against("a") == ["b"]

    await arranged.decide("a", "b", "confirmed")
    await arranged.monitor.withdraw("b", 60)
    assert await arranged.flagged_against("a") == ["b"]


@pytest.mark.parametrize("is_withdrawn", [False, True])
async def test_an_arranger_who_saves_their_own_file_again_is_not_held_for_its_copy(scene, is_withdrawn):
    await scene.put("b", arrangement(), owner="B")
    await scene.put("c", arrangement(1), owner="C")
    if is_withdrawn:
        await scene.monitor.withdraw("b", 60)

    for semitones in (2, 1):
        assert (await scene.put("b", arrangement(semitones), owner="B")).verdict == "clear"
    assert await scene.flagged_against("c") == ["b"]


async def test_a_rule_gives_the_file_back_to_an_arranger_who_came_second(scene):
    await scene.put("c", arrangement(), owner="C")
    await scene.put("b", arrangement(), owner="B")
    await scene.monitor.make_rule(Rule(terms=Authorship(work="b", copy="c"), made_at=now()))

    assert [await scene.flagged_against(work_id) for work_id in "bc"] == [[], ["b"]]
