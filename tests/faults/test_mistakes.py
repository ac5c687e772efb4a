"""An operator's mistakes end in a message that names the cause, and never in an upload that is lost."""

import shutil

import pytest

from streams.contract.errors import Misconfigured
from streams.monitor import releases
from streams.monitor.app import running_monitor
from streams.runtime.settings import Settings
from tests import music
from tests.harness.monitors import Monitor, cluster_options, melstream
from tests.harness.processes import free_port
from tests.harness.servers import Redis


def last_words(command, *options):
    done = melstream(command, "--port", free_port(), *options, check=False)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


def test_a_second_deployment_with_the_same_topic_prefix_is_refused(tmp_path, kafka, redis_server, topic_prefix):
    with Redis(tmp_path / "other-redis") as other_redis:
        second = ["--data", tmp_path / "second", *cluster_options(kafka, other_redis, topic_prefix)]
        with Monitor(tmp_path, *cluster_options(kafka, redis_server, topic_prefix)) as first:
            assert "its own --topic-prefix" in last_words("serve", *second, "--no-agents")
            assert first.put("original", music.song(1), wait=200).json()["verdict"] == "clear"
            assert "its own --topic-prefix" in last_words("worker", *second)
            assert first.put("copy", music.song(1), wait=200).json()["verdict"] == "flagged"
            assert first.stop() == 0
        assert "its own --topic-prefix" in last_words("serve", *second)


def test_topics_that_cannot_be_created_end_the_monitor_with_the_cause(tmp_path, kafka, redis_server, topic_prefix):
    options = ["--data", tmp_path, *cluster_options(kafka, redis_server, topic_prefix), "--replication", 3]
    assert "replication factor of 3" in last_words("serve", *options)


@pytest.mark.parametrize("server", ["Redis", "PostgreSQL"])
async def test_a_server_that_is_too_old_is_refused(tmp_path, database_url, monkeypatch, server):
    monkeypatch.setitem(releases.OLDEST, server, (99, 1))
    with pytest.raises(Misconfigured, match=rf"This {server} is release \d+\.\d+, and melstream needs 99\.1 or later"):
        async with running_monitor(Settings(data=tmp_path, database=database_url)):
            pass


def delete_folder(data):
    shutil.rmtree(data)


def replace_record(data):
    shutil.copy(data / "record.sqlite3", data / "copy").replace(data / "record.sqlite3")


def delete_write_ahead_log(data):
    (data / "record.sqlite3-wal").unlink()


@pytest.mark.parametrize("mistake", [delete_folder, replace_record, delete_write_ahead_log])
def test_a_monitor_whose_record_is_gone_accepts_nothing_and_is_not_ready(tmp_path, mistake):
    with Monitor(tmp_path) as monitor:
        assert monitor.put("before", music.song(1), wait=200).json()["verdict"] == "clear"
        mistake(monitor.data)
        for reply in (monitor.put("after", music.song(2)), monitor.get("/readyz")):
            assert (reply.status, b"was deleted or replaced" in reply.body) == (503, True)


def test_a_data_folder_that_is_moved_away_and_back_has_lost_nothing(tmp_path):
    with Monitor(tmp_path) as monitor:
        monitor.put("original", music.song(1), wait=200)
        monitor.data.rename(tmp_path / "elsewhere")
        assert monitor.put("copy", music.song(1)).status == 503
        (tmp_path / "elsewhere").rename(monitor.data)
        monitor.wait_ready()
        assert monitor.put("copy", music.song(1), wait=200).json()["verdict"] == "flagged"
