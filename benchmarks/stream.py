"""Times the running monitor, on Kafka with two workers and over HTTP with no Kafka, beside `scan`.

    python -m benchmarks.stream CATALOGUE UPLOAD_FOLDER...

The record (SQLite) and the broker sync every write, and share the machine with the workers and with this script.

Throughput: every upload is sent once, as fast as it is taken, and timed from the first send to the last verdict.
Latency: the same files are sent again under new ids, so that each raises an alert. They go on a fixed schedule, at a
third of the target load, and each is timed from its place in the schedule until a subscriber has its alert.
"""

import asyncio
import itertools
import random
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import click
import numpy as np
import psutil

from melstream.folders import find_midi_files
from tests import music
from tests.harness.deployments import Cluster, Deployment, OneMachine
from tests.harness.monitors import MELSTREAM, melstream
from tests.harness.processes import wait_until
from tests.harness.servers import Kafka

TARGET_UPLOADS_PER_SECOND = 150
WARM_UP_UPLOADS = 100
OPTIONS = ("--refit-seconds", "1e9")

Upload = tuple[str, bytes]
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def report(name: str, value: str) -> None:
    click.echo(f"| {name} | {value} |")


@contextmanager
def timed(name: str, works: int = 0) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds = time.perf_counter() - started
    report(name, f"{seconds:.1f} s" + (f", {works / seconds:,.0f} works a second" if works else ""))


