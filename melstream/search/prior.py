"""Rebuilds the shipped prior: `python -m melstream.search.prior FOLDER`.

The shipped one is fitted to POP909 (Wang et al., 2020; MIT) and Polifonia's Irish tunes (Unlicense).
"""

from pathlib import Path

import click

from melstream.files import read_folder
from melstream.matching.lines import flatten
from melstream.matching.ngrams import count_patterns
from melstream.search.model import PRIOR_FILE, Model


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=Path(__file__).with_name(PRIOR_FILE))
def main(folder: Path, output: Path) -> None:
    """Count the patterns of every MIDI file in FOLDER, and cluster them."""
    melodies = read_folder(folder, on_refusal=lambda path, reason: click.echo(f"Skipped {path}: {reason}", err=True))
    if not melodies:
        raise click.ClickException(f"{folder} holds no melodies")
    model = Model.fit(count_patterns(flatten(melody.lines) for melody in melodies.values()))
    output.write_bytes(model.to_bytes())
    click.echo(f"{len(melodies)} works, K = {model.elbow.chosen_k}, written to {output}")


if __name__ == "__main__":
    main()
