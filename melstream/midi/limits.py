"""The most that one file may hold. Text, lyrics and other metadata are skipped, so only the file's size bounds them."""

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_NOTES = 250_000
MAX_TRACKS = 10_000
MAX_CHANGES = 250_000
"""Changes of tempo, metre and instrument, together."""


def too_large_reason(what: str, limit_bytes: int) -> str:
    return f"the {what} is too large: the limit is {limit_bytes:,} bytes"
