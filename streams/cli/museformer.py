"""`melstream museformer`: trains a small Museformer, writes melodies with it, and scores passages."""

import json
from pathlib import Path

import click

from streams.cli._files import EXISTING_FILE, EXISTING_FOLDER, warn_skipped
from streams.cli._methods import DEFAULT_STEPS, one_line_errors, require_pytorch

_SEED = click.option("--seed", type=click.IntRange(0, 2**32), default=0)


@click.group()
def museformer() -> None:
    """Train and use a small Museformer. Needs the `museformer` extra."""


@museformer.command()
@click.argument("folder", type=EXISTING_FOLDER)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The new model file.")
@click.option("--steps", type=click.IntRange(1), default=DEFAULT_STEPS, help="Each reads up to 48 bars of one song.")
@click.option("--full-attention", is_flag=True, help="Train the plain Transformer that Museformer is compared with.")
@_SEED
def train(folder: Path, out: Path, steps: int, full_attention: bool, seed: int) -> None:
    """Train on the lead lines of a folder of MIDI files."""
    require_pytorch()
    from tqdm import tqdm

    from melstream.evaluation.corpus import read_songs
    from melstream.folders import find_midi_files
    from melstream.methods.hook import notes_on_grid
    from melstream.methods.museformer import training
    from melstream.methods.museformer.model import ModelSize
    from melstream.midi import MAX_NOTES

    with one_line_errors():
        _make_room_for([out])
        songs = read_songs(find_midi_files(folder), range(1, MAX_NOTES + 1), warn_skipped)
        grids = [notes_on_grid(melody) for _, melody in songs]
        with tqdm(total=steps, unit="step", disable=None) as progress:
            training.train(grids, ModelSize(full_attention=full_attention), steps, seed, progress.update).save(out)
    click.echo(f"Trained on {len(grids):,} songs and wrote {out}")


@museformer.command()
@click.argument("model", type=EXISTING_FILE)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="The folder to write to.")
@click.option("--count", type=click.IntRange(1, 10_000), default=1)
@click.option("--bars", type=click.IntRange(1, 48), default=32)
@click.option("--prompt", type=EXISTING_FILE, help="A MIDI file in 4/4 whose opening each melody continues.")
@click.option("--prompt-bars", type=click.IntRange(1, 47), default=4)
@_SEED
def generate(model: Path, out: Path, count: int, bars: int, prompt: Path | None, prompt_bars: int, seed: int) -> None:
    """Write new melodies as MIDI files."""
    require_pytorch()
    from melstream.evaluation.corpus import read_lead
    from melstream.methods.hook import notes_on_grid
    from melstream.methods.museformer import generation
    from melstream.methods.museformer.model import Museformer
    from melstream.methods.museformer.tokens import opening, to_notes
    from melstream.tunes import Track, write_midi

    paths = [out / f"melody-{seed}-{number}.mid" for number in range(1, count + 1)]
    with one_line_errors():
        network = Museformer.load(model)
        start = opening(notes_on_grid(read_lead(prompt)), prompt_bars) if prompt else generation.NO_PROMPT
        _make_room_for(paths)
        for path, grid in zip(paths, generation.generate(network, [start] * count, bars, seed), strict=True):
            path.write_bytes(write_midi([Track(to_notes(grid))]))
            click.echo(path)


@museformer.command()
@click.argument("model", type=EXISTING_FILE)
@click.argument("file", type=EXISTING_FILE)
@click.option(
    "--bars", type=(click.IntRange(1), click.IntRange(1)), metavar="FIRST LAST", help="Score only these bars."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def score(model: Path, file: Path, bars: tuple[int, int] | None, as_json: bool) -> None:
    """Say how predictable a melody or a passage is. Lower perplexity is more predictable."""
    require_pytorch()
    from melstream.evaluation.corpus import read_lead
    from melstream.methods.hook import notes_on_grid
    from melstream.methods.museformer.model import Museformer
    from melstream.methods.museformer.scoring import perplexity

    with one_line_errors():
        melody = read_lead(file)
        grid = notes_on_grid(melody)
        if bars:
            note_bars = melody.timeline.bar_at(melody.lines[0].onsets_beats[: grid.shape[1]])
            grid = grid[:, (bars[0] <= note_bars) & (note_bars <= bars[1])]
        value, notes = perplexity(Museformer.load(model), [grid]), grid.shape[1]
    click.echo(
        json.dumps({"notes": notes, "perplexity": value}) if as_json else f"{notes} notes, perplexity {value:.2f}"
    )


def _make_room_for(paths: list[Path]) -> None:
    for path in paths:
        if path.exists():
            raise click.ClickException(f"{path} already exists: remove it, or choose another --out")
        path.parent.mkdir(parents=True, exist_ok=True)


COMMANDS = [museformer]
