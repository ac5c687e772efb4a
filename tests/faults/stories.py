"""A stream of uploads to disturb, and the check that it ends as it does undisturbed."""

import asyncio
import json
from contextlib import contextmanager

import pytest

from streams.contract.records import alert_id
from tests import music
from tests.faults import tunes
from tests.harness.processes import wait_until

on_kafka = pytest.mark.parametrize("deployment", ["cluster", "sqlite_cluster"], indirect=True)

SOURCES = 12
PACE_SECONDS = 0.02


class Story:
    """Some works with their verdicts, then a flow of copies, unrelated tunes and bad files.

    Each source is copied once, so the outcome does not depend on the order in which partitions are read.
    """

    def __init__(self, name, deployment, undisturbed):
        self.name = name
        self._deployment = deployment
        self._undisturbed = undisturbed
        self.sources, self.flow, self._copied = {}, {}, {}
        for number in range(SOURCES):
            seed, host = f"{name} {number}", tunes.notes(f"{name} host {number}", 30)
            source_id, copy_id = f"{name}/source-{number}", f"{name}/copy-{number}"
            self.sources[source_id] = tunes.song(seed)
            lifted = music.midi(music.lifted(tunes.notes(seed, tunes.NOTES), host, count=44))
            self.flow[copy_id] = lifted if number % 2 else tunes.song(seed, semitones=4)
            self.flow[f"{name}/unrelated-{number}"] = tunes.song(f"{name} unrelated {number}")
            self.flow[f"{name}/bad-{number}"] = b"not music" if number % 2 else music.song(seed, length=4)
            self._copied[copy_id] = source_id
        deployment.judge(self.sources)

    @contextmanager
    def flowing(self):
        """Uploads are under way when the block starts, and the last third follows its end. Then all is checked."""
        deployment, uploads = self._deployment, list(self.flow.items())
        deployment.run(self._send(uploads[:3]))
        sending = deployment.begin(self._send(uploads[3 : 2 * SOURCES]))
        yield
        sending.result()
        deployment.run(self._send(uploads[2 * SOURCES :]))
        self.check()

    def check(self):
        """Verdicts and alerts, both as stored and as heard, are those of a monitor that was left in peace."""
        deployment, platform = self._deployment, self._deployment.platform
        expected = self._undisturbed.judge(self.sources) | self._undisturbed.judge(self.flow)
        flagged = {work_id: list(self._outcome(standing)[2]) for work_id, standing in expected.items()}
        assert {work_id: found for work_id, found in flagged.items() if found} == {
            copy_id: [source_id] for copy_id, source_id in self._copied.items()
        }
        heard = deployment.run(platform.verdicts(expected))
        wait_until(lambda: all(map(self._was_heard, self._copied.items())), "every alert's event")
        deployment.wait_ready()
        for work_id, standing in expected.items():
            assert (
                self._outcome(heard[work_id]) == self._outcome(deployment.work(work_id)) == self._outcome(standing)
            ), work_id
            alert_ids = self._outcome(standing)[2].values()
            events = [each for each in platform.alert_events[work_id] if self._is_own(each["data"]["source"]["id"])]
            assert distinct(events) == {f"{each}@1" for each in alert_ids}, work_id
            assert distinct(platform.verdict_events[work_id]) <= {f"{work_id}@1"}, work_id
        stored = deployment.web.get("/v1/alerts", text=f"{self.name}/", limit=1000).json()["alerts"]
        pairs = [(alert["upload"]["id"], alert["source"]["id"]) for alert in stored]
        assert sorted(pair for pair in pairs if all(map(self._is_own, pair))) == sorted(self._copied.items())

    def _outcome(self, standing):
        """All of a verdict that no fault may change.

        A refit moves scores, and with them any chance likeness to the hundreds of tunes that other tests have left.
        """
        matches = [match for match in standing["matches"] if match["flagged"] and self._is_own(match["work"])]
        verdict = "clear" if standing["verdict"] == "flagged" and not matches else standing["verdict"]
        return verdict, standing["revision"], {match["work"]: match["alert"] for match in matches}

    def _was_heard(self, pair):
        return any(event["subject"] == alert_id(*pair) for event in self._deployment.platform.alert_events[pair[0]])

    def _is_own(self, work_id):
        return work_id in self.sources or work_id in self.flow

    async def _send(self, uploads):
        for work_id, data in uploads:
            await self._deployment.platform.send(work_id, data)
            await asyncio.sleep(PACE_SECONDS)


def distinct(events):
    """The events' ids. A subscriber drops repeats by id, so one id must always carry the same data."""
    contents = {(event["id"], json.dumps(event["data"], sort_keys=True)) for event in events}
    ids = {event_id for event_id, _ in contents}
    assert len(ids) == len(contents), contents
    return ids
