"""A melody prepared for matching, and the places where matching starts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.matching.frames import harmony_of
from melstream.matching.harmony import HarmonyQuery
from melstream.matching.lines import FlatLines, Symbols, flatten, symbols_of
from melstream.matching.ngrams import NgramModel
from melstream.matching.outline import lead_outline
from melstream.matching.roll import roll_of
from melstream.matching.surprise import Levels, Surprise, levels_of, surprise_of
from melstream.melody import Melody

Seeds = NDArray[np.int64]
"""Rows of (query note, source note, semitones between them) from which to align, the most promising first."""


class Query(NamedTuple):
    lines: FlatLines
    symbols: Symbols
    surprise: Surprise
    outline: NDArray[np.int8]
    harmony: HarmonyQuery | None

    @property
    def has_outline(self) -> bool:
        return any(self.outline.data)


def prepare_query(melody: Melody, ngrams: NgramModel, levels: Levels | None = None) -> Query:
    """`levels` are those under `ngrams`, if they are known already."""
    lines = flatten(melody.lines)
    symbols = symbols_of(lines)
    harmony = HarmonyQuery.of(harmony_of(roll)) if (roll := roll_of(melody)) else None
    surprise = surprise_of(lines, symbols, levels or levels_of(lines, symbols, ngrams))
    return Query(lines, symbols, surprise, lead_outline(lines, symbols), harmony)
