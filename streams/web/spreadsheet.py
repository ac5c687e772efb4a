"""The columns of the alerts' CSV."""

from collections.abc import Callable, Iterable

from streams.contract.cells import BYTE_ORDER_MARK, as_constant, encode_rows, without_formula
from streams.contract.events import LinkedAlert
from streams.contract.records import HistoryEntry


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
    return BYTE_ORDER_MARK + encode_rows([_COLUMNS])


def csv_rows(alerts: Iterable[LinkedAlert], for_spreadsheet: bool = False) -> bytes:
    """A program reads each id as it is. Only on request is it wrapped, so that a spreadsheet does not convert it."""

    def cell(name: str, value: object) -> object:
        is_users_text = for_spreadsheet and isinstance(value, str) and not name.endswith("_at")
        return (is_users_text and as_constant(str(value))) or without_formula(value)

    return encode_rows([cell(name, column(alert)) for name, column in _COLUMNS.items()] for alert in alerts)
