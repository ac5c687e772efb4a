import json

import pytest
from click.testing import CliRunner

from melstream.melody import read_melody
from melstream.methods.bmm_det import BmmDet
from melstream.methods.notes import Notes
from melstream.search import Model, prior
from tests import music
from tests.harness.commands import run


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "works" / "노래").mkdir(parents=True)
    for seed in range(8):
        (tmp_path / "works" / f"{seed}.mid").write_bytes(music.song(seed))
    (tmp_path / "works" / "노래" / "SOURCE.MID").write_bytes(music.song("source"))
    (tmp_path / "works" / "broken.mid").write_bytes(b"")
    queries = {"copy": music.song("source", semitones=2), "new": music.song("new"), "short": music.song(1, 4)}
    for name, data in (queries | {"page": b"<html><body>Not found</body></html>"}).items():
        (tmp_path / f"{name}.mid").write_bytes(data)


def scan(*arguments):
    return [json.loads(line) for line in run("scan", "--catalogue", "works", "--json", *arguments).stdout.splitlines()]


@pytest.mark.parametrize("routing", ["passage", "song", "none"])
@pytest.mark.parametrize("method", ["bmm", "bmm-det"])
def test_scan_gives_each_query_a_verdict_and_goes_on_past_bad_files(routing, method):
    queries = ["page.mid", "missing.mid", "short.mid", "new.mid", "copy.mid"]
    lines = scan(*queries, "--routing", routing, "--method", method)
    assert [line["query"] for line in lines] == queries
    assert [line["verdict"] for line in lines] == ["rejected", "rejected", "too_short", "clear", "flagged"]
    assert "web page" in lines[0]["reason"]
    best = lines[-1]["matches"][0]
    assert (best["work"], best["flagged"]) == ("works/노래/SOURCE.MID", True)
    assert {passage["transposition_semitones"] for passage in best["passages"]} == {2}


def test_scan_with_the_published_method_reports_its_scores_for_every_work(tmp_path):
    [line] = scan("new.mid", "--method", "bmm-det", "--routing", "none", "--top", "20")
    query, *works = (
        Notes.from_melody(read_melody((tmp_path / name).read_bytes()))
        for name in ["new.mid", *(match["work"] for match in line["matches"])]
    )
    assert len(works) == 9
    assert [match["score"] for match in line["matches"]] == BmmDet(works).scores(query).tolist()


def test_scan_takes_a_folder_of_queries_and_names_the_works_it_skips():
    result = run("scan", "--catalogue", "works", "works/노래", "--top", "1")
    assert result.stdout.startswith("works/노래/SOURCE.MID: flagged")
    assert "broken.mid: the file is empty" in result.stderr


def test_compare_gives_score_and_passages_and_writes_evidence(tmp_path):
    match = json.loads(run("compare", "copy.mid", "works/노래/SOURCE.MID", "--json", "--html", "case.html").stdout)
    assert (match["verdict"], match["query_coverage"], len(match["passages"])) == ("flagged", 1.0, 1)
    assert match["score"] > 100
    assert "SOURCE.MID" in (tmp_path / "case.html").read_text(encoding="utf-8")
    assert run("compare", "copy.mid", "new.mid").stdout.startswith("copy.mid: clear")


def test_compare_names_the_file_that_it_refuses():
    result = run("compare", "copy.mid", "page.mid")
    assert result.exit_code == 1
    assert "page.mid" in result.stderr and "web page" in result.stderr


def test_the_prior_can_be_rebuilt_from_a_folder(tmp_path):
    result = CliRunner().invoke(prior.main, ["works", "--output", "prior.npz"], catch_exceptions=False)
    model = Model.from_bytes((tmp_path / "prior.npz").read_bytes())
    assert result.stdout.startswith(f"9 works, K = {model.elbow.chosen_k}")
    assert model.ngrams.counts[0].sum() > 9 * 50
