import json

from click.testing import CliRunner

from melstream.tunes import TUNES
from streams.cli.melody import melody
from tests import music

TUNE = TUNES["ode-to-joy"].notes


def run(folder, data, *options):
    path = folder / "歌.mid"
    path.write_bytes(data)
    return CliRunner().invoke(melody, [str(path), *options])


def test_json_gives_the_lead_lines_pitches_and_onsets(tmp_path):
    lead = json.loads(run(tmp_path, music.band(TUNE), "--json").stdout)["lines"][0]

    assert lead["pitches"] == [note.pitch for note in TUNE]
    assert lead["onsets_beats"] == [note.onset_beats for note in TUNE]


def test_the_summary_names_the_part_its_bars_and_its_first_notes(tmp_path):
    output = run(tmp_path, music.band(TUNE)).stdout

    assert "track 4, channel 1: 62 notes, bars 1-16" in output
    assert "F#4 F#4 G4 A4" in output


def test_a_refused_file_gives_its_cause_on_stderr_and_a_failing_status(tmp_path):
    result = run(tmp_path, b"<html></html>", "--json")

    assert (result.exit_code, result.stdout) == (1, "")
    assert "web page" in result.stderr
