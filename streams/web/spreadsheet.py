"""Alerts as CSV that a spreadsheet opens as text and numbers, never as formulas."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable

from streams.contract.events import LinkedAlert
from streams.contract.records import HistoryEntry

# Where the list separator is a semicolon, a spreadsheet also starts a cell after one, or after a tab or line break.
_FORMULA_START = re.compile(r"""[;\t\r\n](?=[ \xa0\u3000"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def _last_review(alert: LinkedAlert) -> HistoryEntry:
    return next((entry for entry in reversed(alert.history) if entry.reviewer), HistoryEntry(alert.opened_at, "opened"))


_COLUMNS: dict[str, Callable[[LinkedAlert], object]] = {
    "alert": lambda alert: alert.id,
    "status": lambda alert: alert.status,
    "decision": lambda alert: alert.decision,
    "resolution": lambda alert: alert.resolution,
    "score": lambda alert: round(alert.match.score, 2),
    "upload": lambda alert: alert.upload.id,
    "upload_title": lambda alert: alert.upload.title,
    "upload_owner": lambda alert: alert.upload.owner,
    "upload_released": lambda alert: alert.upload.released,
    "upload_coverage": lambda alert: round(alert.match.query_coverage, 3),
    "source": lambda alert: alert.source.id,
    "source_title": lambda alert: alert.source.title,
    "source_owner": lambda alert: alert.source.owner,
    "source_released": lambda alert: alert.source.released,
    "source_coverage": lambda alert: round(alert.match.source_coverage, 3),
    "reason": lambda alert: alert.match.reason,
    "opened_at": lambda alert: alert.opened_at.isoformat(timespec="seconds"),
    "updated_at": lambda alert: alert.updated_at.isoformat(timespec="seconds"),
    "reviewer": lambda alert: _last_review(alert).reviewer,
    "note": lambda alert: _last_review(alert).note,
    "url": lambda alert: alert.url,
}


def csv_header() -> bytes:
    """Without the byte-order mark, Excel misreads UTF-8."""
    return codecs.BOM_UTF8 + _encode([_COLUMNS])


def csv_rows(alerts: Iterable[LinkedAlert]) -> bytes:
    return _encode([_as_text(column(alert)) for column in _COLUMNS.values()] for alert in alerts)


def _as_text(value: object) -> object:
    if isinstance(value, str) and _FORMULA_START.search(";" + value):
        return _FORMULA_START.sub(r"\g<0>'", ";" + value)[1:]
    return value


def _encode(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
