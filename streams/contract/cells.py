"""CSV that a spreadsheet opens as the text and numbers that were written, and never runs as a user's formula."""

import codecs
import csv
import io
import re
from collections.abc import Iterable

BYTE_ORDER_MARK = codecs.BOM_UTF8
"""Without it, Excel misreads UTF-8."""

# Where the list separator is a semicolon, a spreadsheet also starts a cell after one, or after a tab or line break.
_FORMULA_START = re.compile(r"""[;\t\r\n](?=[ \xa0\u3000"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_MONTH = "(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}"
_CONVERTED = re.compile(rf"true|false|(?=.*\d)(?:[\d .,:/%$€£¥()+\-eTZ]|[ap]m?|{_MONTH})+", re.IGNORECASE)
_LONGEST_CONSTANT = 255


def as_constant(text: str) -> str | None:
    """The cell `="007"` for text that a spreadsheet would turn into a number, a date or a truth value.

    Such text holds no quotation mark, so the formula is never more than a constant.
    """
    return f'="{text}"' if len(text) <= _LONGEST_CONSTANT and _CONVERTED.fullmatch(text) else None


def without_formula(value: object) -> object:
    if isinstance(value, str) and _FORMULA_START.search(";" + value):
        return _FORMULA_START.sub(r"\g<0>'", ";" + value)[1:]
    return value


def encode_rows(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    # A file's name need not be UTF-8.
    return text.getvalue().encode(errors="replace")
