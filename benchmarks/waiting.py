"""Times the uploads that arrive straight after a score or pack: `python -m benchmarks.waiting`.

One is an unrelated tune, and one is a MIDI copy of the file's first line. Each file gets a new monitor.
"""

import asyncio
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.formats import samples
from melstream.melody import read_melody
from tests import music
from tests.harness.deployments import Cluster, OneMachine
from tests.harness.platforms import Platform
from tests.harness.servers import Kafka

FILES = (
    "MusicXML, a movement of a quartet",
    "MXL, a whole quartet",
    "ABC, a book of folk songs",
    "Zip, 2,000 MIDI loops",
)
WARM_UP = "MXL, a chorale"
COPIED_NOTES = 100
APART_SECONDS = 0.005
"""Uploads rank by the millisecond of their arrival."""


def copy_of(data: bytes) -> bytes:
    return music.midi(music.notes_of(read_melody(data).lines[0])[:COPIED_NOTES])


async def first_verdicts(platform: Platform, uploads: dict[str, bytes]) -> list[str]:
    async def timed(work_id: str, started: float) -> str:
        standing = (await platform.verdicts([work_id]))[work_id]
        return f"{time.perf_counter() - started:.2f} s, {standing['verdict']}"

    timings = []
    for work_id, data in uploads.items():
        started = time.perf_counter()
        await platform.send(work_id, data)
        timings.append(asyncio.create_task(timed(work_id, started)))
        await asyncio.sleep(APART_SECONDS)
    return await asyncio.gather(*timings)


@click.command(help=__doc__)
@click.option("--kafka", is_flag=True, help="Publish to Kafka, with two workers, and not over HTTP.")
def main(kafka: bool) -> None:
    files = samples()
    click.echo("| File | Its own verdict | An unrelated tune's | Its copy's |\n|---|---|---|---|")
    for name in FILES:
        uploads = {"file": files[name], "stranger": music.song("stranger"), "copy": copy_of(files[name])}
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="melstream-waiting-")))
            monitor = Cluster(scratch, stack.enter_context(Kafka(scratch / "kafka"))) if kafka else OneMachine(scratch)
            stack.enter_context(monitor).judge({"warm-up": files[WARM_UP]})
            click.echo(f"| {name} | {' | '.join(monitor.run(first_verdicts(monitor.platform, uploads)))} |")


if __name__ == "__main__":
    main()
