"""Saved views, which spare a restart from reading every work. Losing them costs time and nothing else."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import structlog

from streams.replica.view import View
from streams.runtime.outages import describe

log = structlog.get_logger()


class Snapshots:
    """Keeps one snapshot, in a folder named for its position in the log. Processes may share it."""

    def __init__(self, data: Path) -> None:
        self._folder = data / "snapshots"
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def position(self) -> str | None:
        return next((path.name for path in self._folder.glob("*-*")), None)

    def load(self) -> View | None:
        with self._locked(fcntl.LOCK_SH):
            if (position := self.position()) is None:
                return None
            try:
                return View.load(self._folder / position, position)
            except Exception as error:
                log.warning("the snapshot cannot be read; loading from Redis", error=describe(error))
                return None

    def save(self, view: View) -> None:
        with self._locked(fcntl.LOCK_EX):
            draft = self._folder / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            view.save(draft)
            for path in draft.rglob("*"):
                _sync(path)
            for old in self._folder.glob("*-*"):
                shutil.rmtree(old)
            draft.rename(self._folder / view.position)

    @contextmanager
    def _locked(self, mode: int) -> Iterator[None]:
        with (self._folder / "lock").open("ab") as lock:
            fcntl.flock(lock, mode)
            yield


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
