"""Redis full, emptied or of another release; a full queue; restarts, refits and erasure."""

import asyncio
from contextlib import suppress
from dataclasses import replace

import msgspec
import pytest

from melstream.errors import UnknownFormat
from melstream.melody import read_melody
from melstream.search import Model
from streams.contract.errors import Busy, Unavailable
from streams.contract.events import MAX_DATA_BYTES, verdict_event
from streams.monitor.app import running_monitor
from streams.monitor.parts import open_parts
from streams.store import keys
from streams.store.generations import ensure_model, read_generation, switch_generation
from tests import music
from tests.service.scenes import flagged, staged, until


async def test_a_full_queue_refuses_the_next_upload_and_loses_none_that_it_took(settings):
    async with staged(replace(settings, agents=False, queue_limit=3)) as web:
        for seed in range(3):
            await web.send(f"song-{seed}", music.song(seed))
        with pytest.raises(Busy):
            await web.send("one-too-many", music.song(3))
        assert (await web.monitor.standing("song-0")).verdict == "pending"

    async with staged(settings) as scene:
        await scene.settle()
        assert (await scene.monitor.operations()).verdict_counts["clear"] == 3
        assert await scene.monitor.redis.hlen(keys.INBOX_FILES) == 0


async def test_an_unread_queue_shows_as_stalled_until_it_moves(settings, redis_server):
    settings = replace(settings, redis=redis_server.url, stall_seconds=0.5)
    async with staged(replace(settings, agents=False)) as web:
        await web.send("song", music.song(1))

        async def is_stalled():
            return b"melstream_stalled 1.0" in await web.monitor.metrics()

        await until(is_stalled)
        assert not await web.is_ready()
        async with staged(settings):
            await until(web.is_ready)


async def test_a_full_redis_takes_a_commit_whole_or_not_at_all(settings):
    async with open_parts(settings) as parts:
        redis = parts.store.redis
        await redis.hset("fields", "old", 1)

        async def delete_then_add(ledger):
            ledger.transaction.run("HDEL", "fields", "old")
            for number in range(40):
                ledger.transaction.run("SETRANGE", f"large-{number}", 100_000, "x")

        await redis.config_set("maxmemory", 1)
        with pytest.raises(Exception, match="maxmemory"):
            await parts.store.change(delete_then_add)
        assert await redis.keys() == [b"fields"]

        # Now the limit is crossed in the middle of the script.
        await redis.config_set("maxmemory", (await redis.info("memory"))["used_memory"] + 1_000_000)
        await parts.store.change(delete_then_add)
        assert len(await redis.keys("large-*")) == 40


async def test_a_full_redis_delays_verdicts_and_blames_no_upload(cluster, platform):
    redis = cluster.monitor.redis
    await redis.config_set("maxmemory", 1)
    await platform.send("original", music.song(1), 0)
    await platform.send("copy", music.song(1, semitones=2), 0)

    async def was_refused_often():
        return (await redis.info("errorstats")).get("errorstat_OOM", {"count": 0})["count"] > 15

    await until(was_refused_often)
    assert not await cluster.is_ready()
    with pytest.raises(Unavailable):
        await cluster.monitor.license("a", "b")
    await redis.config_set("maxmemory", 0)

    assert [each["verdict"] for each in await platform.verdicts("copy")] == ["flagged"]
    assert await redis.hgetall(keys.CRASHES) == {}


async def test_an_emptied_redis_is_not_matched_against_from_memory(scene):
    await scene.put("forgotten", music.song(1))
    await scene.put("forgotten-copy", music.song(1))
    assert len(await scene.alerts()) == 1
    await scene.monitor.redis.flushall()

    assert (await scene.put("original", music.song(2))).matches == ()
    assert flagged(await scene.put("copy", music.song(2))) == ["original"]
    assert list(await scene.alerts()) == [("copy", "original")]


async def test_data_of_another_release_is_refused(settings):
    async with open_parts(settings) as parts:
        await parts.store.redis.hset(keys.META, "format", 2)
    with pytest.raises(UnknownFormat, match="format 2"):
        async with running_monitor(settings):
            pass


