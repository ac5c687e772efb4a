import csv
import sys

import numpy as np
import pytest

from melstream.evaluation import copies
from melstream.evaluation.corpus import read_families
from melstream.evaluation.detection import rank_of
from melstream.evaluation.detectors import UNSEEN
from melstream.melody import read_melody
from tests import music
from tests.harness.commands import run

SONGS = [read_melody(music.song(seed, 100)) for seed in range(9)]


def read_table(path):
    header, *rows = csv.reader(path.read_text().splitlines())
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def steps_of(melody):
    return np.diff(melody.lines[0].pitches).tobytes()


@pytest.fixture(scope="module")
def evaluation(folder_of_songs, tmp_path_factory):
    out = tmp_path_factory.mktemp("evaluation")
    return out, run("evaluate", folder_of_songs, "--songs", 8, "--out", out)


def test_evaluate_writes_every_table_and_plot_and_names_each_skipped_file_once(evaluation):
    out, result = evaluation
    assert result.exit_code == 0
    tables = {f"{name}.csv" for name in ("methods", "kinds", "switches", "families", "probing", "iris")}
    assert {path.name for path in out.iterdir()} == {*tables, "elbow.png", "probing.png", "report.md"}
    assert (out / "elbow.png").read_bytes().startswith(b"\x89PNG")
    assert result.stdout.startswith((out / "report.md").read_text())
    assert [result.stderr.count(name) for name in ("broken.mid", "jingle.mid")] == [1, 1]


def test_the_tables_show_what_each_method_can_and_cannot_find(evaluation):
    methods, kinds, switches, families = (
        read_table(evaluation[0] / f"{name}.csv") for name in ("methods", "kinds", "switches", "families")
    )
    assert methods["BMM-Det"]["Accuracy"] == methods["melstream default"]["Accuracy"] == "1.000"
    assert float(methods["Clustering-Det, K = 3"]["Share searched"]) < 1
    assert float(kinds["Clustering-Det, K = 10"]["lifted"]) < float(kinds["melstream default"]["lifted"]) == 1
    assert float(switches["RelativePitch off"]["BMM-Det: Accuracy"]) < 1
    assert float(families["Alerts, connected components"]["F"]) < float(families["Alerts, normalized cut"]["F"]) == 1


def test_known_families_are_scored(tmp_path):
    rows = ["file,family"]
    for seed, semitones in np.ndindex(2, 3):
        (tmp_path / f"{seed}-{semitones}.mid").write_bytes(music.song(seed, 60, semitones))
        rows.append(f"{seed}-{semitones}.mid,tune {seed}")
    (tmp_path / "known.csv").write_text("\n".join(rows))
    result = run(
        "evaluate", tmp_path, "--study", "families", "--families", tmp_path / "known.csv", "--out", tmp_path / "out"
    )
    assert "6 songs in 2 known tune families" in result.stdout
    assert read_table(tmp_path / "out" / "families.csv")["Alerts, normalized cut"]["F"] == "1.000"


def test_two_identical_songs_of_one_repeated_note_can_be_evaluated(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.mid").write_bytes(music.midi([music.Note(60, beat, 1) for beat in range(32)]))
    assert run("evaluate", tmp_path, "--out", tmp_path / "out").exit_code == 0
    assert read_table(tmp_path / "out" / "methods.csv")["BMM-Det"]["Average Index"] == "1.500"


def test_a_folder_without_songs_is_refused_in_one_line(tmp_path):
    result = run("evaluate", tmp_path, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert result.stderr == f"Error: at least 2 melodies of 32 to 2,000 notes are needed, and {tmp_path} has 0\n"


def test_an_earlier_report_is_never_overwritten(folder_of_songs, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    assert "is not empty" in run("evaluate", folder_of_songs, "--out", tmp_path).stderr
    assert (tmp_path / "report.md").read_text() == "mine"


@pytest.mark.parametrize("command", [["evaluate", "--study", "museformer"], ["museformer", "train"]])
def test_without_pytorch_museformer_says_how_to_get_it(command, folder_of_songs, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = run(*command, folder_of_songs, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert ".[museformer]" in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "file,family\nsub/é.mid,A\nb.mid,\n",
        '\ufeff Family ,File,Note\r\n\r\nA , "sub\\é.mid",x\r\n',
        "file;family\ne\u0301.mid;A",
    ],
)
def test_a_families_file_may_be_saved_in_many_ways(text, tmp_path):
    (tmp_path / "known.csv").write_bytes(text.encode())
    paths = [tmp_path / "sub" / "é.mid", tmp_path / "b.mid"]
    assert read_families(tmp_path / "known.csv", tmp_path, paths) == {paths[0]: "A"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "columns file and family"),
        (b"My tunes\nfile,family\na.mid,A", "first row"),
        (b"file,family\n", "gives no song a family"),
        (b"file,family\nz.mid,A", "line 2: .* no MIDI files named"),
        (b"file,family\nb.mid,A", "2 MIDI files named"),
        (b"file,family\na.mid,A\na.mid,B", "line 3: .* another family"),
        (b"file,family\na.mid,A, B", "more values than columns"),
        (b'file,family\na.mid,"A', "line 2"),
        ("file,family\na.mid,A".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_families_file_gets_its_cause(data, cause, tmp_path):
    (tmp_path / "known.csv").write_bytes(data)
    with pytest.raises(ValueError, match=cause):
        read_families(tmp_path / "known.csv", tmp_path, [tmp_path / name for name in ("a.mid", "x/b.mid", "y/b.mid")])


@pytest.mark.parametrize("strangers", [SONGS[8:], []])
def test_copies_come_in_the_papers_shares_and_each_is_a_playable_line(strangers):
    scripted = copies.script_copies(SONGS[:8], strangers, np.random.default_rng(0))
    assert [copy.kind for copy in scripted] == ["pitch", "pitch", "rhythm", "notes"] * 2 + ["lifted"] * 4
    for copy in scripted:
        line, source_steps = copy.melody.lines[0], steps_of(SONGS[copy.source])
        assert (np.diff(line.onsets_beats) > 0).all()
        assert copy.melody.to_bytes() != SONGS[copy.source].to_bytes()
        if copy.kind == "lifted":
            assert len(line) == 132
            assert any(source_steps[first : first + 31] in steps_of(copy.melody) for first in range(69))


def test_each_edit_changes_only_what_it_says():
    original, random = SONGS[0].lines[0], np.random.default_rng(0)
    transposed, moved, retimed, edited = (edit(SONGS[0], random).lines[0] for _, edit in copies.EDITS)
    assert len(set(transposed.pitches - original.pitches)) == 1
    assert (moved.pitches != original.pitches).sum() == 15
    assert retimed.pitches.tolist() == original.pitches.tolist()
    assert (np.diff(retimed.onsets_beats) != np.diff(original.onsets_beats)).sum() in (29, 30)
    assert np.isin(original.onsets_beats, edited.onsets_beats).sum() == 92
    assert len(edited) == 99


def test_ties_and_unseen_works_share_their_ranks():
    scores = np.array([5, 5, 1, UNSEEN, UNSEEN, UNSEEN])
    assert [rank_of(source, scores) for source in (0, 2, 4)] == [1.5, 3, 5]
