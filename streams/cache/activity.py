"""Each worker's report, sent every second, and the last few minutes' latencies."""

import time
from typing import Any

from msgspec.json import decode, encode

from streams.contract.records import WorkerReport, now

WORKERS = "melstream:workers"
LATENCIES = "melstream:activity"
HISTORY_SECONDS = 300
SILENCE_SECONDS = 15


async def report(redis: Any, worker: WorkerReport, latencies_seconds: list[float]) -> None:
    pipeline = redis.pipeline(transaction=False).hset(WORKERS, worker.name, encode(worker))
    if latencies_seconds:
        pipeline.xadd(LATENCIES, {"latencies": encode(latencies_seconds)}, minid=_history_start_ms())
    await pipeline.execute()


async def sign_off(redis: Any, name: str) -> None:
    await redis.hdel(WORKERS, name)


async def living_workers(redis: Any) -> list[WorkerReport]:
    workers = sorted((decode(each, type=WorkerReport) for each in await redis.hvals(WORKERS)), key=lambda it: it.name)
    if silent := [worker.name for worker in workers if (now() - worker.at).total_seconds() > SILENCE_SECONDS]:
        await redis.hdel(WORKERS, *silent)
    return [worker for worker in workers if worker.name not in silent]


async def recent_latencies(redis: Any) -> list[tuple[int, list[float]]]:
    """Each report's second since 1970, with the latency in seconds of every verdict in it."""
    entries = await redis.xrange(LATENCIES, _history_start_ms())
    return [(int(entry.partition(b"-")[0]) // 1000, decode(fields[b"latencies"])) for entry, fields in entries]


def _history_start_ms() -> int:
    return int((time.time() - HISTORY_SECONDS) * 1000)
