"""Tells a file's format from its bytes, and reads it. Nothing after this module knows the format."""

from melstream.midi import Score, read_midi


def read_score(data: bytes) -> Score:
    """The arrangement in a file. Raises `RefusedFile`, whose message names the cause."""
    return read_midi(data)
