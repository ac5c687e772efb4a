"""`melstream melody`: shows the lines that melstream would search in a file."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streams.cli._files import EXISTING_FILE, warn_skipped

if TYPE_CHECKING:
    from melstream.melody import Line

_NOTE_NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "G#", "A", "Bb", "B")
_OPENING_NOTES = 16


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--json", "as_json", is_flag=True, help="Print every note of every line as JSON.")
def melody(file: Path, as_json: bool) -> None:
    """Show the melody lines of a MIDI, MusicXML or ABC file, the lead line first."""
    from melstream.errors import RefusedFile
    from melstream.files import read_file

    try:
        found = read_file(file)
    except RefusedFile as error:
        raise click.ClickException(str(error)) from error
    for member in found.timeline.members:
        if member.refusal:
            warn_skipped(file / member.name, member.refusal)
    if as_json:
        click.echo(json.dumps({"lines": [_describe(line) for line in found.lines]}))
        return
    for number, line in enumerate(found.lines, 1):
        first_bar, last_bar = found.timeline.written_bar_at(line.onsets_beats[[0, -1]])
        opening = " ".join(
            f"{_NOTE_NAMES[pitch % 12]}{pitch // 12 - 1}" for pitch in line.pitches[:_OPENING_NOTES].tolist()
        )
        click.echo(
            f"{number}. {line.part}: {len(line)} notes, bars {first_bar}-{last_bar}, salience {line.salience:.2f}"
        )
        click.echo(f"   {opening}{' ...' if len(line) > _OPENING_NOTES else ''}")


def _describe(line: "Line") -> dict[str, Any]:
    return {
        "part": line.part,
        "salience": round(line.salience, 3),
        "pitches": line.pitches.tolist(),
        "onsets_beats": line.onsets_beats.tolist(),
        "durations_beats": line.durations_beats.tolist(),
        "velocities": line.velocities.tolist(),
    }


COMMANDS = [melody]
