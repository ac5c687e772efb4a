"""Reads roughly the deferred files that take long, so that only the uploads which resemble them need wait."""

import asyncio
from contextlib import closing
from functools import partial
from pathlib import Path

import structlog

from melstream.errors import RefusedFile
from melstream.formats import read_score
from melstream.melody import melody_of
from melstream.search import Catalogue, Model
from streams.cache.signals import LOOK_AGAIN_SECONDS, Signals
from streams.contract.uploads import Upload
from streams.record import deferred, faults, signals
from streams.record.database import Database
from streams.replica.threads import CrashNote, run_aside

log = structlog.get_logger()

HEAD_START_SECONDS = 0.25
"""An ordinary song is read in full by then."""


class Sketcher:
    def __init__(self, database: Database, wakeups: Signals, data: Path) -> None:
        self._database = database
        self._wakeups = wakeups
        self._data = data
        self._failed_turns: set[int] = set()

    async def sketch_waiting(self) -> None:
        if turns := await self._wakeups.wait_for(signals.DEFERRED, self._unsketched, LOOK_AGAIN_SECONDS):
            await asyncio.sleep(HEAD_START_SECONDS)
        for turn in turns:
            if upload := await self._database.read(deferred.load, turn):
                if (sketch := await self._sketch(upload)) is None:
                    self._failed_turns.add(turn)
                else:
                    await self._database.write(deferred.store_sketch, turn, sketch)

    async def _unsketched(self) -> list[int]:
        return [turn for turn in await self._database.read(deferred.unsketched) if turn not in self._failed_turns]

    async def _sketch(self, upload: Upload) -> bytes | None:
        """Empty if the event brings no music. With None, all later uploads wait until it is applied."""
        if (await self._database.read(faults.crash_counts))[step := faults.reading(upload.id)]:
            return None
        try:
            with closing(CrashNote(self._data)) as note, note.blaming(step):
                return await run_aside(partial(_sketch_of, upload.data or b""))
        except RefusedFile:
            return b""
        except Exception:
            log.exception("could not sketch a file; later uploads wait until it is read", work=upload.id)
            return None


def _sketch_of(data: bytes) -> bytes:
    melody = melody_of(read_score(data, roughly=True))
    # A trial, so that a melody which breaks a catalogue is not blamed on the uploads behind it.
    Catalogue(Model.initial()).add(0, melody)
    return melody.to_bytes()
