"""Apache Kafka and Redis, each on free loopback ports with its data in a folder of its own."""

import fcntl
import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

import platformdirs
import redis

from streams.runtime.private_redis import DURABILITY, START, find_server
from tests.harness.processes import Process, free_port, is_listening

POM = Path(__file__).with_name("pom.xml")
CLUSTER_ID = "bWVsc3RyZWFtLXRlc3RzLg"
# The simple collector and the first compiler alone: ready sooner, at some cost in throughput.
QUICK_JVM = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


def kafka_jars():
    """The folder of the broker's jars, which Maven fetches once for all checkouts."""
    cache = platformdirs.user_cache_path("melstream", ensure_exists=True)
    folder = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    with (cache / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=cache) as partial:
                fetch = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={partial}/lib"]
                subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", POM, *fetch], check=True)
                shutil.move(f"{partial}/lib", folder)
    return folder


class Kafka(Process):
    """One KRaft node. Clients connect to `hosts`; `properties` add to or replace the broker's settings."""

    def __init__(self, folder, properties=None, protocol="PLAINTEXT", jvm=QUICK_JVM, format_options=()):
        folder.mkdir(parents=True, exist_ok=True)
        self.port, internal_port, controller_port = free_port(), free_port(), free_port()
        self.hosts = f"127.0.0.1:{self.port}"
        listeners = f"CLIENT://{self.hosts},INTERNAL://127.0.0.1:{internal_port}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
            "listeners": f"{listeners},CONTROLLER://127.0.0.1:{controller_port}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"CLIENT:{protocol},INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": "INTERNAL",
            "controller.listener.names": "CONTROLLER",
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # A killed broker's registration must lapse before it can come back.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 5000,
            "log.cleaner.dedupe.buffer.size": 2**21,
            "log.index.size.max.bytes": 2**16,
        } | (properties or {})
        config = folder / "server.properties"
        config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        java = ["java", "-Xmx512m", *jvm, "-Dorg.apache.logging.log4j.level=WARN", "-cp", f"{kafka_jars()}/*"]
        storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={CLUSTER_ID}", "-c", config]
        subprocess.run([*java, *storage, *format_options], check=True, stdout=subprocess.DEVNULL)
        super().__init__([*java, "kafka.Kafka", config], folder / "kafka.log")

    def is_ready(self):
        # The broker opens its clients' port last, once it has recovered and been admitted.
        return is_listening(self.port)


class Redis(Process):
    """A Redis as durable as the monitor's own. Clients connect to `url`; `options` go to the server."""

    def __init__(self, folder, *options):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        command = [*START, find_server(), "--bind", "127.0.0.1", "--port", self.port, *DURABILITY, *options]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def client(self):
        return redis.Redis.from_url(self.url)

    def is_ready(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False
