"""A blocked copy stays down by whichever road its publisher sends it back, even once its source has gone."""

import pytest

from streams.contract.records import now
from streams.contract.rules import Block, Rule
from tests import music

COPY, RETOUCHED, RETOUCHED_AGAIN = (music.song(1, semitones=semitones) for semitones in (2, 3, 4))


@pytest.fixture
async def blocked(scene):
    await scene.put("a", music.song(1), owner="A")
    await scene.put("b", COPY, owner="B")
    await scene.decide("b", "a", "confirmed")
    await scene.monitor.make_rule(Rule(terms=Block("b"), made_at=now()))
    await scene.monitor.withdraw("a")
    return scene


async def test_as_its_own_replacement_and_then_under_another_id(blocked):
    assert (await blocked.put("b", RETOUCHED, owner="B")).verdict == "flagged"
    assert (await blocked.put("b2", RETOUCHED_AGAIN, owner="B")).verdict == "flagged"


async def test_after_somebody_else_has_copied_it(blocked):
    await blocked.put("c", RETOUCHED, owner="C")
    await blocked.monitor.withdraw("b")

    assert (await blocked.put("b2", RETOUCHED_AGAIN, owner="B")).verdict == "flagged"


async def test_with_its_owner_corrected(blocked):
    standing = await blocked.put("b", COPY, owner="Alias")

    assert (standing.verdict, standing.review) == ("flagged", "upheld")


async def test_while_the_author_who_returns_is_clear(blocked):
    await blocked.monitor.withdraw("b")

    assert (await blocked.put("a", music.song(1), owner="A")).verdict == "clear"
