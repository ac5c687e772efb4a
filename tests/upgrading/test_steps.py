"""An upgrade that is killed, refused or shared among machines loses nothing, and no monitor starts beside it."""

import asyncio
import fcntl
import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from streams.backup.restoring import restore
from streams.cache.signals import CHANNEL
from streams.contract.errors import Conflict, Misconfigured
from streams.monitor.joining import joined
from streams.monitor.relay import unsent
from streams.record import versions, works
from streams.runtime.connections import connect_redis
from streams.runtime.private_redis import PrivateRedisError
from streams.runtime.settings import Settings
from streams.upgrading import format_1
from tests.harness.monitors import melstream
from tests.harness.pages import ROOT
from tests.upgrading.conftest import FORMAT_1, fill, unpack
from tests.upgrading.test_contents import assert_same_verdicts_and_cases


async def open_record(settings, query=versions.count_current, *arguments):
    async with joined(settings, may_be_new=True) as parts:
        return await parts.database.read(query, *arguments)


async def files_held(settings, work_ids):
    async with joined(settings) as parts:
        return list(map(bool, await parts.originals.read(await parts.database.read(versions.of_works, work_ids))))


def kill_at(settings, module, step):
    options = ["--data", settings.data, *(["--redis", settings.redis] if settings.redis else [])]
    command = [sys.executable, "-m", "tests.upgrading.killed", module, step, "upgrade", *options]
    assert subprocess.run(command, cwd=ROOT).returncode == -signal.SIGKILL


@pytest.mark.parametrize("is_private", [True, False], ids=["private Redis", "given Redis"])
async def test_an_upgrade_that_is_killed_at_each_step_in_turn_ends_whole(settings, old_folder, request, is_private):
    if not is_private:
        shutil.rmtree(settings.data / "redis")
        fill(server := request.getfixturevalue("redis_server"), FORMAT_1 / "backup.zip")
        settings = replace(settings, redis=server.url)
    for step in ("queues copy_inbox", "upgrade _mark", "upgrade take_over_old_files", "upgrade remove_old_files"):
        kill_at(settings, *step.split())
        assert (settings.data / "originals.sqlite3").exists()
    await open_record(settings, assert_same_verdicts_and_cases, old_folder)
    assert not {"redis", "originals.sqlite3", "upgrading"} & {path.name for path in settings.data.iterdir()}


async def test_half_a_transaction_at_the_end_of_the_old_log_is_dropped(settings, old_folder):
    [log] = settings.data.glob("redis/appendonlydir/*.incr.aof")
    with log.open("ab") as file:
        file.write(b"*1\r\n$5\r\nMULTI\r\n*2\r\n$3\r\nDEL\r\n$16\r\nmelstream:alerts\r\n*2\r\n$3\r\nDE")
    # Left to itself, Redis applies that half on its second start.
    kill_at(settings, "queues", "copy_inbox")
    await open_record(settings, assert_same_verdicts_and_cases, old_folder)


async def test_a_folder_that_the_old_release_still_serves_is_left_alone(settings, old_folder):
    with (settings.data / "redis" / "owner.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(PrivateRedisError, match="Another melstream process"):
            await open_record(settings)
    with pytest.raises(Conflict, match="already holds works"):
        await restore(settings, FORMAT_1 / "backup.zip")
    assert await open_record(settings) == 35


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
async def test_processes_on_one_folder_upgrade_their_redis_once_the_old_ones_have_stopped(
    settings, old_folder, redis_server, request, database
):
    shutil.rmtree(settings.data / "redis")
    fill(redis_server, FORMAT_1 / "backup.zip")
    with pytest.raises(Misconfigured, match="Give the --redis"):
        await open_record(settings)

    url = request.getfixturevalue("database_url") if database == "postgresql" else None
    settings = replace(settings, redis=redis_server.url, database=url)
    async with connect_redis(redis_server.url) as redis:
        async with redis.pubsub() as old_process:
            await old_process.subscribe(CHANNEL)
            await old_process.get_message(timeout=None)
            with pytest.raises(Misconfigured, match="still running"):
                await open_record(settings)
            await old_process.unsubscribe()
            await old_process.get_message(timeout=None)
        assert await asyncio.gather(open_record(settings), open_record(settings)) == [35, 35]
        assert set(await redis.keys()) == {b"melstream:meta", b"melstream:deployment", b"melstream:centroids"}
        assert await redis.hget(format_1.META, "format") == b"2"


async def test_several_machines_refuse_to_start_until_their_files_are_gathered(
    tmp_path, old_cluster, redis_server, database_url, bucket
):
    shared = {"redis": redis_server.url, "database": database_url, "files": bucket.url}
    first, second, new = (Settings(data=tmp_path / name, **shared) for name in ("first", "second", "new"))
    for settings in (first, second, new):
        with pytest.raises(Misconfigured, match="melstream upgrade"):
            await open_record(settings)

    options = [word for name, value in shared.items() for word in (f"--{name}", value)]
    assert "holds 3 works" in melstream("upgrade", *options, "--data", first.data, "--old-data", second.data).stdout
    with pytest.raises(Misconfigured, match="the same --database"):
        await open_record(replace(second, database=None))
    for settings in (new, second):
        assert await files_held(settings, old_cluster["standings"]) == [True] * 3
    assert not list(tmp_path.glob("*/originals.sqlite3"))

    waiting = [event.body.decode() for event in await open_record(new, unsent, 100)]
    for topic in ("melstream.alert", "melstream.verdict"):
        old, kept = (
            [it for it in each if json.loads(it)["type"].startswith(topic)] for each in (old_cluster["unsent"], waiting)
        )
        assert old and kept == old
    held = await open_record(new, works.load, ["song", "sent", "unsent"])
    assert [(it.partition, it.offset) for work in held.values() for it in work.seen] == [(0, 0), (0, 1), (0, 2)]


async def test_a_worker_adds_the_files_that_an_old_backup_of_another_worker_lacked(tmp_path):
    answers, files = unpack("cluster.zip", tmp_path), str(tmp_path / "files")
    settings = Settings(data=tmp_path / "new", files=files)
    await restore(settings, tmp_path / "backup.zip")
    assert sorted(await files_held(settings, answers["standings"])) == [False, True, True]
    shutil.copy(tmp_path / "second" / "originals.sqlite3", settings.data)
    assert await files_held(settings, answers["standings"]) == [True] * 3
