"""The `melstream` command as real processes: run to its end, or serving in the background."""

import http.client
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlencode

from tests.harness.processes import PATIENCE_SECONDS, Process, free_port

MELSTREAM = (str(Path(sys.executable).with_name("melstream")),)
# A killed worker's partitions move to another in seconds.
QUICK_REBALANCE = {"MELSTREAM_SESSION_TIMEOUT": "6"}


def melstream(*arguments, env=None, cwd=None, check=True):
    """Run one command to its end. Gives the CompletedProcess, with text output."""
    command = [*MELSTREAM, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | (env or {}), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0 or not check, f"{command} ended with {done.returncode}:\n{done.stderr}"
    return done


def cluster_options(kafka, redis_server, topic_prefix):
    """The options that put `serve`, `worker` and their kin on these servers."""
    return ["--kafka", kafka.hosts, "--redis", redis_server.url, "--topic-prefix", topic_prefix]


class Reply(NamedTuple):
    status: int
    body: bytes

    def json(self):
        return json.loads(self.body)


class Monitor(Process):
    """`melstream serve` (or `worker`) on a free port, with its data in `folder/data`. Ready when /readyz says so."""

    def __init__(self, folder, *options, command="serve", program=MELSTREAM, env=None, token=None, cwd=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.data = Path(folder) / "data"
        self.token = token
        super().__init__(
            [*program, command, "--data", self.data, "--port", self.port, *options],
            Path(folder) / f"{command}-{self.port}.log",
            env=QUICK_REBALANCE | (env or {}),
            cwd=cwd,
        )

    def request(self, method, path, body=None, headers=None, **query):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        headers = (headers or {}) | ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        try:
            connection.request(method, f"{path}?{urlencode(query)}" if query else path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.read())
        finally:
            connection.close()

    def get(self, path, **query):
        return self.request("GET", path, **query)

    def post(self, path, content):
        return self.request("POST", path, json.dumps(content), {"Content-Type": "application/json"})

    def put(self, work_id, data, **query):
        return self.request("PUT", f"/v1/works/{quote(work_id, safe='')}", data, **query)

    def work(self, work_id):
        """The work's JSON, or None if the monitor does not know it."""
        return self.read(f"/v1/works/{quote(work_id, safe='')}")

    def read(self, path):
        """The JSON at this path, or None if the monitor is down or answers with anything but 200."""
        try:
            reply = self.get(path)
        except ConnectionError:
            return None
        return reply.json() if reply.status == 200 else None

    def is_ready(self):
        return self.read("/readyz") is not None
