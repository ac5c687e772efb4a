"""The deployment's figures. Each worker reports to Redis every second, and any process can sum the reports up."""

import time
from collections import Counter
from datetime import UTC, datetime
from typing import get_args

import numpy as np
from msgspec.json import decode, encode

from melstream.matching.results import Verdict
from streams.contract.records import Operations, RatePoint, Status, WorkerReport, now
from streams.replica.view import View
from streams.store import keys
from streams.store.entries import Generation
from streams.store.store import Store
from streams.transport.base import Backlog

HISTORY_SECONDS = 300
RATE_SECONDS = 60
STEP_SECONDS = 5
SILENCE_SECONDS = 15


async def report(store: Store, worker: WorkerReport, latencies_seconds: list[float]) -> None:
    pipeline = store.redis.pipeline(transaction=False).hset(keys.WORKERS, worker.name, encode(worker))
    if latencies_seconds:
        pipeline.xadd(keys.ACTIVITY, {"latencies": encode(latencies_seconds)}, minid=_history_start_ms())
    await pipeline.execute()


def describe_clusters(view: View) -> dict[str, object]:
    """The fields of `Operations` that come from the catalogue."""
    model = view.catalogue.model
    return {
        "routing": model.routing,
        "generation": view.generation,
        "cluster_sizes": view.catalogue.cluster_sizes().tolist(),
        "elbow_k_values": [int(k) for k in model.elbow.k_values],
        "elbow_errors": [float(error) for error in model.elbow.errors],
        "chosen_k": int(model.elbow.chosen_k),
    }


async def summarize(store: Store, backlog: Backlog, alert_counts: dict[Status, int], clusters: dict) -> Operations:
    pipeline = store.redis.pipeline(transaction=False)
    pipeline.hlen(keys.IDS).hlen(keys.JOBS).hlen(keys.SET_ASIDE).hgetall(keys.VERDICT_COUNTS).hvals(keys.WORKERS)
    pipeline.hget(keys.META, "generation").xrange(keys.ACTIVITY, _history_start_ms())
    works, jobs, set_aside, verdicts, reports, stored_generation, activity = await pipeline.execute()

    latencies: list[float] = []
    judged_by_step: Counter[int] = Counter()
    for entry, fields in activity:
        some = decode(fields[b"latencies"])
        latencies += some
        judged_by_step[int(entry.partition(b"-")[0]) // 1000 // STEP_SECONDS] += len(some)
    this_step = int(time.time()) // STEP_SECONDS
    series = [
        RatePoint(datetime.fromtimestamp(step * STEP_SECONDS, UTC), judged_by_step[step] / STEP_SECONDS)
        for step in range(this_step - HISTORY_SECONDS // STEP_SECONDS + 1, this_step + 1)
    ]
    median, slow = np.percentile(latencies, [50, 99]).tolist() if latencies else (None, None)
    generation = decode(stored_generation, type=Generation)
    return Operations(
        works=works,
        uploads_per_second=float(
            np.mean([each.uploads_per_second for each in series[-RATE_SECONDS // STEP_SECONDS :]])
        ),
        rate_series=series,
        lag=backlog.lag,
        lag_nears_retention=backlog.nears_retention,
        latency_p50_seconds=median,
        latency_p99_seconds=slow,
        verdict_counts={verdict: int(verdicts.get(verdict.encode(), 0)) for verdict in get_args(Verdict)},
        alert_counts=alert_counts,
        background_jobs=jobs,
        set_aside=set_aside,
        refitted_at=generation.at if generation.number > 1 else None,
        workers=await _living_workers(store, reports),
        **clusters,
    )


async def _living_workers(store: Store, reports: list[bytes]) -> list[WorkerReport]:
    workers = sorted((decode(each, type=WorkerReport) for each in reports), key=lambda worker: worker.name)
    if silent := [worker.name for worker in workers if (now() - worker.at).total_seconds() > SILENCE_SECONDS]:
        await store.redis.hdel(keys.WORKERS, *silent)
    return [worker for worker in workers if worker.name not in silent]


def _history_start_ms() -> int:
    return int((time.time() - HISTORY_SECONDS) * 1000)
