"""A whole monitor with a platform connected to it, in the two shapes that it is run in."""

import asyncio
import itertools
import signal
import threading
from contextlib import AsyncExitStack, ExitStack, closing, suppress

import psutil

from streams.contract.topics import DEFAULT_PREFIX, Topics
from streams.record import engines
from streams.record.database import Database
from streams.runtime.private_redis import private_redis
from tests.harness.monitors import Monitor, cluster_options
from tests.harness.platforms import HttpPlatform, KafkaPlatform
from tests.harness.processes import wait_until
from tests.harness.servers import Redis


class Deployment(ExitStack):
    """Gives `web` (the process that answers HTTP), `workers` (those that run agents), `redis_url` and `platform`.

    `server_options`, `env` and `--data` point a command such as `import` at it. The platform lives in a thread of its
    own, so that uploads flow while the caller blocks on a process.
    """

    def __init__(self, folder, *options, postgres=None, bucket=None, **launch):
        """The record is kept in SQLite or on this `postgres`, and the files in the data folder or this `bucket`."""
        super().__init__()
        self.folder = folder
        self.postgres = postgres
        self.database_url = postgres.create_database() if postgres else None
        self.bucket = bucket
        self.server_options = [
            *(["--database", self.database_url] if postgres else []),
            *(["--files", bucket.url] if bucket else []),
        ]
        self.env = launch.pop("env", {}) | (bucket.env if bucket else {})
        self._options = options
        self._launch = launch
        self._machines = itertools.count()

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def begin(self, coroutine):
        """Run a coroutine of the platform's in the background; gives a future."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def run(self, coroutine):
        return self.begin(coroutine).result()

    def judge(self, uploads):
        """Send `{id: bytes}` and give `{id: verdict}`."""
        for work_id, data in uploads.items():
            self.run(self.platform.send(work_id, data))
        return self.run(self.platform.verdicts(uploads))

    def in_background(self, function, *arguments):
        return self.begin(asyncio.to_thread(function, *arguments))

    def work(self, work_id):
        return wait_until(lambda: self.web.work(work_id), f"the work {work_id}")

    def operations(self):
        return wait_until(lambda: self.web.read("/v1/operations"), "the deployment's figures")

    def generation(self):
        return self.operations()["generation"]

    def request_refit(self):
        def accepted():
            with suppress(ConnectionError):
                return self.web.post("/v1/refit", {}).status == 204

        wait_until(accepted, "the request for a refit to be taken")

    def state(self):
        """The record's counters, or None while its database is down."""
        with (
            closing(Database(engines.open_backend(self.database_url, self.web.data))) as database,
            suppress(OSError),
            database.reading() as transaction,
        ):
            return transaction.state

    def wait_refitted(self, generation_before):
        """Until no refit is asked for, and every process is on one generation, later than this."""

        def refitted():
            # The record is asked first, because asking the monitor would add to the latency that a benchmark is timing.
            if (state := self.state()) is None or state.refit_request:
                return False
            figures = self.operations()
            in_use = {figures["generation"], *(report["generation"] for report in self._reports(figures))}
            return in_use == {state.generation.number} and min(in_use) > generation_before

        wait_until(refitted, "the refit to end", pause_seconds=0.3)

    def wait_ready(self):
        for process in (*self.workers, self.web):
            process.wait_ready()

    def revive(self):
        """Start the processes that have died, as a supervisor would, without waiting for them. Gives their count."""
        dead = [process for process in {self.web, *self.workers} if not process.alive]
        for process in dead:
            process.start(wait=False)
        return len(dead)

    def _reports(self, figures):
        """A dead worker's last report lingers for a while."""
        pids = {str(worker.pid) for worker in self.workers}
        return [report for report in figures["workers"] if report["name"].rpartition(":")[2] in pids]

    def _launched(self, command, *options):
        """Where nothing is shared through the data folder, each process has its own, as on a machine of its own."""
        folder = self.folder / f"machine-{next(self._machines)}" if self.postgres and self.bucket else self.folder
        options = [*options, *self.server_options, *self._options]
        process = Monitor(folder, *options, command=command, env=self.env, **self._launch)
        self.callback(process.close)
        return process.start(wait=False)

    def _connect(self, connection):
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        thread.start()
        self.callback(self._loop.close)
        self.callback(thread.join)
        self.callback(self._loop.call_soon_threadsafe, self._loop.stop)
        connections = AsyncExitStack()
        self.platform = self.run(connections.enter_async_context(connection))
        self.callback(lambda: self.run(connections.aclose()))


class OneMachine(Deployment):
    """`melstream serve` with its private Redis, and a platform that speaks HTTP."""

    def _start(self):
        self.web = self._launched("serve")
        self.workers = [self.web]
        self.wait_ready()
        self.redis_url = self.enter_context(private_redis(self.web.data, attach=True))
        self._connect(HttpPlatform().connected(self.web.url))

    def redis_process(self):
        def serving():
            children = psutil.Process(self.web.pid).children()
            return next((child for child in children if child.name().endswith("-server")), None)

        return wait_until(serving, "the private Redis")

    def kill_redis(self):
        """kill -9, after which `serve` starts it again."""
        self.redis_process().kill()

    def restart_everything(self):
        server = self.redis_process()
        self.web.signal(signal.SIGSTOP)
        server.kill()
        self.web.restart(wait=False)


class Cluster(Deployment):
    """Workers and a web process on a given broker and a Redis of their own, and a platform that speaks Kafka."""

    def __init__(self, folder, kafka, *options, prefix=DEFAULT_PREFIX, workers=2, **launch):
        super().__init__(folder, *options, **launch)
        self.kafka = kafka
        self.topics = Topics(prefix)
        self._first_workers = workers

    def _start(self):
        self.redis = self.enter_context(Redis(self.folder / "redis"))
        self.redis_url = self.redis.url
        self.server_options += cluster_options(self.kafka, self.redis, self.topics.prefix)
        self.web = self._launched("serve", "--no-agents")
        self.workers = []
        for _ in range(self._first_workers):
            self.add_worker()
        self.wait_ready()
        self._connect(KafkaPlatform().connected(self.kafka.hosts, self.topics))
        self.wait_balanced()

    def add_worker(self):
        self.workers.append(self._launched("worker"))
        return self.workers[-1]

    def wait_balanced(self):
        """Until the workers report that each has a share of the partitions."""

        def balanced():
            shares = [set(report["partitions"]) for report in self._reports(self.operations()) if report["partitions"]]
            has_all = any(share == set().union(*shares) for share in shares)
            return len(shares) == len(self.workers) and (len(shares) == 1 or not has_all)

        wait_until(balanced, "the workers to share the partitions", pause_seconds=0.2)

    def partitions_of(self, worker):
        reports = self.operations()["workers"]
        return next((report["partitions"] for report in reports if report["name"].endswith(f":{worker.pid}")), [])

    def redis_process(self):
        return psutil.Process(self.redis.pid)

    def kill_redis(self):
        self.redis.restart()

    def restart_everything(self):
        """The monitor's processes come back first, and must wait for their servers."""
        processes = [*self.kafka.brokers, self.redis, self.web, *self.workers]
        for process in processes:
            process.signal(signal.SIGKILL)
        for process in processes:
            process.wait()
        if self.postgres:
            self.postgres.kill()
        self.revive()
        self.redis.start()
        if self.postgres:
            self.postgres.start()
        for broker in self.kafka.brokers:
            broker.start(wait=False)
        for broker in self.kafka.brokers:
            broker.wait_ready()
