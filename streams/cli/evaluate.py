"""`melstream evaluate`: compares the published methods on a folder of MIDI files."""

from pathlib import Path

import click

from streams.cli._files import EXISTING_FILE, EXISTING_FOLDER, warn_skipped
from streams.cli._methods import DEFAULT_STEPS, one_line_errors, require_pytorch

_DEFAULT_STUDIES = ("methods", "switches", "families", "probing", "iris")


@click.command()
@click.argument("folder", type=EXISTING_FOLDER)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="evaluation", help="A new or empty folder."
)
@click.option("--songs", type=click.IntRange(2, 2_000), default=200, help="How many songs to draw and copy.")
@click.option(
    "--study",
    "studies",
    type=click.Choice([*_DEFAULT_STUDIES, "museformer"]),
    multiple=True,
    default=_DEFAULT_STUDIES,
    help="Repeat for several. museformer needs PyTorch, and trains two models.",
)
@click.option("--families", type=EXISTING_FILE, help="Known tune families: a CSV with the columns file and family.")
@click.option("--steps", type=click.IntRange(1), default=DEFAULT_STEPS, help="Training steps for each model.")
@click.option("--seed", type=click.IntRange(0), default=0)
def evaluate(
    folder: Path, out: Path, songs: int, studies: tuple[str, ...], families: Path | None, steps: int, seed: int
) -> None:
    """Compare the published methods on a folder of MIDI files, and write tables and plots."""
    if families and "families" not in studies:
        raise click.UsageError("--families is read only by --study families")
    if "museformer" in studies:
        require_pytorch()
    from threadpoolctl import threadpool_limits

    from melstream.evaluation.studies import StudyPlan, run_studies

    # Idle threads spin, which would count as CPU time.
    with one_line_errors(), threadpool_limits(1):
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise click.ClickException(f"{out} is not empty: remove it, or choose another --out")
        for finding in run_studies(StudyPlan(folder, studies, songs, seed, steps, families), warn_skipped):
            finding.save(out)
            with (out / "report.md").open("a", encoding="utf-8") as report:
                print(finding.to_markdown(), file=report)
            click.echo(finding.to_markdown())
    click.echo(f"Wrote {out / 'report.md'}")


COMMANDS = [evaluate]
