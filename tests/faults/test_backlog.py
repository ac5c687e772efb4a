"""The queue stops moving, or is flooded."""

import asyncio

import psutil
import pytest

from tests.faults import tunes
from tests.faults.saboteur import traps_of
from tests.harness.deployments import Cluster, OneMachine
from tests.harness.processes import wait_until

IMPATIENT = ("--stall-seconds", "4")
QUEUE_LIMIT = 50
BURST_FILES = 400
FILE_BYTES = 1_000_000


def is_stalled(monitor):
    reply = monitor.get("/readyz")
    return reply.status == 503 and b"stalled" in reply.body and b"melstream_stalled 1.0" in monitor.get("/metrics").body


@pytest.fixture(scope="module")
def small_queue(tmp_path_factory, trapped):
    with OneMachine(tmp_path_factory.mktemp("small"), *IMPATIENT, "--queue-limit", QUEUE_LIMIT, **trapped()) as machine:
        yield machine


@pytest.fixture
def stall(small_queue):
    with traps_of(small_queue) as traps:
        yield traps / "stall"


def test_a_stalled_agent_shows_in_readyz_and_the_metrics_until_it_moves(small_queue, tell, stall):
    with tell(small_queue).flowing():
        stall.touch()
        small_queue.run(small_queue.platform.send("held-up", tunes.song("held up")))
        wait_until(lambda: is_stalled(small_queue.web), "the stall to show")
        stall.unlink()
    assert b"melstream_stalled 0.0" in small_queue.web.get("/metrics").body


def test_a_burst_past_the_limit_gets_429_and_what_was_accepted_gets_its_verdict(small_queue, stall):
    wait_until(lambda: small_queue.operations()["lag"] == 0, "an empty queue")
    stall.touch()
    ids = [f"burst-{number}" for number in range(2 * QUEUE_LIMIT)]
    statuses = [small_queue.web.put(work_id, tunes.song(work_id)).status for work_id in ids]
    assert statuses == [202] * QUEUE_LIMIT + [429] * QUEUE_LIMIT
    stall.unlink()
    verdicts = small_queue.run(small_queue.platform.verdicts(ids[:QUEUE_LIMIT]))
    assert {standing["verdict"] for standing in verdicts.values()} <= {"clear", "flagged"}
    assert not any(map(small_queue.web.work, ids[QUEUE_LIMIT:]))


def test_a_consumer_that_stops_fetching_is_reported_and_replaced(tmp_path, kafka, topic_prefix, trapped, tell):
    with (
        Cluster(tmp_path, kafka, *IMPATIENT, prefix=topic_prefix, workers=1, **trapped()) as cluster,
        traps_of(cluster) as traps,
    ):
        story = tell(cluster)
        (traps / "deaf").touch()
        wait_until(lambda: not (traps / "deaf").exists(), "the consumer to go deaf")
        with story.flowing():
            wait_until(lambda: "the queue is stalled" in cluster.workers[0].log, "the stall to be reported")


def test_a_burst_waits_in_kafka_and_not_in_the_workers_memory(tmp_path, kafka, topic_prefix, trapped):
    with Cluster(tmp_path, kafka, prefix=topic_prefix, workers=1, **trapped()) as cluster, traps_of(cluster) as traps:
        worker = psutil.Process(cluster.workers[0].pid)
        cluster.judge({"warm-up": tunes.song("warm up")})
        before = peak = worker.memory_info().rss
        ids = [f"burst-{number}" for number in range(BURST_FILES)]
        (traps / "stall").touch()
        for work_id in ids:
            cluster.run(cluster.platform.send(work_id, bytes(FILE_BYTES)))
        (traps / "stall").unlink()
        verdicts = cluster.begin(cluster.platform.verdicts(ids))
        while not verdicts.done():
            peak = max(peak, worker.memory_info().rss)
            cluster.run(asyncio.sleep(0.02))
        assert len(verdicts.result()) == BURST_FILES
        assert peak - before < BURST_FILES * FILE_BYTES / 2
