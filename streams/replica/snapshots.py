"""Saved views, which spare a restart from reading every work. Losing them costs time and nothing else."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import structlog

from streams.record.originals import sync
from streams.replica.view import View
from streams.runtime.outages import describe

log = structlog.get_logger()

SAVED = "saved"


class Snapshots:
    """Keeps one snapshot. Processes may share it."""

    def __init__(self, data: Path) -> None:
        self._folder = data / "snapshots"
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def load(self) -> View | None:
        with self._locked(fcntl.LOCK_SH):
            if not (self._folder / SAVED).exists():
                return None
            try:
                return View.load(self._folder / SAVED)
            except Exception as error:
                log.warning("the snapshot cannot be read; loading from the record", error=describe(error))
                return None

    def save(self, view: View) -> None:
        with self._locked(fcntl.LOCK_EX):
            draft = self._folder / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            view.save(draft)
            for path in draft.rglob("*"):
                sync(path)
            shutil.rmtree(self._folder / SAVED, ignore_errors=True)
            draft.rename(self._folder / SAVED)

    @contextmanager
    def _locked(self, mode: int) -> Iterator[None]:
        with (self._folder / "lock").open("ab") as lock:
            fcntl.flock(lock, mode)
            yield
