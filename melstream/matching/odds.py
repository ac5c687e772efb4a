"""What an aligned note is worth: the log odds, in bits, that it was copied and not written afresh."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.matching.lines import SAME_GAP_STEPS
from melstream.matching.surprise import LEVELS_PER_BIT, SURPRISE_LEVELS

SAME, NEAR, APART, FAR, OCTAVE = range(5)
PITCH_BANDS = ((0, SAME), (2, NEAR), (4, APART), (11, FAR), (12, OCTAVE))
"""The class of a note that lies up to so many semitones from its transposed source. Any further is `FAR`."""
RHYTHM_BANDS = ((SAME_GAP_STEPS, SAME), (3, NEAR), (13, APART))
"""The same by the steps between a gap and its source's, at one tempo."""
PITCH_CLASSES, RHYTHM_CLASSES = (
    np.array([next((kind for most, kind in bands if distance <= most), FAR) for distance in range(1024)], np.uint8)
    for bands in (PITCH_BANDS, RHYTHM_BANDS)
)
"""The same as tables, by distance."""

_LEAST_MATCH_BITS = 0.1


@dataclass(frozen=True, slots=True)
class Manner:
    """One way of copying: the shares of pitches and of gaps that are kept, and of notes added or dropped."""

    pitch_kept: float
    rhythm_kept: float
    notes_skipped: float


class Odds(NamedTuple):
    """The first axis is the manner."""

    pitch_bits: NDArray[np.float32]
    """By surprise level and pitch class."""
    rhythm_bits: NDArray[np.float32]
    """By surprise level and rhythm class."""
    skip_bits: NDArray[np.float32]
    """By the number of notes skipped, 0 to 2."""


def odds_of(manners: Sequence[Manner]) -> Odds:
    tables = zip(*map(_tables, manners), strict=True)
    return Odds(*(np.ascontiguousarray(table, np.float32) for table in tables))


def _tables(manner: Manner) -> tuple[NDArray[np.float64], ...]:
    chance = 0.5 ** (np.arange(SURPRISE_LEVELS)[:, None] / LEVELS_PER_BIT)
    # A changed note is mostly a neighbour of the original, and otherwise whatever a fresh melody would do.
    changed = 0.3 + np.array([0, 0.25, 0.1, 0.03, 0.05]) / np.sqrt(0.15 * chance)
    pitch = manner.pitch_kept * np.array([1, 0, 0, 0, 0]) / chance + (1 - manner.pitch_kept) * changed
    rhythm = manner.rhythm_kept * np.array([1, 0.3, 0, 0]) / chance + (1 - manner.rhythm_kept) * np.array(
        [1, 1, 1, 0.7]
    )
    pitch_bits, rhythm_bits = np.log2(pitch), np.log2(rhythm)
    skipped = manner.notes_skipped
    skip_bits = np.log2([1 - 2 * skipped, skipped, skipped**1.6])
    # An exact match never costs, so that a passage runs on through a plain stretch.
    pitch_bits[:, SAME] = np.maximum(pitch_bits[:, SAME], _LEAST_MATCH_BITS - skip_bits[0])
    return pitch_bits, rhythm_bits, skip_bits


SEARCH_ODDS = odds_of([Manner(pitch_kept=0.62, rhythm_kept=0.7, notes_skipped=0.07)])
"""Loose enough to follow any copy while aligning."""
EVIDENCE_ODDS = odds_of(
    [
        Manner(pitch_kept=0.97, rhythm_kept=0.95, notes_skipped=0.008),  # lifted as it stands
        Manner(pitch_kept=0.87, rhythm_kept=0.65, notes_skipped=0.1),  # disguised
        Manner(pitch_kept=0.62, rhythm_kept=0.7, notes_skipped=0.07),  # sung from memory
        Manner(pitch_kept=0.82, rhythm_kept=0.35, notes_skipped=0.12),  # set in another metre
    ]
)
