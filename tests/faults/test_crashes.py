"""A worker is killed at each step of an upload and of a refit."""

from itertools import product

import pytest

from tests.faults import tunes
from tests.faults.saboteur import POISON_NOTES
from tests.harness.monitors import melstream
from tests.harness.processes import wait_until
from tests.notation.writing import zipped

UPLOAD_STEPS = ["reading-the-file", "file-moved", "work-registered", "matcher-told", "searching", "verdict-stored"]
KAFKA_STEPS = ["events-unpublished", "events-published"]
REFIT_STEPS = ["centroids-fitted", "generation-switched", "members-rebuilt"]


def outlive_a_crash(deployment):
    assert wait_until(deployment.revive, "a worker to crash") == 1


@pytest.mark.parametrize(
    ("deployment", "step"),
    [*product(["one_machine", "cluster"], UPLOAD_STEPS), *product(["cluster", "sqlite_cluster"], KAFKA_STEPS)],
    indirect=["deployment"],
)
def test_a_kill_at_any_step_changes_no_verdict(deployment, story, traps, step):
    (traps / step).touch()
    reviving = deployment.in_background(outlive_a_crash, deployment)
    with story.flowing():
        reviving.result()


@pytest.mark.parametrize("step", REFIT_STEPS)
def test_a_kill_in_mid_refit_changes_no_verdict_and_the_refit_ends(deployment, story, traps, step):
    before = deployment.generation()
    (traps / step).touch()
    reviving = deployment.in_background(outlive_a_crash, deployment)
    with story.flowing():
        deployment.request_refit()
        reviving.result()
        deployment.wait_refitted(before)


@pytest.mark.parametrize(
    ("deployment", "step"), [("one_machine", "reading"), ("cluster", "matching")], indirect=["deployment"]
)
def test_a_poisonous_upload_is_set_aside_after_three_crashes_and_can_be_retried(deployment, story, traps, step):
    work_id, crashes = f"poison-{step}", []
    (traps / f"poison-{step}").touch()

    def is_set_aside():
        crashes.append(deployment.revive())
        return deployment.run(deployment.platform.verdict(work_id))

    with story.flowing():
        deployment.run(deployment.platform.send(work_id, tunes.song(work_id, POISON_NOTES)))
        standing = wait_until(is_set_aside, "the upload to be set aside")
        crashes.append(deployment.revive())
    assert standing["verdict"] == "rejected"
    # A crash on a machine of its own is counted when that worker is back, and each other one may try meanwhile.
    assert 3 <= sum(crashes) < 3 + len(deployment.workers)
    assert "melstream retry" in standing["reason"]

    (traps / f"poison-{step}").unlink()
    melstream("retry", *deployment.server_options, "--data", deployment.web.data, env=deployment.env)
    wait_until(lambda: deployment.run(deployment.platform.verdicts([work_id]))[work_id]["verdict"] != "rejected")
    copy = deployment.judge({f"{work_id}-copy": tunes.song(work_id, POISON_NOTES, semitones=2)})
    assert copy[f"{work_id}-copy"]["verdict"] == "flagged"


@pytest.mark.parametrize("deployment", ["one_machine"], indirect=True)
def test_a_pack_that_kills_its_reader_is_set_aside(deployment, traps):
    (traps / "poison-unpacking").touch()

    def is_set_aside():
        deployment.revive()
        return deployment.run(deployment.platform.verdict("deadly-pack"))

    deployment.run(deployment.platform.send("deadly-pack", zipped({"a.mid": tunes.song("deadly-pack")})))

    assert "melstream retry" in wait_until(is_set_aside, "the pack to be set aside")["reason"]
