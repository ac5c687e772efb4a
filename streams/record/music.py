"""Extracted melodies. A version's melody is its row of the newest edition that is in use."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, delete, exists, select

from streams.record.schema import music
from streams.record.transaction import Transaction, among


class Music(NamedTuple):
    extractor: int
    """The version of the code that extracted the melody."""
    generation: int
    """Of the centroids that its passages were assigned to."""
    assignment: bytes
    melody: bytes


_LOAD = (
    select(music.c.version, *(music.c[name] for name in Music._fields))
    .where(among(music.c.version), music.c.edition <= bindparam("edition"))
    .order_by(music.c.version, music.c.edition)
)
_newer = music.alias()


def load(tx: Transaction, numbers: Iterable[int]) -> dict[int, Music]:
    """Those that have not been erased."""
    rows = tx.rows_among(_LOAD, numbers, edition=tx.state.edition)
    return {number: Music(*fields) for number, *fields in rows}


def store(tx: Transaction, by_number: Mapping[int, Music], edition: int | None = None) -> None:
    place = {"edition": edition or tx.state.edition}
    tx.put(music, [{"version": number, **place, **each._asdict()} for number, each in by_number.items()])


def erase(tx: Transaction, numbers: Iterable[int]) -> None:
    tx.delete(music.c.version, numbers)


def has_older_than(tx: Transaction, extractor: int) -> bool:
    return tx.scalar(select(music.c.version).where(music.c.extractor < extractor).limit(1)) is not None


def lacking_edition(tx: Transaction, edition: int, extractor: int, after: int, limit: int) -> list[int]:
    """The next versions that this extractor has yet to read for this edition."""
    done = exists().where(_newer.c.version == music.c.version, _newer.c.edition == edition)
    lacking = (music.c.version > after) & ~done.where(_newer.c.extractor == extractor)
    return tx.column(select(music.c.version).where(lacking).distinct().order_by(music.c.version).limit(limit))


def in_edition(tx: Transaction, numbers: Iterable[int], edition: int) -> list[int]:
    statement = select(music.c.version).where(among(music.c.version), music.c.edition == edition)
    return [number for (number,) in tx.rows_among(statement, numbers)]


def drop_superseded(tx: Transaction, limit: int) -> int:
    """Delete some of the rows that a newer edition has replaced, and give their number."""
    edition = tx.state.edition
    is_superseded = (music.c.edition < edition) & exists().where(
        _newer.c.version == music.c.version, _newer.c.edition > music.c.edition, _newer.c.edition <= edition
    )
    numbers = tx.column(select(music.c.version).where(is_superseded).limit(limit))
    return tx.run(delete(music).where(music.c.version.in_(numbers), is_superseded))


def held(tx: Transaction, numbers: Iterable[int]) -> set[int]:
    """Those of these versions whose music has not been erased."""
    return {number for (number,) in tx.rows_among(select(music.c.version).where(among(music.c.version)), numbers)}
