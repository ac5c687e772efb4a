"""Has the release that kept format 1 (commit 33079ab) write the files beside this script.

Run it in a checkout of that commit, with that checkout's Python: `python PATH/make.py`. It needs Redis and Kafka, as
that commit's tests do.

    folder.zip    a data folder with a private Redis, stopped with work of every kind still waiting
    backup.zip    `melstream backup` of that folder
    cluster.zip   a backup of a cluster's Redis with unsent events, and the data folders of its two workers

What the release answered about the folder and the cluster is in each one as `answers.json`.
"""

import asyncio
import shutil
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import msgspec

sys.path.insert(0, str(Path.cwd()))

# isort: off
from streams.agents.matcher import Matcher
from streams.agents.rechecker import Rechecker
from streams.backup.archive import back_up
from streams.contract.records import AlertQuery
from streams.runtime.settings import Settings
from streams.runtime.tokens import TokenFile
from streams.store import keys
from streams.transport.kafka import KafkaTransport
from streams.web.webhooks import Target, replay
from tests import music
from tests.harness.servers import Kafka, Redis
from tests.service.scenes import staged, until
from tests.service.test_import import import_folder

HERE = Path(__file__).parent
WEBHOOK = "http://127.0.0.1:1/alerts"
NOTES = 60


def tune(seed):
    return music.melody(seed, NOTES)


def song(seed, semitones=0):
    return music.song(seed, NOTES, semitones)


async def decide(scene, standing, decision, note=""):
    await scene.monitor.decide(standing.matches[0].alert, decision, revision=None, reviewer="rita", note=note)


async def settled_histories(scene):
    """Their verdicts and cases must stay as they are."""
    put, monitor = scene.put, scene.monitor
    await put("copy of a reference", song(1, 2), owner="bob")

    await put("song", song(2), owner="ann", title="Sóng 歌", released="2020-05")
    await put("open", song(2, 1), owner="bob")
    await decide(scene, await put("confirmed", song(2, 3), owner="cat"), "confirmed", "bar for bar")
    await put("ann's remix", song(2, 5), owner="ann")

    await put("hook", song(3), owner="ann")
    await decide(scene, await put("dismissed", music.midi(music.lifted(tune(3), tune(4))), owner="bob"), "coincidence")
    await decide(scene, reopened := await put("reopened", song(3, -2), owner="cat"), "public_domain")
    await monitor.reopen(reopened.matches[0].alert, revision=None, reviewer="rita", note="on second thought")

    await put("licensor", song(5), owner="ann")
    await put("licensee", song(5, 2), owner="bob")
    await monitor.license("licensor", "licensee")

    await put("hymn", song(6), owner="ann")
    await put("hymn arranged", music.band(music.transposed(tune(6), 2)), owner="bob")
    await monitor.mark_public_domain("hymn")

    await put("medley", music.midi(music.joined(tune(7), tune(8))), owner="ann")
    await monitor.mark_public_domain("medley", (0.0, music.end_beats(tune(7))))
    await put("free half", song(7, 2), owner="bob")
    await put("both halves", music.midi(music.transposed(music.joined(tune(7), tune(8)), 3)), owner="cat")

    await put("folk", song(9), owner="ann")
    await monitor.mark_public_domain("folk")
    await put("folk", music.midi(music.joined(tune(10), tune(9))), owner="ann")
    await put("folk again", song(9, 2), owner="bob")

    await put("revised", song(11), owner="ann")
    await put("copy of the draft", song(11, 2), owner="bob")
    await put("revised", music.midi(music.joined(tune(12), tune(11))), owner="ann")

    await put("band", music.band(tune(16)), owner="ann")
    await put("copy of the band", music.band(tune(16)), owner="bob")
    await put("band", music.band(tune(16)) + b"\0", owner="ann")

    await put("withdrawn", song(13), owner="ann")
    await decide(scene, await put("released", song(13, 2), owner="bob"), "confirmed")
    await monitor.withdraw("withdrawn")

    await put("junk", b"not music")
    await put("short", music.song(14, 4))
    await put("hook", b"not music either", owner="ann")
    await monitor.redis.hset(keys.CRASHES, "reading:set aside", 3)
    await put("set aside", song(15), owner="ann")


