"""The record and what stands beside it: a full queue, Redis emptied, strangers, restarts, refits and erasure."""

import asyncio
from contextlib import suppress
from dataclasses import replace

import msgspec
import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from melstream.errors import UnknownFormat
from melstream.melody import read_melody
from melstream.search import Model
from streams.contract.errors import Busy, Misconfigured
from streams.contract.events import MAX_DATA_BYTES, verdict_event
from streams.monitor.app import running_monitor
from streams.monitor.joining import joined
from streams.record import entries, faults, generations
from streams.runtime.outages import retry_on_outage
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
        assert await scene.database.read(lambda tx: tx.state.inbox_bytes) == 0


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


async def test_a_change_that_fails_leaves_nothing_and_spares_those_that_share_its_commit(either):
    def put_then_fail(tx):
        entries.put(tx, "failed", b"1")
        raise ZeroDivisionError

    async with joined(either, may_be_new=True) as parts:
        write = parts.database.write
        changes = write(entries.put, "before", b"1"), write(put_then_fail), write(entries.put, "after", b"1")
        outcomes = await asyncio.gather(*changes, return_exceptions=True)

        assert [type(each) for each in outcomes] == [type(None), ZeroDivisionError, type(None)]
        stored = [await parts.database.read(entries.get, name) for name in ("before", "failed", "after")]
        assert stored == [b"1", None, b"1"]


async def test_a_bad_query_is_a_bug_and_is_not_waited_out(either):
    async with joined(either, may_be_new=True) as parts:
        with pytest.raises(DBAPIError):
            await retry_on_outage("", lambda: parts.database.read(lambda tx: tx.rows(text("SELECT * FROM nowhere"))))
        await parts.redis.set("plain", 1)
        with pytest.raises(Exception, match="WRONGTYPE"):
            await retry_on_outage("", lambda: parts.redis.hget("plain", "field"))


async def test_a_full_redis_blames_no_upload(cluster, platform):
    redis = cluster.monitor.redis
    await redis.config_set("maxmemory", 1)
    await platform.send("original", music.song(1), 0)
    await platform.send("copy", music.song(1, semitones=2), 0)

    async def was_refused_often():
        return (await redis.info("errorstats")).get("errorstat_OOM", {"count": 0})["count"] > 5

    await until(was_refused_often)
    assert not await cluster.is_ready()
    await redis.config_set("maxmemory", 0)

    assert [each["verdict"] for each in await platform.verdicts("copy")] == ["flagged"]
    assert await cluster.database.read(faults.crash_counts) == {}


async def test_an_emptied_redis_loses_nothing_and_gets_its_centroids_back(scene):
    await scene.put("original", music.song(1))
    await scene.put("copy", music.song(1))
    centroids = await scene.monitor.redis.hgetall("melstream:centroids")
    await scene.monitor.redis.flushall()

    assert flagged(await scene.put("later", music.song(1, semitones=2))) == ["original", "copy"]
    assert ("copy", "original") in await scene.alerts()
    assert await until(lambda: scene.monitor.redis.hgetall("melstream:centroids")) == centroids


async def test_a_record_of_a_later_release_is_refused(either):
    async with joined(either, may_be_new=True) as parts:
        await parts.database.write(lambda tx: tx.run(text("UPDATE alembic_version SET version_num = '99'")))
    with pytest.raises(UnknownFormat, match="format 99"):
        async with running_monitor(either):
            pass


async def test_processes_that_do_not_share_one_record_refuse_to_start(settings, redis_server, database_url, tmp_path):
    shared = replace(settings, redis=redis_server.url, database=database_url)
    elsewhere = replace(shared, data=tmp_path / "elsewhere")
    async with joined(shared):
        pass

    for stranger, cause in ((replace(elsewhere, database=None), "--database"), (elsewhere, "--files")):
        with pytest.raises(Misconfigured, match=cause):
            async with running_monitor(stranger):
                pass


async def test_processes_with_their_own_folders_share_the_files_in_a_bucket(
    settings, redis_server, database_url, bucket, tmp_path
):
    shared = replace(settings, redis=redis_server.url, database=database_url, files=bucket.url)
    async with staged(shared) as scene:
        await scene.put("kept", music.song(1))
        await scene.put("gone", music.song(2))

        def files():
            return {path.read_bytes() for path in bucket.folder.rglob("[0-9]*/*-*") if path.is_file()}

        await until(lambda: files() == {music.song(1), music.song(2)}, "the files to be moved")
        await scene.monitor.withdraw("gone", 60)
        await until(lambda: files() == {music.song(1)}, "the file to be deleted")

    async with staged(replace(shared, data=tmp_path / "elsewhere")) as scene:
        assert (await scene.monitor.music("kept")).data == music.song(1)


@pytest.mark.parametrize("snapshot", ["behind", "damaged"])
async def test_a_restart_matches_every_work_whatever_its_snapshot(settings, database_url, tmp_path, snapshot):
    settings = replace(settings, database=database_url, files=str(tmp_path / "files"))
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
    async with joined(settings, may_be_new=True) as parts:
        won = await asyncio.gather(*(parts.centroids.switch(Model.initial(), after=1) for _ in range(2)))
        assert (sorted(won), (await parts.database.read(generations.current)).number) == ([False, True], 2)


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
            # The snapshots replace their files meanwhile.
            with suppress(FileNotFoundError):
                if path.is_file() and any(trace in path.read_bytes() for trace in traces):
                    found.add(path.relative_to(settings.data).parts[0].partition(".")[0])
        return found

    async with staged(replace(settings, erase_seconds=0.2)) as scene:
        await scene.put("kept", music.song(2))
        await scene.put("secret", data)
        await until(lambda: holders() == {"files", "record", "snapshots"}, "the music to be stored")
        await scene.monitor.withdraw("secret", 60)
        await until(lambda: not holders(), "the music to be erased")
        assert flagged(await scene.put("copy", music.song(2))) == ["kept"]


async def test_a_huge_verdict_is_cut_to_fit_a_kafka_message(scene):
    await scene.put("original", music.song(1))
    standing = await scene.put("copy", music.song(1))
    event = verdict_event(msgspec.structs.replace(standing, matches=standing.matches * 5000), "/melstream")

    assert len(msgspec.json.encode(event.data)) <= MAX_DATA_BYTES
    assert (event.data.verdict, event.data.matches[0]) == ("flagged", standing.matches[0])
