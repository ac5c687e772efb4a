"""Two long-lived deployments with traps in them. A test leaves its deployment whole, for the next."""

import re
import sys
from pathlib import Path

import pytest

from tests.faults.saboteur import traps_of
from tests.faults.stories import Story
from tests.harness.deployments import Cluster, OneMachine
from tests.harness.servers import Kafka

SABOTEUR = (sys.executable, Path(__file__).with_name("saboteur.py"))
REFIT_ON_REQUEST = {"MELSTREAM_REFIT_SECONDS": "1e9"}


@pytest.fixture(scope="package")
def trapped():
    """The arguments that launch a deployment's processes with the traps set."""
    return {"program": SABOTEUR, "env": {"MELSTREAM_SESSION_TIMEOUT": "3"} | REFIT_ON_REQUEST}


@pytest.fixture(scope="package")
def undisturbed(tmp_path_factory):
    with OneMachine(tmp_path_factory.mktemp("undisturbed"), env=REFIT_ON_REQUEST) as deployment:
        yield deployment


@pytest.fixture(scope="package")
def one_machine(tmp_path_factory, trapped):
    with OneMachine(tmp_path_factory.mktemp("one-machine"), **trapped) as deployment:
        yield deployment


@pytest.fixture(scope="package")
def cluster(tmp_path_factory, trapped):
    """On a broker of its own, which a test may kill."""
    folder = tmp_path_factory.mktemp("cluster")
    with Kafka(folder / "kafka") as kafka, Cluster(folder, kafka, **trapped) as deployment:
        yield deployment


@pytest.fixture(params=["one_machine", "cluster"])
def deployment(request):
    deployment = request.getfixturevalue(request.param)
    deployment.wait_ready()
    yield deployment
    deployment.revive()


@pytest.fixture
def traps(deployment):
    with traps_of(deployment) as folder:
        yield folder


@pytest.fixture
def tell(request, undisturbed):
    """Starts this test's story on a deployment."""
    name = re.sub(r"\W+", "-", request.node.name.removeprefix("test_"))
    return lambda deployment, part="": Story(name + part, deployment, undisturbed)


@pytest.fixture
def story(tell, deployment):
    return tell(deployment)
