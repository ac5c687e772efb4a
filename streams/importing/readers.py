"""Extracts the melodies of an import's files, on every core if there are enough files to repay starting processes."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial

from melstream.errors import RefusedFile
from melstream.search import Model
from streams.record.music import Music
from streams.replica.features import featurize

FEWEST_FILES_FOR_PROCESSES = 1000
MOST_PROCESSES = 8
"""One process writes to the record, and more readers than this would only wait for it."""
FILES_A_TASK = 16

Extractor = Callable[[Sequence[bytes]], Awaitable[list[Music | str]]]
"""Gives each file's music, or the reason why it is refused."""

_centroids: tuple[int, Model]


@contextmanager
def extracting(file_count: int, generation: int, model: Model) -> Iterator[Extractor]:
    processes = min(os.cpu_count() or 1, MOST_PROCESSES)
    if file_count < FEWEST_FILES_FOR_PROCESSES or processes == 1:
        yield lambda files: asyncio.to_thread(_extract, generation, model, files)
        return
    start = partial(_start, generation, model.to_bytes())
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), start)

    async def extract(files: Sequence[bytes]) -> list[Music | str]:
        starts = range(0, len(files), FILES_A_TASK)
        tasks = (asyncio.wrap_future(pool.submit(_extract_here, files[at : at + FILES_A_TASK])) for at in starts)
        return [result for results in await asyncio.gather(*tasks) for result in results]

    try:
        yield extract
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _extract(generation: int, model: Model, files: Sequence[bytes]) -> list[Music | str]:
    def extract(data: bytes) -> Music | str:
        try:
            features = featurize(data, generation, model)
        except RefusedFile as refusal:
            return str(refusal)
        return features.unread or features.music

    return list(map(extract, files))


def _extract_here(files: Sequence[bytes]) -> list[Music | str]:
    return _extract(*_centroids, files)


def _start(generation: int, stored_model: bytes) -> None:
    global _centroids
    _centroids = generation, Model.from_bytes(stored_model)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's processes would otherwise outlive an import that is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