@pytest.mark.parametrize("snapshot", ["behind", "damaged"])
async def test_a_restart_matches_every_work_whatever_its_snapshot(settings, redis_server, tmp_path, snapshot):
    settings = replace(settings, redis=redis_server.url)
    async with staged(settings) as scene:
        await scene.put("saved", music.song(1))
        await scene.put("gone", music.song(2))
    async with staged(replace(settings, data=tmp_path / "elsewhere")) as scene:
        await scene.put("tail", music.song(3))
        await scene.monitor.withdraw("gone", 60)
    [saved] = settings.data.glob("snapshots/*/catalogue")
    if snapshot == "damaged":
        saved.write_bytes(saved.read_bytes()[:1000])

    async with staged(settings) as scene:
        found = [flagged(await scene.put(f"copy-{seed}", music.song(seed))) for seed in (1, 2, 3)]
    assert found == [["saved"], [], ["tail"]]


async def test_of_two_leaders_only_one_switches_the_generation(settings):
    async with open_parts(settings) as parts:
        await ensure_model(parts.store, None)
        won = await asyncio.gather(*(switch_generation(parts.store, Model.initial(), after=1) for _ in range(2)))
        assert (sorted(won), (await read_generation(parts.store)).number) == ([False, True], 2)


async def test_matching_goes_on_and_misses_nothing_while_the_timer_refits(settings):
    async with staged(replace(settings, refit_seconds=0.1)) as scene:
        seed = 0
        while (await scene.monitor.operations()).generation == 1 or seed < 3:
            await scene.put(f"original-{seed}", music.song(seed, 60))
            assert f"original-{seed}" in flagged(await scene.put(f"copy-{seed}", music.song(seed, 60, semitones=2)))
            seed += 1
        for earlier in (0, seed - 1):
            standing, _ = await scene.monitor.check(music.song(earlier, 60, semitones=5))
            assert f"original-{earlier}" in flagged(standing)


@pytest.mark.parametrize("routing", ["song", "none"])
async def test_another_routing_finds_a_copy_and_is_kept(settings, routing):
    async with staged(replace(settings, routing=routing)) as scene:
        await scene.put("original", music.song(1))
    async with staged(settings) as scene:
        assert flagged(await scene.put("copy", music.song(1, semitones=2))) == ["original"]
        assert (await scene.monitor.operations()).routing == routing


async def test_a_withdrawn_works_music_leaves_every_file_of_the_data_folder(settings):
    data = music.song(1, 100)
    traces = [data[-300:-260], read_melody(data).lines[0].pitches[:40].tobytes()]

    def holders():
        found = set()
        for path in settings.data.rglob("*"):
            # Redis and the snapshots replace their files meanwhile.
            with suppress(FileNotFoundError):
                if path.is_file() and any(trace in path.read_bytes() for trace in traces):
                    found.add(path.relative_to(settings.data).parts[0].partition(".")[0])
        return found

    async with staged(replace(settings, erase_seconds=0.2)) as scene:
        await scene.monitor.redis.config_set("rdbcompression", "no")
        await scene.put("kept", music.song(2))
        await scene.put("secret", data)
        await until(lambda: holders() == {"originals", "redis", "snapshots"}, "the music to be stored")
        await scene.monitor.withdraw("secret", 60)
        await until(lambda: not holders(), "the music to be erased")
        assert flagged(await scene.put("copy", music.song(2))) == ["kept"]


async def test_a_huge_verdict_is_cut_to_fit_a_kafka_message(scene):
    await scene.put("original", music.song(1))
    standing = await scene.put("copy", music.song(1))
    event = verdict_event(msgspec.structs.replace(standing, matches=standing.matches * 5000))

    assert len(msgspec.json.encode(event.data)) <= MAX_DATA_BYTES
    assert (event.data.verdict, event.data.matches[0]) == ("flagged", standing.matches[0])
