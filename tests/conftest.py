"""Fixtures for every test: real servers, and the logs of running processes beside a failure."""

import os
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.harness.processes import Process
from tests.harness.servers import S3, Kafka, Postgres, Redis

LOG_TAIL_CHARACTERS = 3000

# `scripts/test` links the programs that it takes from conda-forge into the environment, which may not be active.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """One broker for the whole run. Tests keep apart by `topic_prefix`, and never kill it."""
    with Kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def topic_prefix():
    return f"test-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def redis_server(tmp_path_factory):
    """An empty Redis for this test alone."""
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """One PostgreSQL for the whole run. Tests keep apart by `database_url`, and never kill it."""
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """An empty PostgreSQL database for this test alone."""
    return postgres.create_database()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3, monkeypatch):
    """An empty bucket. The variables that reach it are set for this test and the processes that it starts."""
    bucket = s3.create_bucket()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in bucket.env.items():
        monkeypatch.setenv(name, value)
    return bucket


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        for process in Process.running:
            report.sections.append((str(process.log_path), process.log[-LOG_TAIL_CHARACTERS:]))
    return report
