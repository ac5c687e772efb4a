"""What the process that parses MusicXML hands back: the score as it is played, in plain values."""

import msgspec

UNPITCHED = -1


class Staff(msgspec.Struct):
    name: str
    program: int
    notes: list[tuple[float, float, int]]
    """(start in beats, end in beats, sounding pitch or `UNPITCHED`)."""


class Performance(msgspec.Struct):
    staves: list[Staff] = []
    bars: list[tuple[float, int]] = []
    """(length in beats, printed number), in playing order."""
    tempos: list[tuple[float, float]] = []
    """(beat, seconds per beat)."""
    refusal: str = ""
