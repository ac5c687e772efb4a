"""Release dates as spreadsheets write them, turned into ISO dates without guessing."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import Literal

from streams.contract.errors import Invalid

DateOrder = Literal["day-first", "month-first"]

MONTHS = 12
_TIME_OF_DAY = r"(?:,?[ T]\d{1,2}:\d\d.*)?"
_YEAR_LAST = re.compile(rf"(\d{{1,2}})([./-]) ?(\d{{1,2}})\2 ?(\d{{4}}){_TIME_OF_DAY}")
_YEAR_FIRST = re.compile(rf"(\d{{4}})[./-]?(\d\d|(?<=\D)\d(?=\D))[./-]?(\d{{1,2}}){_TIME_OF_DAY}")
_WITH_MONTH_NAME = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")


def infer_order(texts: Iterable[str]) -> DateOrder | None:
    """The order of day and month in a column, if its dates show it. Dates with dots are always day first."""
    orders: set[DateOrder] = set()
    for found in filter(None, map(_YEAR_LAST.fullmatch, texts)):
        if int(found[1]) > MONTHS or found[2] == ".":
            orders.add("day-first")
        if int(found[3]) > MONTHS:
            orders.add("month-first")
    return orders.pop() if len(orders) == 1 else None


def iso_date(text: str, order: DateOrder | None) -> str:
    if found := re.fullmatch(r"(\d{4}(?:-\d\d)?)(?:[.,]0+)?|", text):
        return found[1] or ""
    with suppress(ValueError):
        return _parse(text, order).isoformat()
    if order is None and _YEAR_LAST.fullmatch(text):
        raise Invalid(f"{text} could be day first or month first; say which with --date-order")
    raise Invalid(f"{text} is not a date with a four-digit year; format the column as dates such as 2024-05-31")


def _parse(text: str, order: DateOrder | None) -> date:
    if found := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, found.groups()))
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if order or first == second:
            return date(year, first, second) if order == "month-first" else date(year, second, first)
    for pattern in _WITH_MONTH_NAME:
        with suppress(ValueError):
            return datetime.strptime(re.sub(r"[\s,.-]+", " ", text), pattern).date()
    raise ValueError(text)
