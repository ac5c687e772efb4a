"""Reads the metadata of works from a CSV file, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from streams.contract.errors import Invalid
from streams.contract.records import Metadata, check_id
from streams.importing.dates import DateOrder, infer_order, iso_date

Headings = Mapping[str, Sequence[str]]

DELIMITERS = ",;\t|"
# For each field, the headings that name it, best first.
HEADINGS = {
    "file": ("file", "filename", "path", "filepath", "midi", "midifile"),
    "id": ("id", "workid"),
    "owner": ("owner", "rightsholder", "rightsowner"),
    "title": ("title", "worktitle", "songtitle", "tracktitle"),
    "released": ("released", "releasedate", "date", "year"),
}


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    id: str
    metadata: Metadata


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    unused_columns: list[str]


def read_sheet(
    path: Path, encoding: str = "utf-8-sig", date_order: DateOrder | None = None, named: Mapping[str, str] | None = None
) -> Sheet:
    """Raises `Invalid`, naming the line, for anything that would have to be guessed.

    `named` gives the headings of some fields, such as `{"id": "SKU"}`, in place of the usual ones.
    """
    named = named or {}
    taken = set(map(_plain, named.values()))
    known = {
        field: [_plain(named[field])] if field in named else [name for name in usual if name not in taken]
        for field, usual in HEADINGS.items()
    }
    try:
        text = path.read_text(encoding)
    except (UnicodeError, LookupError) as error:
        raise Invalid(
            f'{path} cannot be read as {encoding}: save it as "CSV UTF-8", or name its encoding with --encoding'
        ) from error
    try:
        headings, records = _table(text, known)
        columns = _columns(headings, known)
        if missing := [heading for field, heading in named.items() if field not in columns]:
            raise Invalid(f"no column is headed {missing[0]}; the headings are {', '.join(filter(None, headings))}")
        cells = [
            (line, {name: record[at] for name, at in columns.items() if at < len(record)})
            for line, record in records
            if any(record) and record != headings
        ]
        for line, record in records:
            if any(record[len(headings) :]):
                raise Invalid(f"line {line} has more cells than the heading row; put quotes around text with a comma")
        order = date_order or infer_order([fields.get("released", "") for _, fields in cells])
        rows = [_row(line, fields, order) for line, fields in cells]
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from error
    return Sheet(rows, [name for at, name in enumerate(headings) if name and at not in columns.values()])


def _table(text: str, known: Headings) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The heading row, and the rows below it with their line numbers. Rows above it are titles and notes."""
    tables = []
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        records: list[tuple[int, list[str]]] = []
        try:
            records.extend((reader.line_num, [cell.strip() for cell in record]) for record in reader)
            problem = None
        except csv.Error as error:
            problem = Invalid(f"the row that starts on line {records[-1][0] + 1 if records else 1} is broken: {error}")
        for at, (_, record) in enumerate(records):
            if len(columns := _columns(record, known)) > 1 and columns.keys() & {"file", "id"}:
                tables.append((len(columns), record, records[at + 1 :], problem))
                break
    if not tables:
        raise Invalid(
            "no heading row names a `file` column and one of `id`, `owner`, `title` or `released`; "
            'name other headings as in --column id=SKU --column "title=Track Title"'
        )
    _, headings, records, failure = max(tables, key=lambda table: table[0])
    if failure:
        raise failure
    return headings, records


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold()) or heading.strip()


def _columns(record: list[str], known: Headings) -> dict[str, int]:
    names = [_plain(cell) for cell in record]
    columns = {}
    for field, headings in known.items():
        if heading := next((heading for heading in headings if heading in names), None):
            if names.count(heading) > 1:
                raise Invalid(f"two columns are headed {heading}")
            columns[field] = names.index(heading)
    return columns


def _row(line: int, fields: dict[str, str], order: DateOrder | None) -> Row:
    work_id = fields.get("id", "")
    try:
        released = iso_date(fields.get("released", ""), order)
        metadata = Metadata.checked(fields.get("owner", ""), fields.get("title", ""), released)
        return Row(line, fields.get("file", work_id), work_id and check_id(work_id), metadata)
    except Invalid as error:
        raise Invalid(f"line {line}: {error}") from error
