"""The files as they were sent, in one place that all processes share: a folder or an S3 bucket.

A new file commits in the record with its version, so it is durable at once and no upload waits for the bucket. A chore
then moves it here. Deletions take the same road, so a crash leaves neither a lost file nor a forgotten one.
"""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url
from sqlalchemy import delete, select

from streams.contract.errors import Invalid
from streams.record import music
from streams.record.database import Database
from streams.record.schema import file_moves
from streams.record.transaction import Transaction, among
from streams.rules.facts import Version

FOLDER_NAME = "files"
FILES_A_MOVE = 64
FILES_A_FOLDER = 4096
REQUESTS_AT_ONCE = 8

# A bucket that is down must hold up neither the threads that all else shares nor, for minutes, a reviewer.
_threads = ThreadPoolExecutor(REQUESTS_AT_ONCE, "files")
_RETRIES: Any = {"max_retries": 3, "retry_timeout": timedelta(seconds=10)}
_MOVED = delete(file_moves).where(among(file_moves.c.name), file_moves.c.data.is_not(None))


def name_of(version: Version) -> str:
    """It holds the digest, because a restored record gives its numbers out again."""
    return f"{version.number // FILES_A_FOLDER}/{version.number}-{version.sha256}"


def keep(tx: Transaction, files: Mapping[str, bytes]) -> None:
    tx.put(file_moves, [{"name": name, "data": data} for name, data in files.items()])


def erase(tx: Transaction, names: Iterable[str]) -> None:
    tx.put(file_moves, [{"name": name, "data": None} for name in names])


class FilePlace:
    """A folder, or a bucket reached with the usual AWS_* variables. A failure of either is an `OSError`."""

    def __init__(self, location: str | None, data: Path) -> None:
        self._folder = None if location and "://" in location else Path(location or data / FOLDER_NAME)
        if self._folder:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._store: Any = (
                LocalStore(self._folder) if self._folder else from_url(location or "", retry_config=_RETRIES)
            )
        except BaseError as error:
            raise Invalid(f"--files must be a folder or s3://BUCKET/PREFIX: {_first_line(error)}") from error

    async def get(self, name: str) -> bytes | None:
        return await _call(self.download, name)

    async def put(self, files: Mapping[str, bytes]) -> None:
        """Returns once all are durable."""
        if self._folder:
            return await _call(_write_durably, self._folder, files)
        await asyncio.gather(*(_call(self.upload, name, data) for name, data in files.items()))

    async def delete(self, names: Sequence[str]) -> None:
        await _call(self.remove, names)

    async def names(self) -> list[str]:
        return await _call(lambda: [each["path"] for page in obstore.list(self._store) for each in page])

    # These four wait for the place, so they are for use in a thread.

    def sizes(self, prefix: str) -> dict[str, int]:
        with _failing_as_os_error():
            return {each["path"]: each["size"] for page in obstore.list(self._store, prefix) for each in page}

    def upload(self, name: str, data: bytes) -> None:
        if self._folder:
            return _write_durably(self._folder, {name: data})
        with _failing_as_os_error():
            obstore.put(self._store, name, data, use_multipart=False)

    def download(self, name: str) -> bytes | None:
        with _failing_as_os_error(), suppress(FileNotFoundError):
            return bytes(obstore.get(self._store, name).bytes())
        return None

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            with _failing_as_os_error(), suppress(FileNotFoundError):
                obstore.delete(self._store, name)


class Originals:
    def __init__(self, database: Database, place: FilePlace) -> None:
        self.place = place
        self._database = database

    async def read(self, wanted: Sequence[Version]) -> list[bytes | None]:
        """Each version's file, or None if it is erased or lost."""
        names = list(map(name_of, wanted))
        moving = {row.name: row.data for row in await self._database.read(Transaction.find, file_moves.c.name, names)}

        async def read(name: str) -> bytes | None:
            return moving[name] if name in moving else await self.place.get(name)

        return list(await asyncio.gather(*map(read, names)))

    async def move_all(self) -> None:
        """Carry out every waiting move and deletion. Several processes may do so at once."""
        while moves := await self._database.read(_next_moves):
            arrived = {name: data for name, data in moves.items() if data is not None}
            erased = [name for name in moves if name not in arrived]
            if arrived:
                await self.place.put(arrived)
            if erased:
                await self.place.delete(erased)
            await self._database.write(_cross_off, list(arrived), erased)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _write_durably(folder: Path, files: Mapping[str, bytes]) -> None:
    """A crash may leave a file cut short. obstore would leave a draft, which no listing shows and so none erases."""
    paths = [folder / name for name in files]
    parents = {path.parent for path in paths}
    for parent in parents - {folder}:
        parent.mkdir(exist_ok=True)
    for path, data in zip(paths, files.values(), strict=True):
        # It is not emptied first, since another process may have finished the same move, and crossed it off.
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(data)
            file.truncate()
    for path in (*paths, *parents, folder):
        sync(path)


def _next_moves(tx: Transaction) -> dict[str, bytes | None]:
    statement = select(file_moves).limit(FILES_A_MOVE)
    if tx.state.keep_files_until > tx.now.timestamp():
        statement = statement.where(file_moves.c.data.is_not(None))
    return dict(tx.rows(statement))


def _cross_off(tx: Transaction, arrived: list[str], erased: list[str]) -> None:
    tx.run(_MOVED, among=arrived)
    tx.delete(file_moves.c.name, erased)
    # Another process may have finished a file's deletion while this one was still writing it.
    numbers = {int(name.partition("/")[2].partition("-")[0]): name for name in arrived}
    erase(tx, (numbers[number] for number in numbers.keys() - music.held(tx, numbers)))


async def _call(function: Any, *arguments: Any) -> Any:
    with _failing_as_os_error():
        return await asyncio.get_running_loop().run_in_executor(_threads, function, *arguments)


@contextmanager
def _failing_as_os_error() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise OSError(f"the place of the original files is failing: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
