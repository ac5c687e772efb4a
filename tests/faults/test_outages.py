"""Redis and the broker die or fill up. That is waited out, and never becomes a verdict."""

import pytest
import redis

from tests.harness.processes import wait_until

on_kafka = pytest.mark.parametrize("deployment", ["cluster"], indirect=True)


def test_a_killed_redis_loses_nothing(deployment, story):
    with story.flowing():
        deployment.kill_redis()


@on_kafka
def test_a_killed_broker_loses_nothing(deployment, story):
    with story.flowing():
        deployment.kafka.restart()


def test_everything_killed_at_once_loses_nothing(deployment, story):
    with story.flowing():
        deployment.restart_everything()


def test_a_full_redis_shows_in_readyz_and_uploads_wait_for_room(deployment, story):
    with redis.Redis.from_url(deployment.redis_url) as client, story.flowing():
        client.config_set("maxmemory", 1)
        try:
            wait_until(lambda: "maxmemory" in deployment.web.get("/readyz").body.decode(), "/readyz to name the cause")
            assert deployment.web.get("/readyz").status == 503
            assert deployment.web.get("/healthz").status == 200
            refusals = client.info("errorstats")["errorstat_OOM"]["count"]
            wait_until(lambda: client.info("errorstats")["errorstat_OOM"]["count"] > refusals + 5, "refused writes")
        finally:
            client.config_set("maxmemory", 0)
