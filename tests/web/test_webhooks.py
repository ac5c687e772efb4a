import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from standardwebhooks import Webhook

from streams.runtime.settings import Settings
from streams.web import check_access
from tests.harness.monitors import Monitor, cluster_options, melstream
from tests.harness.processes import wait_until
from tests.web.api import Api

SECRET = "whsec_" + "c2VjcmV0" * 5
SIGNED = {"MELSTREAM_WEBHOOK_SECRET": SECRET}


class Delivery(NamedTuple):
    at: float
    path: str
    status: int
    webhook_id: str
    event: dict


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, and keeps each request whose signature holds."""

    status = 204

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/private-path?sig=%2Fa%7E"
        self.deliveries = []

    def accepted(self):
        return [delivery.event["subject"] for delivery in self.deliveries if delivery.status == 204]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        event = Webhook(SECRET).verify(self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers))
        status = self.server.status
        self.server.deliveries.append(Delivery(time.time(), self.path, status, self.headers["webhook-id"], event))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()


def progress(api, index=0):
    return api.get("/v1/webhooks")[index]["progress"]


def test_failing_target_is_retried_with_backoff_across_a_kill_and_delays_no_other(tmp_path):
    with (
        receiving() as failing,
        receiving() as healthy,
        Monitor(tmp_path, "--webhook", failing.url, "--webhook", healthy.url, env=SIGNED) as monitor,
    ):
        api = Api(monitor)
        failing.status = 307
        alerts = [api.flagged_pair(title="歌"), api.flagged_pair()]
        ids = [alert["id"] for alert in alerts]

        wait_until(lambda: healthy.accepted() == ids and api.get("/v1/webhooks")[1]["caught_up"])
        wait_until(lambda: progress(api)["failures"] >= 3)
        times = [delivery.at for delivery in failing.deliveries]
        assert times[1] - times[0] >= 0.8
        assert times[2] - times[1] >= 1.6
        assert "HTTP 307" in melstream("webhooks", "list", "--url", monitor.url).stdout
        wait_until(lambda: re.search(rb"melstream_webhook_failures{.*} [3-9]", monitor.get("/metrics").body))

        monitor.restart()
        assert progress(api)["failures"] >= 3
        failing.status = 204
        wait_until(lambda: failing.accepted() == ids)

        assert healthy.accepted() == ids
        assert healthy.deliveries[0].event["data"] == alerts[0]
        assert {delivery.path for delivery in failing.deliveries} == {"/hook/private-path?sig=%2Fa%7E"}
        assert all(delivery.webhook_id == delivery.event["id"] for delivery in failing.deliveries)
        for secret in ("private-path", SECRET.removeprefix("whsec_")):
            assert secret not in monitor.log + str(api.get("/v1/webhooks"))

        webhook_id = api.get("/v1/webhooks")[1]["id"]
        assert api.call("POST", f"/v1/webhooks/{webhook_id}/replay", after="soon").refusal == (400, "invalid")
        assert api.call("POST", f"/v1/webhooks/{webhook_id}/replay", after=0).status == 200
        later = api.flagged_pair()["id"]
        wait_until(lambda: later in healthy.accepted())
        assert healthy.accepted() == [*ids, *ids, later]


def test_two_processes_send_each_event_once_and_one_takes_over_from_the_other(
    tmp_path, kafka, redis_server, database_url, topic_prefix
):
    with receiving() as receiver:
        shared = ["--database", database_url, "--files", tmp_path / "files"]
        options = [*cluster_options(kafka, redis_server, topic_prefix), *shared, "--webhook", receiver.url]
        with (
            Monitor(tmp_path / "first", *options, env=SIGNED) as first,
            Monitor(tmp_path / "second", *options, env=SIGNED) as second,
        ):
            api = Api(second)
            ids = [api.flagged_pair()["id"] for _ in range(3)]
            wait_until(lambda: api.get("/v1/webhooks")[0]["caught_up"])
            assert receiver.accepted() == ids

            first.kill()  # It started first, so it holds the lease.
            ids.append(api.flagged_pair()["id"])
            wait_until(lambda: receiver.accepted() == ids)


@pytest.mark.parametrize(
    ("url", "secret", "cause"),
    [
        ("http://127.0.0.1/", None, "MELSTREAM_WEBHOOK_SECRET"),
        ("http://127.0.0.1/", "whsec_c2hvcnQ=", "24 bytes"),
        ("http://127.0.0.1/", "not base64, however long it may run on for", "base64"),
        ("127.0.0.1/hook", SECRET, "http://"),
    ],
)
def test_unusable_webhook_settings_are_refused_at_start(tmp_path, url, secret, cause):
    with pytest.raises(ValueError, match=cause):
        check_access(Settings(data=tmp_path, webhooks=(url,), webhook_secret=secret))
