"""The files as they were sent, in the data folder.

SQLite makes a whole batch durable with one sync, lets several processes share the folder, and overwrites what it
deletes.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from melstream.errors import check_format
from streams.contract.errors import NotFound
from streams.contract.records import FORMAT_VERSION

FILE_NAME = "originals.sqlite3"
LOCK_PATIENCE_SECONDS = 30

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS originals (work TEXT, file INTEGER, sha256 TEXT, data BLOB, UNIQUE (work, file, sha256));
CREATE TABLE IF NOT EXISTS erased (id INTEGER PRIMARY KEY, position TEXT);
PRAGMA user_version = {FORMAT_VERSION};
"""

Result = TypeVar("Result")


class Original(NamedTuple):
    work: str
    file: int
    """Counts the files kept under the work's id, so that a late erasure spares a newer upload of the same bytes."""
    sha256: str
    data: bytes


class Originals:
    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        path.touch(mode=0o600)
        self._thread = ThreadPoolExecutor(1, "originals")
        self._database = sqlite3.connect(path, LOCK_PATIENCE_SECONDS, check_same_thread=False)
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        check_format(path, version or FORMAT_VERSION, FORMAT_VERSION)  # a new database has version 0
        if version == 0:
            self._database.executescript(_SCHEMA)
        self._database.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")

    def close(self) -> None:
        self._thread.shutdown()
        self._database.close()

    async def keep(self, originals: Sequence[Original]) -> None:
        """Returns once the files are on disk."""

        def insert() -> None:
            with self._database:
                self._database.executemany("INSERT OR IGNORE INTO originals VALUES (?, ?, ?, ?)", originals)

        if originals:
            await self._run(insert)

    async def read(self, files: Sequence[tuple[str, str]]) -> list[bytes | None]:
        """The file of each work id and SHA-256, where this folder holds it."""

        def select() -> list[bytes | None]:
            query = "SELECT data FROM originals WHERE work = ? AND sha256 = ? LIMIT 1"
            return [row[0] if (row := self._database.execute(query, file).fetchone()) else None for file in files]

        return await self._run(select)

    async def erased_until(self) -> str:
        row = await self._run(lambda: self._database.execute("SELECT position FROM erased").fetchone())
        return row[0] if row else "0"

    async def erase(self, files: Sequence[tuple[str, int]], position: str) -> None:
        """Delete each work's files up to the given count, and remember how far the list of erasures has been read."""

        def delete() -> None:
            with self._database:
                self._database.executemany("DELETE FROM originals WHERE work = ? AND file <= ?", files)
            # The write-ahead log still holds the bytes until it is emptied.
            busy, _, _ = self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not busy:
                with self._database:
                    self._database.execute("REPLACE INTO erased VALUES (1, ?)", [position])

        await self._run(delete)

    async def _run(self, call: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, call)


def existing_database(data: Path) -> Path:
    """Keeps a mistyped folder from being taken for an empty monitor."""
    if not (data / FILE_NAME).exists():
        raise NotFound(f"{data} is not a monitor's data folder. Name the right one with --data.")
    return data / FILE_NAME