async def wrong_clears(scene):
    """The release leaves each work whose id begins with `wrong` clear, though it is a copy."""
    put = scene.put
    await put("1 source", song(21), owner="ann")
    await decide(scene, await put("wrong 1", music.midi(music.lifted(tune(21), tune(22), count=24))), "coincidence")
    await put("wrong 1", song(21))

    await put("2 source", song(23), owner="ann")
    await put("wrong 2", song(23, 2), owner="bob")
    await put("2 source", music.song(24, 4), owner="ann")
    await scene.settle()
    await put("2 source", song(23), owner="ann")

    await put("3 source", song(25), owner="ann")
    await decide(scene, await put("wrong 3", song(25, 2), owner="bob"), "confirmed")
    await scene.monitor.withdraw("3 source")
    await scene.settle()
    await put("3 source", song(25), owner="ann")

    await put("7 tune", song(26), owner="ann")
    await scene.monitor.mark_public_domain("7 tune")
    await put("7 source", arrangement := music.band(tune(26)), owner="bob")
    await put("wrong 7", arrangement, owner="cat")


@contextmanager
def stuck(owner, method):
    async def never(*arguments, **options):
        await asyncio.Event().wait()

    with patch.object(owner, method, never):
        yield


async def answers(scene, **more):
    monitor = scene.monitor
    ids = sorted(work_id.decode() for work_id in await monitor.redis.hkeys(keys.STANDINGS))
    content = {
        "standings": {work_id: await monitor.standing(work_id) for work_id in ids},
        "alerts": (await monitor.alerts(AlertQuery(limit=10_000))).alerts,
        "events": [(at, body.decode()) for at, body in await monitor.alert_events("0", limit=10_000)],
        "verdict_counts": (await monitor.operations()).verdict_counts,
    }
    return msgspec.json.encode(content | more)


def pack(folder, path, **more):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for file in sorted(folder.rglob("*")):
            # A snapshot is large, and only its folder's name matters to an upgrade.
            if file.is_file() and (file.parent.parent.name != "snapshots" or file.stat().st_size < 1000):
                archive.write(file, file.relative_to(folder))
        for name, content in more.items():
            archive.writestr(f"{name}.json", content)


async def one_machine(scratch):
    settings = Settings(data=scratch / "data", refit_seconds=1e9, erase_seconds=1e9)
    token = TokenFile(settings.tokens_path).add("rita", ["review", "publish", "subscribe"])
    async with staged(settings) as scene:
        # A log of plain commands loads in every version of Redis. The default begins with a dump, which does not.
        await scene.monitor.redis.config_set("aof-use-rdb-preamble", "no")
        await scene.monitor.redis.bgrewriteaof()
        await until(lambda: not list(settings.data.glob("redis/*/*.rdb")))
        (scratch / "references").mkdir()
        (scratch / "references" / "reference.mid").write_bytes(song(1))
        await import_folder(settings, scratch / "references")
        await settled_histories(scene)
        await wrong_clears(scene)
        await scene.put("leaving", song(31), owner="ann")
        await scene.put("waits for a job", song(31, 2), owner="bob")
        await scene.settle()
        position = (await scene.monitor.alert_events("0"))[2][0]
        await replay(scene.monitor.redis, Target(WEBHOOK), position)
        with stuck(Rechecker, "run"), stuck(Matcher, "judge"):
            await scene.monitor.withdraw("leaving")
            await scene.send("pending", song(1, 4), owner="dan")
            await until(lambda: scene.monitor.redis.zcard(keys.UNJUDGED))
            await asyncio.sleep(1)
    async with staged(replace(settings, agents=False)) as scene:
        await scene.send("queued", song(11, 4), owner="eve")
        said = await answers(scene, token=token, webhook=WEBHOOK, webhook_position=position)
    await back_up(settings, scratch / "backup.zip")
    shutil.copyfile(scratch / "backup.zip", HERE / "backup.zip")
    pack(settings.data, HERE / "folder.zip", answers=said)


async def cluster(scratch, kafka, redis):
    shared = {"kafka": kafka.hosts, "redis": redis.url, "partitions": 1, "refit_seconds": 1e9}
    first, second = (Settings(data=scratch / "cluster" / name, **shared) for name in ("first", "second"))
    async with staged(first) as scene:
        await scene.put("song", song(2), owner="ann")
        await scene.put("sent", song(2, 1), owner="bob")
        await scene.settle()
    with stuck(KafkaTransport, "publish"):
        async with staged(second) as scene:
            await scene.put("unsent", song(2, 2), owner="bob")
            unsent = [fields[b"event"].decode() for _, fields in await scene.monitor.redis.xrange(keys.OUTBOX)]
            said = await answers(scene, unsent=unsent)
    await back_up(first, scratch / "cluster" / "backup.zip")
    pack(scratch / "cluster", HERE / "cluster.zip", answers=said)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        asyncio.run(one_machine(scratch))
        with Kafka(scratch / "kafka") as kafka, Redis(scratch / "redis") as redis:
            asyncio.run(cluster(scratch, kafka, redis))