def scan_rate(catalogue: Path, folders: Sequence[Path]) -> float:
    """Queries a second, from the first line that `scan` prints to its last."""
    command = [*MELSTREAM, "scan", "--json", "--catalogue", str(catalogue), *map(str, folders)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as scan:
        times = [time.perf_counter() for _ in scan.stdout or ()]
    return (len(times) - 1) / (times[-1] - times[0])


def load_catalogue(deployment: Deployment, catalogue: Path) -> None:
    for process in {deployment.web, *deployment.workers}:
        process.stop()
    store = ["--data", deployment.web.data, *deployment.server_options]
    with timed("`import`", len(find_midi_files(catalogue))):
        melstream("import", catalogue, *store)
    with timed("`refit`"):
        melstream("refit", *store)
    deployment.revive()
    deployment.wait_ready()
    wait_until(lambda: deployment.operations()["background_jobs"] == 0, "the import's checks", pause_seconds=1)
    worker = deployment.workers[0]
    worker.stop()
    with timed("Ready again after a stop"):
        worker.start()
    worker.kill()
    with timed("Ready again after kill -9"):
        worker.start()
    if isinstance(deployment, Cluster):
        deployment.wait_balanced()
    deployment.judge({f"warm-up/{seed}": music.song(seed) for seed in range(WARM_UP_UPLOADS)})


def cpu_seconds(deployment: Deployment) -> Counter[str]:
    processes = [("workers", worker.pid) for worker in deployment.workers]
    processes += [("Redis", deployment.redis_process().pid)]
    if isinstance(deployment, Cluster):
        processes += [("broker", deployment.kafka.pid), ("web", deployment.web.pid)]
    spent = Counter[str]()
    for name, pid in [*processes, ("this script", psutil.Process().pid)]:
        spent[name] += sum(psutil.Process(pid).cpu_times()[:2])
    return spent


def measure_throughput(deployment: Deployment, uploads: list[Upload]) -> dict[str, dict]:
    platform = deployment.platform
    cpu_before, started = cpu_seconds(deployment), time.time()
    deployment.run(platform.send_all(uploads))
    # Over HTTP a verdict must be asked for, so the rest are fetched once the clocks have been read.
    deployment.run(platform.verdicts(dict(uploads if isinstance(deployment, Cluster) else uploads[-1:])))
    cpu, ended = cpu_seconds(deployment), time.time()
    verdicts = deployment.run(platform.verdicts(dict(uploads)))
    ended = max(ended, *(datetime.fromisoformat(each["judged_at"]).timestamp() for each in verdicts.values()))
    report("Uploads a second", f"{len(uploads) / (ended - started):,.0f}")
    each_ms = {name: 1000 * (cpu[name] - cpu_before[name]) / len(uploads) for name in cpu}
    report("CPU per upload", ", ".join(f"{name} {spent_ms:.2f} ms" for name, spent_ms in each_ms.items()))
    return verdicts


async def paced_latencies(
    deployment: Deployment, uploads: Iterator[Upload], per_second: float, seconds: float
) -> list[float]:
    platform, due_at, started = deployment.platform, {}, time.perf_counter()
    async with asyncio.TaskGroup() as sending:
        for number, (work_id, data) in zip(range(int(per_second * seconds)), uploads, strict=False):
            due_at[work_id] = started + number / per_second
            await asyncio.sleep(due_at[work_id] - time.perf_counter())
            sending.create_task(platform.send(work_id, data))
    await asyncio.sleep(1)
    verdicts = await platform.verdicts(due_at)
    flagged = [work_id for work_id, standing in verdicts.items() if standing["verdict"] == "flagged"]
    await asyncio.to_thread(wait_until, lambda: all(map(platform.alerted_at.__contains__, flagged)), "the alerts")
    return [platform.alerted_at[work_id] - due_at[work_id] for work_id in flagged]


def measure_latency(deployment: Deployment, uploads: list[Upload], per_second: float, seconds: float) -> None:
    copies = ((f"again-{turn}/{work_id}", data) for turn in itertools.count() for work_id, data in uploads)
    for with_refits in (False, True):
        timing = deployment.begin(paced_latencies(deployment, copies, per_second, seconds))
        refits, ends_at = 0, time.monotonic() + seconds
        while with_refits and time.monotonic() < ends_at:
            before = deployment.generation()
            deployment.request_refit()
            deployment.wait_refitted(before)
            refits += 1
        latencies = timing.result()
        median, slow = 1000 * np.percentile(latencies, [50, 99])
        report(
            f"Publish to alert at {per_second:.0f} a second" + (f", during refits ({refits})" if with_refits else ""),
            f"median {median:.0f} ms, p99 {slow:.0f} ms, of {len(latencies):,}",
        )


@click.command(help=__doc__)
@click.argument("catalogue", type=_FOLDER)
@click.argument("folders", nargs=-1, required=True, type=_FOLDER)
@click.option("--only", type=click.Choice(["kafka", "http"]), help="Time one of the two shapes.")
@click.option("--seconds", default=15.0, help="The length of each latency run.")
@click.option("--per-second", type=float, help="The pace of the latency runs, in place of a third of the target.")
@click.option("--hold", is_flag=True, help="Keep each monitor running until Enter is pressed, to see its dashboard.")
def main(
    catalogue: Path, folders: tuple[Path, ...], only: str | None, seconds: float, per_second: float | None, hold: bool
) -> None:
    names = {
        folder: {f"{folder.name}/{path.relative_to(folder)}": path for path in find_midi_files(folder)}
        for folder in folders
    }
    uploads = [(work_id, path.read_bytes()) for files in names.values() for work_id, path in files.items()]
    random.Random(0).shuffle(uploads)
    scans_per_second = scan_rate(catalogue, folders)
    target = min(TARGET_UPLOADS_PER_SECOND, scans_per_second / 2)
    click.echo(f"{len(uploads):,} uploads; `scan` does {scans_per_second:,.0f} a second; the target is {target:.0f}.")
    for shape in [only] if only else ["kafka", "http"]:
        click.echo(f"\n| {'Kafka, two workers' if shape == 'kafka' else 'HTTP, no Kafka'} | Measured |\n|---|---|")
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="melstream-stream-")))
            broker = stack.enter_context(Kafka(scratch / "kafka")) if shape == "kafka" else None
            monitor = Cluster(scratch, broker, *OPTIONS) if broker else OneMachine(scratch, *OPTIONS)
            load_catalogue(stack.enter_context(monitor), catalogue)
            verdicts = measure_throughput(monitor, uploads)
            for folder, files in names.items():
                counts = Counter(verdicts[work_id]["verdict"] for work_id in files)
                report(f"Verdicts on {folder.name}", ", ".join(f"{n} {name}" for name, n in counts.most_common()))
            if hold:
                input(f"The dashboard is at {monitor.web.url}. Press Enter to go on. ")
            measure_latency(monitor, uploads, per_second or target / 3, seconds)
            if broker:
                shares = [(len(each["partitions"]), each["judged"]) for each in monitor.operations()["workers"]]
                report("Each worker's share", "; ".join(f"{held} partitions, {n:,} uploads" for held, n in shares))


if __name__ == "__main__":
    main()
