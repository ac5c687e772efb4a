"""`melstream backup` and `melstream restore`."""

from pathlib import Path

import click

from streams.cli._files import EXISTING_FILE
from streams.cli._settings import KAFKA, STORE, run, settings_options
from streams.runtime.settings import Settings


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@settings_options(*STORE, "tokens_file")
def backup(file: Path, settings: Settings) -> None:
    """Save the works, verdicts, alerts, original files and tokens to a new FILE.

    The monitor may be running, and is not held up.
    """
    from streams.backup.saving import back_up

    if file.exists():
        raise click.ClickException(f"{file} exists already. Name a new file.")
    if not file.parent.is_dir():
        raise click.ClickException(f"There is no folder {file.parent}.")
    manifest = run(back_up(settings, file))
    click.echo(f"Saved {manifest.works} works and {manifest.alerts} alerts to {file}.")
    if manifest.missing_files:
        click.echo(f"The original files of {manifest.missing_files} works were missing, and are not in it.", err=True)


@click.command()
@click.argument("file", type=EXISTING_FILE)
@settings_options(*STORE, "tokens_file", *KAFKA)
def restore(file: Path, settings: Settings) -> None:
    """Load a backup FILE into a monitor that is stopped and holds no works.

    On Kafka, the workers then catch up with the uploads that came after the backup.
    """
    from streams.backup import restoring

    manifest = run(restoring.restore(settings, file))
    made_at = f"{manifest.made_at:%Y-%m-%d %H:%M} UTC"
    click.echo(f"Restored {manifest.works} works and {manifest.alerts} alerts, as of {made_at}.")


COMMANDS = [backup, restore]
