"""The candidates for a work's melody lines: one voice or more from each part, each rated as a tune."""

import math
from dataclasses import dataclass

import numpy as np

from melstream.melody.chords import group_chords
from melstream.melody.network import shipped_network
from melstream.melody.shape import describe_shape
from melstream.melody.tracing import trace_voice
from melstream.midi.records import Records

MOST_LAYERED_SHARE = 0.08
"""A part with less layering than this plays one voice, give or take a chord."""

_INNER_VOICES = 3
_FEWEST_TRACED_NOTES = 4
_FULL_VOICE_NOTES = 32
_BASS_PROGRAMS = range(32, 40)
_PAD_PROGRAMS = frozenset((*range(48, 52), *range(88, 104)))
_FIRST_UNPITCHED_PROGRAM = 115


@dataclass(frozen=True, slots=True)
class Voice:
    notes: Records
    """One at a time, with strictly rising onsets."""
    role: str
    """How it lies in its part, in a reviewer's words. Empty if it is the whole part."""
    part_share: float
    """The share of its part's notes that it holds."""
    mean_pitch: float
    tune_log_odds: float
    """From its shape alone, taking tunes and accompaniments to be equally common."""
    prominence: float
    """How much it stands out, on a scale that means something only beside the other voices of its file."""
    rank: float
    """The probability that it is a tune, times its prominence."""


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def rate_voice(notes: Records, role: str = "", part_share: float = 1.0) -> Voice:
    shape = describe_shape(notes)
    tune_log_odds = shipped_network("shapes").log_odds(shape.features).item()
    prominence = (
        shape.active_beats**0.35
        * min(1.0, len(notes) / _FULL_VOICE_NOTES)
        * max(0.35, min(1.0, (shape.mean_pitch - 30) / 28, (118 - shape.mean_pitch) / 36))
        * (0.4 + 0.6 * part_share)
        * shape.mean_velocity**0.5
        * _instrument_weight(notes["program"].item(len(notes) // 2))
    )
    rank = probability(tune_log_odds) * prominence
    return Voice(notes, role, part_share, shape.mean_pitch, tune_log_odds, prominence, rank)


def main_voice(part: Records) -> Voice:
    """All of a part that plays one note at a time; of any other part, the voice most like a tune."""
    chords = group_chords(part)
    if chords.layered_share < MOST_LAYERED_SHARE:
        return rate_voice(chords.skyline)
    path = trace_voice(chords, shipped_network("notes"))
    notes = part.take(path) if len(path) >= _FEWEST_TRACED_NOTES else chords.skyline
    return rate_voice(notes, "main voice", len(notes) / len(part))


def other_voices(part: Records) -> list[Voice]:
    """What else may be the tune in a layered part: its top notes, and the voices left once the main one is gone."""
    chords = group_chords(part)
    voices = [rate_voice(chords.skyline, "top notes", len(chords.skyline) / len(part))]
    for _ in range(_INNER_VOICES):
        rest = np.delete(chords.notes, trace_voice(chords, shipped_network("notes")))
        if not _FEWEST_TRACED_NOTES <= len(rest) < len(chords.notes):
            break
        chords = group_chords(rest)
        notes = main_voice(rest).notes
        voices.append(rate_voice(notes, "inner voice", len(notes) / len(part)))
    return voices


def _instrument_weight(program: int) -> float:
    if program >= _FIRST_UNPITCHED_PROGRAM:
        return 0.3
    if program in _BASS_PROGRAMS:
        return 0.6
    return 0.8 if program in _PAD_PROGRAMS else 1.0
