"""`melstream upgrade`."""

from pathlib import Path

import click

from streams.cli._settings import STORE, run, settings_options
from streams.runtime.settings import Settings


@click.command()
@click.option(
    "--old-data",
    "old_folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Another worker's data folder, or a copy of it, for its original files. Repeatable.",
)
@click.option("--allow-missing-files", is_flag=True, help="Go on even if some original files are in no folder.")
@settings_options(*STORE)
def upgrade(old_folders: tuple[Path, ...], allow_missing_files: bool, settings: Settings) -> None:
    """Move the data of an earlier release into the record. Stop all that release's processes first.

    Only a cluster with several data folders needs this command. With one folder, `serve` upgrades by itself.
    """
    from streams.monitor.joining import join, upgrade_of
    from streams.monitor.parts import open_parts, require_record
    from streams.record.versions import count_current

    async def main() -> int:
        if not settings.redis:
            require_record(settings)
        async with open_parts(settings, attach=True) as parts:
            await join(parts, upgrade_of(parts, old_folders, allow_missing_files))
            return await parts.database.read(count_current)

    click.echo(f"The record is up to date, and holds {run(main())} works.")


COMMANDS = [upgrade]
