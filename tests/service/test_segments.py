"""One process writes the segments, the others map them, and a new machine fetches them from the shared files."""

import errno
import shutil
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from melstream.melody import read_melody
from melstream.search import Catalogue, segments
from streams.monitor.joining import joined
from streams.replica import replica, sharing
from tests import music
from tests.service.scenes import flagged, staged, until


def saved(folder):
    return {path.name.rpartition("-")[2] for path in folder.rglob("*.segment")}


def mapped(scene):
    return {segment.file.name for segment in scene.monitor._parts.replica.view.catalogue._segments}


def holds(folder, song):
    pitches = read_melody(song).lines[0].pitches.tobytes()
    with suppress(FileNotFoundError):
        return any(pitches in path.read_bytes() for path in folder.rglob("*.segment"))
    return None


def counting(monkeypatch, name):
    calls, method = [], getattr(Catalogue, name)

    def counted(*arguments):
        calls.append(arguments[1:])
        return method(*arguments)

    monkeypatch.setattr(Catalogue, name, counted)
    return calls


async def test_one_process_builds_a_generation_and_the_other_maps_it(settings, redis_server, monkeypatch):
    settings = replace(settings, redis=redis_server.url)
    async with staged(settings) as worker, staged(replace(settings, agents=False)) as web:
        await worker.put("original", music.song(1))
        builds = counting(monkeypatch, "with_model")
        await worker.refit()
        await until(lambda: web.monitor._parts.replica.view.generation == 2, "the other process to switch")

        assert len(builds) == 1
        assert mapped(worker) == mapped(web) == saved(settings.data) != set()
        assert flagged((await web.monitor.check(music.song(1, semitones=2)))[0]) == ["original"]


async def test_a_full_live_segment_is_saved_and_no_process_keeps_a_deleted_one(settings, redis_server, monkeypatch):
    monkeypatch.setattr(replica, "MOST_LIVE_NOTES", 1)
    settings = replace(settings, redis=redis_server.url)
    async with staged(settings) as worker, staged(replace(settings, agents=False)) as web:
        for seed in (1, 2):
            await worker.put(f"song-{seed}", music.song(seed, 3000))
            await until(lambda seed=seed: holds(settings.data, music.song(seed, 3000)), "the work to be saved")
        await until(lambda: mapped(worker) == mapped(web) == saved(settings.data), "both to map the segments")

        def deleted():
            paths = (each.path for each in psutil.Process().memory_maps())
            return [path for path in paths if str(settings.data / "snapshots") in path and path.endswith("(deleted)")]

        await until(lambda: not deleted(), "the first segment to be let go")


async def test_a_record_is_read_into_segments_a_part_at_a_time(settings, monkeypatch):
    async with staged(settings) as scene:
        for seed in range(5):
            await scene.put(f"song-{seed}", music.song(seed))
    shutil.rmtree(settings.data / "snapshots")
    monkeypatch.setattr(replica, "PAGE", 2)
    monkeypatch.setattr(replica, "MOST_LOADING_NOTES", 1)
    saves = counting(monkeypatch, "save")

    async with staged(settings) as scene:
        assert len(saves) == 3
        for seed in range(5):
            assert flagged((await scene.monitor.check(music.song(seed, semitones=2)))[0]) == [f"song-{seed}"]


@pytest.mark.parametrize("place", ["folder", "bucket"])
async def test_a_new_machine_fetches_the_segments_and_a_withdrawn_work_leaves_them(
    settings, redis_server, database_url, tmp_path, request, monkeypatch, place
):
    bucket = request.getfixturevalue("bucket") if place == "bucket" else None
    monkeypatch.setattr(sharing, "PART_BYTES", 1 << 20)
    files = bucket.folder if bucket else tmp_path / "shared"
    settings = replace(
        settings, redis=redis_server.url, database=database_url, files=bucket.url if bucket else str(files)
    )
    async with staged(replace(settings, erase_seconds=0.2)) as scene:
        await scene.put("kept", music.song(1))
        await scene.put("gone", music.song(2))
        await until(lambda: holds(files, music.song(2)), "the works to be shared")
        await scene.monitor.withdraw("gone", 60)
        await until(lambda: holds(files, music.song(2)) is False and holds(files, music.song(1)), "the erasure")

    added = counting(monkeypatch, "add")
    async with joined(elsewhere := replace(settings, data=tmp_path / "elsewhere")) as parts:
        await parts.replica.load()
    assert (added, saved(elsewhere.data)) == ([], saved(files))
    async with staged(elsewhere) as scene:
        assert [flagged(await scene.put(f"copy-{seed}", music.song(seed))) for seed in (1, 2)] == [["kept"], []]


async def test_a_disk_with_no_room_for_segments_stops_neither_a_refit_nor_a_start(settings, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(segments, "sealed_lists", full)
    async with staged(settings) as scene:
        await scene.put("original", music.song(1))
        await scene.refit()
    async with staged(settings) as scene:
        assert flagged(await scene.put("copy", music.song(1, semitones=2))) == ["original"]
    assert saved(settings.data) == set()
