"""Loading a reference catalogue, and rebuilding features from the kept files."""

import asyncio

import pytest

from melstream.melody import read_melody
from streams.importing import importer
from streams.importing.importer import Importer
from streams.importing.listing import list_references
from streams.monitor import maintenance
from streams.monitor.parts import open_parts
from streams.store import keys
from streams.store.generations import ensure_model
from tests import music
from tests.harness.monitors import melstream
from tests.service.scenes import exemptions, flagged, staged, until


@pytest.fixture
def folder(tmp_path):
    files = {
        "one.mid": music.song(1),
        "one again.MID": music.song(1, semitones=1),
        "歌/two.kar": music.song(2),
        "broken.mid": b"junk",
        "notes.txt": b"clutter",
    }
    for name, data in files.items():
        path = tmp_path / "catalogue" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    return tmp_path / "catalogue"


async def command(settings, *arguments):
    return await asyncio.to_thread(melstream, *arguments, "--data", settings.data)


async def import_folder(settings, folder, may_replace=False, batches=None):
    """Each id's outcome, in this process; with `batches`, interrupted after so many."""
    outcomes = []
    async with open_parts(settings, attach=True) as parts:
        await ensure_model(parts.store, None)
        async for batch in Importer(parts.store, parts.originals, may_replace).run(list_references(folder, [])[0]):
            outcomes.append(batch)
            if len(outcomes) == batches:
                break
    return {outcome.reference.id: outcome.result for batch in outcomes for outcome in batch}


async def test_references_raise_no_alerts_among_themselves_and_take_their_metadata_from_a_csv(settings, folder):
    sheet = folder / "works.csv"
    sheet.write_text("File;Owner;Title;Released\r\ntwo;Zoë;Zwei;31.05.2024\r\nlost.mid;x;y;\r\n", "utf-8-sig")
    done = await command(settings, "import", folder, "--metadata", sheet)

    assert done.stdout == "3 imported, 0 updated, 0 unchanged, 1 refused\n"
    assert "broken.mid: refused" in done.stderr
    assert "line 3 names no file" in done.stderr
    async with staged(settings) as scene:
        assert await scene.alerts() == {}
        two = await scene.monitor.standing("歌/two.kar")
        assert (two.owner, two.title, two.released, two.reference) == ("Zoë", "Zwei", "2024-05-31", True)
        assert flagged(await scene.put("copy", music.song(2))) == ["歌/two.kar"]

        sheet.write_text("file,owner\n歌/two.kar,Zoë\none,Ann\n", "utf-8")
        await scene.put("anns", music.song(1, semitones=4), owner="Ann")
        again = await command(settings, "import", folder, "--metadata", sheet)
        assert again.stdout == "0 imported, 2 updated, 1 unchanged, 1 refused\n"
        assert await scene.flagged_against("anns") == []
        assert exemptions(await scene.monitor.standing("anns"))["one.mid"] == "same_owner"


@pytest.mark.parametrize("uploads", [1, 12])
async def test_a_later_reference_flags_every_earlier_upload_of_its_tune(scene, folder, uploads):
    for number in range(uploads):
        assert (await scene.put(f"early-{number}", music.song(2, semitones=number), owner="bob")).verdict == "clear"
    await import_folder(scene.settings, folder)

    for number in range(uploads):
        assert await scene.flagged_against(f"early-{number}") == ["歌/two.kar"]
    assert (await scene.monitor.standing("early-0")).revision == 2


async def test_an_interrupted_import_resumes(settings, folder, monkeypatch):
    monkeypatch.setattr(importer, "BATCH", 2)
    assert await import_folder(settings, folder, batches=1) == {"broken.mid": "refused", "one again.MID": "imported"}
    assert await import_folder(settings, folder) == {
        "broken.mid": "refused",
        "one again.MID": "unchanged",
        "one.mid": "imported",
        "歌/two.kar": "imported",
    }


async def test_an_import_takes_no_id_that_is_or_was_anothers_unless_told_to(scene, folder):
    await import_folder(scene.settings, folder)
    await scene.monitor.withdraw("one again.MID", 60)
    (folder / "one.mid").write_bytes(music.song(3))

    outcomes = await import_folder(scene.settings, folder)
    assert (outcomes["one.mid"], outcomes["one again.MID"]) == ("refused", "refused")
    assert (await import_folder(scene.settings, folder, may_replace=True))["one.mid"] == "imported"
    assert flagged(await scene.put("copy", music.song(3))) == ["one.mid"]


async def test_rebuild_keeps_the_priority_of_a_replaced_work(scene):
    await scene.put("original", music.song(1, 80))
    await scene.put("copy", music.song(1, 80, semitones=2))
    await scene.put("original", music.song(1, 79))
    async with open_parts(scene.settings, attach=True) as parts:
        assert [problem async for _, problem in maintenance.rebuild(parts)] == [None, None]

    assert (await scene.put("original", music.song(1, 78))).verdict == "clear"


async def test_rebuild_reads_the_kept_files_again_and_a_running_monitor_follows(settings):
    async with staged(settings) as scene:
        await scene.put("original", music.song(1))
        # As if an earlier release had read the file wrongly.
        misread = read_melody(music.song(9))
        await scene.monitor.redis.hset(keys.MELODIES, 1, misread.to_bytes())
        await scene.monitor.redis.hset(keys.MEMBERSHIPS, 1, bytes(4))
    for snapshot in settings.data.glob("snapshots/*/catalogue"):
        snapshot.unlink()

    async with staged(settings) as scene:

        async def finds_the_original():
            return flagged((await scene.monitor.check(music.song(1)))[0]) == ["original"]

        assert not await finds_the_original()
        assert (await command(settings, "rebuild")).stdout == "1 rebuilt, 0 left as they were\n"
        await until(finds_the_original)
