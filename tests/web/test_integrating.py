"""Runs the commands of docs/integrating.md, and the examples, as they are written but for their ports and topics."""

import json
import re

import pytest

from tests import music
from tests.harness.pages import ROOT, run_script, script_of
from tests.harness.processes import PATIENCE_SECONDS, free_port, wait_until
from tests.web.api import fresh_seed
from tests.web.conftest import TOPIC_PREFIX

OVER_HTTP, OVER_KAFKA = (ROOT / "docs" / "integrating.md").read_text().split("\n## Kafka\n")


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return lambda script, **variables: run_script(script, tmp_path, {"TMPDIR": str(tmp_path)} | variables)


@pytest.fixture
def tunes(tmp_path):
    seed = fresh_seed()
    (tmp_path / "original.mid").write_bytes(music.song(seed))
    (tmp_path / "copy.mid").write_bytes(music.song(seed, semitones=5))
    (tmp_path / "other.mid").write_bytes(music.song(fresh_seed()))


@pytest.fixture
def kafka_variables(on_kafka, kafka):
    return {"MELSTREAM_KAFKA": kafka.hosts, "MELSTREAM_TOPIC_PREFIX": TOPIC_PREFIX}


def test_page_works_from_top_to_bottom_over_http(shell):
    port = str(free_port())
    script = script_of(OVER_HTTP).replace("8750", port).replace("8751", str(free_port()))
    # A loaded machine may need longer than the page allows, and the receiver must have its turn before tokens begin.
    script = re.sub(r"(wait|wait_seconds)=30", rf"\1={PATIENCE_SECONDS}", script).replace("max-time 2", "max-time 4")
    script = script.replace("--after 0\n", "--after 0\nuntil melstream webhooks list | grep 'caught up'; do :; done\n")

    output = shell(script, MELSTREAM_PORT=port)

    assert '"error"' not in output
    shown = json.loads(re.search(r"```json\n(.*?)```", OVER_HTTP, re.DOTALL)[1])
    answer = json.loads(re.search(r'^\{"id":"song-2".*', output, re.MULTILINE)[0])
    assert shown.pop("matches")[0].items() <= answer["matches"][0].items()
    assert shown.items() <= answer.items()
    for expected in (
        "clear      other.mid",
        "song-2 resembles song-1",
        "alert,status,decision",
        'data: {"specversion"',
        "melstream.alert.opened song-2 song-1 http://",
        "flagged ['song-",
        '"name":"backend"',
    ):
        assert expected in output


def test_page_works_over_kafka(shell, tunes, kafka, kafka_variables):
    script = (
        script_of(OVER_KAFKA).replace("127.0.0.1:9092", kafka.hosts).replace("-t melstream.", f"-t {TOPIC_PREFIX}.")
    )

    event, published = shell(script, **kafka_variables).splitlines()

    assert json.loads(event)["type"] == "melstream.verdict"
    assert published.split() == ["clear", "original.mid"]


def test_curl_example_works_with_a_token(shell, tunes, guarded, secrets):
    output = shell(
        "examples/with_curl.sh original.mid copy.mid", MELSTREAM_URL=guarded.url, MELSTREAM_TOKEN=secrets["all"]
    )

    original, copy, page = map(json.loads, output.splitlines())
    assert (original["verdict"], copy["verdict"], page["total"]) == ("clear", "flagged", 1)


def test_kcat_example_publishes_subscribes_and_withdraws(shell, tunes, on_kafka, kafka_variables):
    output = shell("examples/with_kcat.sh original.mid copy.mid", **kafka_variables)

    original, copy, alert = (json.loads(line)["data"] for line in output.splitlines())
    assert (original["verdict"], original["owner"], copy["verdict"]) == ("clear", "ada", "flagged")
    assert alert["source"]["id"] == "kcat-original"
    wait_until(lambda: on_kafka.work("kcat-copy") is None)


def test_aiokafka_example_prints_each_verdict(shell, tunes, kafka_variables):
    output = shell(
        "cp original.mid a.mid; cp copy.mid b.mid; python examples/with_aiokafka.py ?.mid", **kafka_variables
    )

    assert output == "a.mid clear\nb.mid flagged a.mid\n"
