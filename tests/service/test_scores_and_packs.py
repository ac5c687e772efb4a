"""Uploads that are not plain MIDI: sheet music, and packs that get one verdict."""

import asyncio
import threading
import time

import pytest

from melstream.errors import ParserFailed
from melstream.formats import read_score
from melstream.notation import reading
from streams.actions.arrivals import SET_ASIDE_REASON
from streams.agents import sketcher, slow_lane
from tests import music
from tests.harness.processes import PATIENCE_SECONDS
from tests.notation.writing import mxl, tune_as_abc, tune_as_musicxml, zipped
from tests.service.scenes import flagged, staged, until

SLOW = tune_as_musicxml(music.melody(1))


@pytest.fixture
def gate(monkeypatch):
    """The score `SLOW` is read only once this is set."""
    opened = threading.Event()

    def read_when_allowed(data):
        assert data != SLOW or opened.wait(PATIENCE_SECONDS)
        return read_score(data)

    monkeypatch.setattr(slow_lane, "read_score", read_when_allowed)
    yield opened
    opened.set()


async def test_scores_and_midi_are_matched_with_each_other(scene):
    assert (await scene.put("score", mxl(tune_as_musicxml(music.melody(1))))).verdict == "clear"
    assert (await scene.put("midi", music.song(2))).verdict == "clear"

    copy = await scene.put("copy", music.song(1, semitones=3))

    assert flagged(copy) == ["score"]
    assert flagged(await scene.put("tune", tune_as_abc(music.melody(2)))) == ["midi"]
    assert "damaged" in (await scene.put("broken", b"<score-partwise>")).reason


async def send_slow(scene, work_id="slow"):
    ticket = await scene.send(work_id, SLOW)
    await asyncio.sleep(0.002)  # uploads of one millisecond may rank either way
    return ticket


async def verdict_of(scene, work_id):
    return (await scene.monitor.standing(work_id)).verdict


async def test_a_slow_score_holds_up_no_upload_but_its_copy_which_is_never_clear(gate, scene):
    ticket = await send_slow(scene)
    copy = await scene.send("copy", music.midi(music.lifted(music.melody(1), music.melody(7))))

    assert (await scene.put("midi", music.song(3))).verdict == "clear"
    assert (await scene.put("other score", tune_as_abc(music.melody(2)))).verdict == "clear"
    assert [await verdict_of(scene, each) for each in ("slow", "copy")] == ["pending", "pending"]

    gate.set()
    assert (await scene.monitor.wait(ticket, PATIENCE_SECONDS)).verdict == "clear"
    assert flagged(await scene.monitor.wait(copy, PATIENCE_SECONDS)) == ["slow"]


async def test_a_copy_of_a_file_that_waits_behind_a_slow_score_waits_too_also_through_a_restart(gate, settings):
    async with staged(settings) as scene:
        await send_slow(scene, "work")
        await scene.send("work", music.song(2))
        await asyncio.sleep(0.002)
        copy = await scene.send("copy", music.song(2, semitones=1))
        await scene.put("behind", music.song(3))

    async with staged(settings) as scene:
        await scene.put("further behind", music.song(4))
        assert await verdict_of(scene, "copy") == "pending"
        gate.set()
        assert flagged(await scene.monitor.wait(copy, PATIENCE_SECONDS)) == ["work"]


async def test_an_upload_does_not_wait_for_a_score_that_came_after_it(gate, scene):
    earlier_ms = int(time.time() * 1000) - 1000
    await send_slow(scene)
    await scene.put("behind", music.song(3))

    await scene.put_late("original", music.song(1), earlier_ms)

    assert await verdict_of(scene, "original") == "clear"


async def test_every_later_upload_waits_for_a_score_that_cannot_be_sketched(gate, scene, monkeypatch):
    tried = threading.Event()

    def fail(data, roughly):
        tried.set()
        raise ParserFailed

    monkeypatch.setattr(sketcher, "read_score", fail)
    await send_slow(scene)
    copy = await scene.send("copy", music.song(1, semitones=2))
    await until(tried.is_set, "the attempt to sketch")

    assert await scene.monitor.wait(copy, 0.5) is None
    gate.set()
    assert flagged(await scene.monitor.wait(copy, PATIENCE_SECONDS)) == ["slow"]


async def test_later_events_for_a_slow_scores_id_wait_their_turn_also_through_a_restart(gate, settings):
    async with staged(settings) as scene:
        tickets = [await scene.send("work", SLOW), await scene.send("work", music.song(2))]
        await scene.put("behind", music.song(3))
    gate.set()

    async with staged(settings) as scene:
        first, second = [await scene.monitor.wait(ticket, PATIENCE_SECONDS) for ticket in tickets]

        assert (first.verdict, second.verdict, second.revision) == ("clear", "clear", first.revision + 1)
        assert flagged(await scene.put("copy", music.song(2, semitones=1))) == ["work"]


async def test_a_score_that_keeps_killing_its_parser_is_set_aside(scene, monkeypatch):
    def fail(data):
        raise ParserFailed

    monkeypatch.setattr(reading, "play_abc", fail)

    assert (await scene.put("fatal", tune_as_abc(music.melody(1)))).reason == SET_ASIDE_REASON


async def test_a_pack_is_flagged_if_any_member_is_and_names_it(scene):
    await scene.put("source", music.song(1))
    own = {f"{seed}.mid": music.song(seed) for seed in range(10, 20)}

    pack = await scene.put("pack", zipped(own | {"leads/copy.abc": tune_as_abc(music.melody(1))}))

    assert flagged(pack) == ["source"]
    assert "leads/copy.abc" in pack.matches[0].reason
    assert [(each.query.member, each.query.start_bar) for each in pack.matches[0].passages] == [("leads/copy.abc", 1)]
    later = await scene.put("later", music.song(15, semitones=2))
    assert flagged(later) == ["pack"]
    assert later.matches[0].passages[0].source.member == "15.mid"


async def test_a_pack_with_an_unread_member_is_never_clear(scene):
    await scene.put("source", music.song(1))
    unread = {"broken.mid": b"junk"}
    packs = {"own": music.song(2), "short": music.song(3, 4), "copy": music.song(1, semitones=2)}

    for name, verdict in {"own": "rejected", "short": "rejected", "copy": "flagged"}.items():
        data = zipped(unread | {"a.mid": packs[name]})
        for standing in (await scene.monitor.check(data))[0], await scene.put(name, data):
            assert standing.verdict == verdict
            assert "broken.mid" in standing.reason

    await scene.monitor.withdraw("source")
    await scene.settle()
    assert (await scene.monitor.standing("copy")).verdict == "rejected"


async def test_kafka_takes_scores_and_packs_and_a_slow_one_blocks_no_partition(gate, cluster, platform):
    await platform.send("slow", SLOW, partition=0)
    await platform.send("source", music.song(2), partition=0)
    assert (await platform.verdicts("source"))[0]["verdict"] == "clear"
    await platform.send("pack", zipped({"a.musicxml": tune_as_musicxml(music.melody(2))}), partition=0)
    assert (await platform.verdicts("pack"))[0]["verdict"] == "flagged"

    async def counts_the_slow_one():
        return (await cluster.monitor.operations()).lag == 1

    await until(counts_the_slow_one)
    gate.set()
    assert (await platform.verdicts("slow"))[0]["verdict"] == "clear"
