"""What the commands that read files and folders share."""

from pathlib import Path

import click

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def warn_skipped(path: Path, reason: str) -> None:
    click.echo(f"Skipped {click.format_filename(path)}: {reason}", err=True)
