"""Tells which uploads must wait for a score or pack that arrived before them, and is not read yet.

Its sketch is the melody from a rough reading. An upload waits if it resembles that, however faintly.
"""

import asyncio
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from melstream.melody import Melody
from melstream.search import Catalogue, Model, is_too_short
from streams.contract.uploads import milliseconds
from streams.record import deferred, faults
from streams.record.database import Database
from streams.replica.threads import ComputeThread
from streams.rules.facts import Version

WAIT_BITS = 10
"""A third of the least score that is flagged."""


def resembled(sketches: Catalogue, melody: Melody, among: NDArray[np.bool_] | None = None) -> int | None:
    """The number of a sketch for which the melody must wait."""
    hits = [] if is_too_short(melody) else sketches.search(melody, among=among, top=1)
    return next((hit.number for hit in hits if hit.flagged or hit.score >= WAIT_BITS), None)


class Sketches:
    def __init__(self, database: Database, thread: ComputeThread) -> None:
        self._database = database
        self._thread = thread
        self._lock = asyncio.Lock()
        self._catalogue: Catalogue | None = None
        self._turns: list[int] = []  # by number in the catalogue

    async def awaited(
        self, uploads: Sequence[tuple[Version, Melody]], arrivals_ms: Mapping[int, int], model: Model
    ) -> dict[str, int]:
        """For each upload that must wait, the turn of a deferred event. `arrivals_ms` is `deferred.sketched`."""
        async with self._lock:
            if not arrivals_ms:
                self._catalogue, self._turns = None, []
                return {}
            if not uploads:
                return {}
            is_mostly_gone = len(self._turns) > 2 * len(arrivals_ms)
            if self._catalogue is None or self._catalogue.model is not model or is_mostly_gone:
                self._catalogue, self._turns = Catalogue(model), []
            new = await self._database.read(deferred.load_sketches, arrivals_ms.keys() - self._turns)
            await self._thread.run(self._add, self._catalogue, new)
            times_ms = np.array([arrivals_ms.get(turn, np.inf) for turn in self._turns])
            return await self._thread.run(self._search, self._catalogue, uploads, times_ms)

    def _add(self, catalogue: Catalogue, sketches: Mapping[int, bytes]) -> None:
        for turn, sketch in sketches.items():
            catalogue.add(len(self._turns), Melody.from_bytes(sketch))
            self._turns.append(turn)

    def _search(
        self, catalogue: Catalogue, uploads: Sequence[tuple[Version, Melody]], times_ms: NDArray[np.float64]
    ) -> dict[str, int]:
        turns = {}
        for version, melody in uploads:
            is_earlier = times_ms < milliseconds(version.info.received_at.timestamp())
            with self._thread.blaming(faults.matching(version.info.id)):
                if is_earlier.any() and (number := resembled(catalogue, melody, is_earlier)) is not None:
                    turns[version.info.id] = self._turns[number]
        return turns
