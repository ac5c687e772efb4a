"""What format 1 kept in each worker's data folder: its share of the original files, and a snapshot."""

import shutil
from pathlib import Path

from streams.contract.errors import Misconfigured
from streams.record import faults, originals, versions, works
from streams.record.database import Database
from streams.record.originals import Originals
from streams.record.transaction import Transaction
from streams.rules.facts import Version
from streams.upgrading import format_1
from streams.upgrading.old_data import SCRATCH_FOLDER, OldFiles, old_files


def has_old_files(data: Path) -> bool:
    return (data / format_1.ORIGINALS_FILE).exists()


async def take_over_old_files(database: Database, shared: Originals, data: Path) -> None:
    """Copy the originals that the record lacks: an old backup of a cluster, for one, held those of one machine only."""
    with old_files([data]) as files:
        names, state = files.names(), await database.read(lambda tx: tx.state)
        if names and not state.was_upgraded:
            raise Misconfigured(
                f"{data} was a data folder of the earlier release, whose works are not in this record. Give the "
                f"--redis that holds them or, after an upgrade, the same --database. To do without them, delete "
                f"{format_1.ORIGINALS_FILE} there."
            )
        if not (names and state.lacks_old_files):
            return
        for work_id, sha256 in sorted(names):
            held = await database.read(versions.of_works, [work_id])
            wanted = [each for each in held if each.sha256 == sha256 and each.keeps_its_file]
            if wanted and await shared.read(wanted[:1]) == [None]:
                await database.write(_keep, wanted[0], files)
        await database.write(_fill_set_aside, files)


def remove_old_files(data: Path) -> None:
    for folder in (data / SCRATCH_FOLDER, *data.glob("snapshots/*-*")):
        shutil.rmtree(folder, ignore_errors=True)
    for suffix in ("-shm", "-wal", ""):
        (data / f"{format_1.ORIGINALS_FILE}{suffix}").unlink(missing_ok=True)


def _keep(tx: Transaction, version: Version, files: OldFiles) -> None:
    originals.keep(tx, {originals.name_of(version): files.get(version.info.id, version.sha256) or b""})
    # The melodies are read anew once more, now that this one can be.
    tx.state.extractor = 0


def _fill_set_aside(tx: Transaction, files: OldFiles) -> None:
    for work in works.load(tx, faults.set_aside_ids(tx)).values():
        kept = faults.set_aside_upload(tx, work.id)
        if kept and not kept[1] and work.standing and (data := files.get(work.id, work.standing.sha256)):
            faults.put_aside(tx, work.id, kept[0], data)
