import json
import re
import signal

import pytest

from melstream.midi import MAX_FILE_BYTES
from tests import music
from tests.harness.monitors import MELSTREAM, melstream
from tests.harness.processes import Process, free_port, wait_until
from tests.notation.writing import tune_as_abc, tune_as_musicxml, zipped
from tests.web.api import Api, fresh_seed
from tests.web.conftest import TOPIC_PREFIX


@pytest.fixture
def album(tmp_path):
    seed = fresh_seed()
    (tmp_path / "disc 2").mkdir()
    (tmp_path / "01.MID").write_bytes(music.song(seed))
    (tmp_path / "02 broken.mid").write_bytes(b"words")
    (tmp_path / "03 huge.mid").write_bytes(music.song(seed) + bytes(3 * MAX_FILE_BYTES))
    (tmp_path / "disc 2" / "歌.kar").write_bytes(music.song(seed, semitones=2))
    (tmp_path / "cover.jpg").write_bytes(b"clutter")
    return tmp_path


@pytest.mark.parametrize("way", ["http", "kafka"])
def test_publish_sends_a_folder_in_order_and_goes_on_past_bad_files(on_kafka, kafka, album, way):
    to = ["--url", on_kafka.url] if way == "http" else ["--kafka", kafka.hosts, "--topic-prefix", TOPIC_PREFIX]

    done = melstream(
        "publish", album, "--prefix", f"{way}/", "--released", "2024", "--wait", "--json", *to, check=False
    )

    standings = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(standing["id"], standing["verdict"]) for standing in standings] == [
        (f"{way}/01.MID", "clear"),
        (f"{way}/02 broken.mid", "rejected"),
        (f"{way}/03 huge.mid", "rejected"),
        (f"{way}/disc 2/歌.kar", "flagged"),
    ]
    assert "limit is 8,388,608 bytes" in standings[2]["reason"]
    assert standings[0]["released"] == "2024"
    assert done.returncode == 1
    assert re.fullmatch(r"Skipped .*cover.jpg: .*\nSkipped 1 file in all.\n", done.stderr)
    again = melstream("publish", album / "01.MID", "--prefix", f"{way}/", "--released", "2024", "--wait", *to)
    assert again.stdout.split() == ["clear", f"{way}/01.MID"]


def test_publish_sends_each_member_of_a_pack_and_fails_if_it_skips_music(api, tmp_path):
    tune, env = music.melody(fresh_seed()), {"MELSTREAM_URL": api.url}
    (tmp_path / "pack.zip").write_bytes(zipped({"a.abc": tune_as_abc(tune), "b/copy.xml": tune_as_musicxml(tune)}))
    (tmp_path / "draft.mscz").write_bytes(b"PK")

    done = melstream("publish", tmp_path, "--wait", "--json", env=env, check=False)

    standings = [(standing["id"], standing["verdict"]) for standing in map(json.loads, done.stdout.splitlines())]
    assert standings == [("pack.zip/a.abc", "clear"), ("pack.zip/b/copy.xml", "flagged")]
    assert done.returncode == 1
    assert "draft.mscz: the file is a MuseScore project" in done.stderr


def test_publish_does_not_replace_another_file_of_the_same_name_unless_asked(api, tmp_path):
    file, env = tmp_path / "track.mid", {"MELSTREAM_URL": api.url}
    held = api.put("track.mid", music.song(fresh_seed())).json()
    file.write_bytes(music.song(fresh_seed()))

    refused = melstream("publish", file, env=env, check=False)
    assert (refused.returncode, api.get("/v1/works/track.mid")) == (1, held)
    assert "--replace" in refused.stderr

    melstream("publish", file, "--replace", "--wait", env=env)
    assert api.get("/v1/works/track.mid")["sha256"] != held["sha256"]
    melstream("withdraw", "track.mid", env=env)
    assert api.call("GET", "/v1/works/track.mid").status == 404


def test_mistakes_are_one_line_each(api, guarded, kafka, album):
    (album / "disc 2" / "01.MID").write_bytes(music.song(1))
    (album / "empty").mkdir()
    song = album / "01.MID"
    mistakes = {
        "would both get the id": ["publish", song, album / "disc 2"],
        "holds no MIDI": ["publish", album / "empty"],
        "2024-05-31": ["publish", song, "--released", "May"],
        "no monitor answers": ["publish", song, "--url", f"http://127.0.0.1:{free_port()}"],
        "cannot reach Kafka": ["publish", song, "--kafka", f"127.0.0.1:{free_port()}"],
        "has no topic": ["publish", song, "--kafka", kafka.hosts, "--topic-prefix", "absent"],
        "http://": ["alerts", "--url", "localhost"],
        "token": ["alerts", "--follow", "--url", guarded.url],
        "never-sent": ["withdraw", "never-sent"],
    }
    for cause, arguments in mistakes.items():
        done = melstream(*arguments, env={"MELSTREAM_URL": api.url}, check=False)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
        assert cause in done.stderr


def test_an_id_cannot_steer_the_terminal(api, tmp_path):
    (file := tmp_path / "red\x9b31m.mid").write_bytes(music.song(fresh_seed()))
    assert melstream("publish", file, "--url", api.url).stdout == "pending    red\ufffd31m.mid\n"


def test_alerts_lists_and_follows_with_a_token(guarded, secrets, tmp_path):
    api = Api(guarded, secrets["all"])
    env = {"MELSTREAM_URL": guarded.url, "MELSTREAM_TOKEN": secrets["subscribe"]}
    start = api.get("/v1/alerts")["position"]

    with Process([*MELSTREAM, "alerts", "--follow", "--after", start], tmp_path / "follow.log", env) as follower:
        alerts = [api.flagged_pair(title="listed by command") for _ in range(2)]
        wait_until(lambda: re.findall(r"opened .* (\S+)\n", follower.log) == [alert["url"] for alert in alerts])
    listed = melstream("alerts", "--search", "by command", "--json", "--limit", 0, env=env).stdout
    newest = melstream("alerts", "--search", "by command", "--limit", 1, env=env)

    assert [json.loads(line) for line in listed.splitlines()] == alerts[::-1]
    assert newest.stdout.endswith(f"{alerts[1]['url']}\n")
    assert "1 of 2" in newest.stderr


def test_demo_flags_each_copy_and_no_original_then_leaves_nothing_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with Process([*MELSTREAM, "demo", "--pause", 0], tmp_path / "demo.log", {"TMPDIR": str(scratch)}) as demo:
        wait_until(lambda: "Ctrl-C" in demo.log or not demo.alive, "the tour to end")
        url = re.search(r"http://127\.0\.0\.1:\d+", demo.log)[0]
        listed = melstream("alerts", "--json", "--url", url).stdout.splitlines()
        demo.signal(signal.SIGINT)
        assert demo.wait() == 0

    assert {(alert["upload"]["id"], alert["source"]["id"]) for alert in map(json.loads, listed)} == {
        ("green-fields", "greensleeves"),
        ("road-song", "londonderry-air"),
        ("old-friends", "auld-lang-syne"),
        ("falling-blocks", "korobeiniki"),
        ("recital-medley", "minuet-in-g"),
        ("recital-medley", "fur-elise"),
    }
    assert not list(scratch.iterdir())
