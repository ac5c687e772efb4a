"""Filling an empty record from a backup or from an earlier format, which takes many transactions.

`State.unfinished` is set before the first of them and cleared by the last. No monitor starts in between.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Table, delete, select, tuple_

from streams.record import schema
from streams.record.state import Unfinished
from streams.record.transaction import Transaction

ROWS_A_PAGE = 500
FILES_A_PAGE = 16


def is_in_use(tx: Transaction) -> bool:
    """Whether the record holds anything that loading would destroy."""
    tables = schema.works, schema.inbox, schema.deferred, schema.rules
    is_whole = tx.state.unfinished not in ("restore", "upgrade")
    return is_whole and any(tx.rows(select(*table.primary_key).limit(1)) for table in tables)


def begin(tx: Transaction, task: Unfinished) -> None:
    """Drops whatever an earlier attempt left."""
    for table in schema.metadata.sorted_tables:
        if table is not schema.state:
            tx.run(delete(table))
    tx.state.unfinished = task


def pages(tx: Transaction, table: Table) -> Iterator[Sequence[Any]]:
    """Every row of a table, a few at a time."""
    key = list(table.primary_key)
    first = select(table).order_by(*key).limit(FILES_A_PAGE if "data" in table.columns else ROWS_A_PAGE)
    rows = tx.rows(first)
    while rows:
        yield rows
        rows = tx.rows(first.where(tuple_(*key) > tuple(rows[-1]._mapping[column] for column in key)))
