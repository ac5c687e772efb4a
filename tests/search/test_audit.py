import csv
import itertools
import json
from pathlib import Path

from click.testing import CliRunner

from melstream.audit import Pair, songs
from streams.cli import main
from tests import music


def test_audit_lists_each_similar_pair_once_however_many_versions_a_song_has(tmp_path):
    folder = tmp_path / "works"
    folder.mkdir()
    files = {f"one-{copy:02}.mid": music.song(1, semitones=copy % 6) for copy in range(12)}
    files |= {"two.mid": music.song(2), "two again.mid": music.song(2), "alone.mid": music.song(3), "bad.mid": b"words"}
    for name, data in files.items():
        (folder / name).write_bytes(data)

    printed = CliRunner().invoke(main, ["audit", str(folder), "--json", "--csv", str(tmp_path / "pairs.csv")])

    lines = list(map(json.loads, printed.stdout.splitlines()))
    expected = [*itertools.combinations(list(files)[:12], 2), ("two again.mid", "two.mid")]
    assert sorted((Path(line["work"]).name, Path(line["query"]).name) for line in lines) == expected
    assert {(line["kind"], line["score"] > 30) for line in lines} == {("same_sequence", True)}
    assert "bad.mid" in printed.stderr
    with (tmp_path / "pairs.csv").open(encoding="utf-8-sig") as table:
        assert list(csv.DictReader(table)) == [{name: str(value) for name, value in line.items()} for line in lines]
    text = CliRunner().invoke(main, ["audit", str(folder)]).stdout
    assert [line for line in text.splitlines() if line.startswith("Group")] == ["Group 1: 12 works", "Group 2: 2 works"]


def test_an_empty_folder_has_no_pairs(tmp_path):
    printed = CliRunner().invoke(main, ["audit", str(tmp_path), "--json"])
    assert (printed.exit_code, printed.stdout) == (0, "")


def test_groups_join_through_a_work_that_they_share():
    pairs = [Pair(Path(query), Path(work), 50, "version") for query, work in ("ba", "dc", "yx", "ed", "ca")]
    assert [sorted(pair.query.name for pair in song) for song in songs(pairs)] == [list("bcde"), ["y"]]
