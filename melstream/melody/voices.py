"""The candidates for a work's melody lines: one voice or more from each part, each rated as a tune."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from melstream.melody.chords import Chords, group_chords
from melstream.melody.ensemble import FIRST_UNPITCHED_PROGRAM
from melstream.melody.network import shipped_network
from melstream.melody.reductions import reductions
from melstream.melody.shape import CYCLING_PITCH, describe_shape, describe_stretches
from melstream.melody.tracing import trace_voice
from melstream.midi.records import Records
from melstream.midi.score import CHORD_SPREAD_BEATS

MOST_LAYERED_SHARE = 0.08
"""A part with less layering than this plays one voice, give or take a chord."""

_PEELED_VOICES = 2
# Tracing finds a smooth path through any accompaniment, so a traced voice needs a better shape to be believed.
_TRACED_LOG_ODDS = -1.5
_SIDE_LINE_LOG_ODDS = -2.0
_MOST_SHAPE_LOG_ODDS = 3.5
_SIDE_LINE_PROMINENCE = 0.6
_CHORDAL_LOG_ODDS = -4.0
_OSTINATO_LOG_ODDS = -3.0
_LEAST_REDUCTION_GAIN, _LEAST_REDUCED_LOG_ODDS, _REDUCED_LEAD_LOG_ODDS = -1.0, -2.0, 1.0
_SILENT_PROMINENCE = 0.3
_HOP_NOTES = 20
_STRETCH_MARGIN_LOG_ODDS = 2.5
_TRIAD_NOTES = 3
_FEWEST_TRACED_NOTES = 4
_FULL_VOICE_NOTES = 32
_BASS_PROGRAMS = range(32, 40)
_PAD_PROGRAMS = frozenset((*range(48, 52), *range(88, 104)))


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
    """From its shape, whatever its register or instrument."""
    prominence: float
    """How much it stands out, on a scale that means something only beside the other voices of its file."""
    second_reading: bool = False
    """Whether another voice has already been taken from the same part."""
    reduced: bool = False
    """Whether it leaves out notes as decoration. It is then not quite what is written, and never leads."""

    @property
    def rank(self) -> float:
        return probability(self.tune_log_odds) * self.prominence


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def rate_voice(notes: Records, role: str = "", part_share: float = 1.0) -> Voice:
    shape = describe_shape(notes)
    tune_log_odds = shipped_network("shapes").log_odds(shape.features).item()
    # However tuneful its notes, a short pattern that does nothing but go round is an ostinato.
    tune_log_odds += _OSTINATO_LOG_ODDS * shape.features.item(CYCLING_PITCH) ** 6
    prominence = (
        shape.active_beats**0.35
        * min(1.0, len(notes) / _FULL_VOICE_NOTES)
        * max(0.35, min(1.0, (shape.mean_pitch - 30) / 28, (118 - shape.mean_pitch) / 36))
        * (0.4 + 0.6 * part_share)
        * shape.mean_velocity**0.5
        * (1.0 if shape.audible else _SILENT_PROMINENCE)
        * _instrument_weight(notes["program"].item(len(notes) // 2))
    )
    return Voice(notes, role, part_share, shape.mean_pitch, tune_log_odds, prominence)


def main_voice(chords: Chords) -> Voice:
    """All of a part that plays one line; of any other part, the voice most like a tune."""
    part = chords.notes
    if chords.layered_share < MOST_LAYERED_SHARE:
        return rate_voice(chords.skyline)
    path = trace_voice(chords, shipped_network("notes"))
    notes = part.take(path) if len(path) >= _FEWEST_TRACED_NOTES else chords.skyline
    voice = rate_voice(notes, "main voice", len(notes) / len(part))
    return replace(voice, tune_log_odds=voice.tune_log_odds + _TRACED_LOG_ODDS)


def reduced_voices(chords: Chords, plain: Voice, leads: bool) -> Iterator[Voice]:
    """The part with one kind of decoration stripped: if it leads, or if that leaves something like a tune."""
    least_log_odds = -np.inf if leads else max(plain.tune_log_odds + _LEAST_REDUCTION_GAIN, _LEAST_REDUCED_LOG_ODDS)
    for role, notes in reductions(chords):
        voice = main_voice(group_chords(notes))
        if voice.tune_log_odds > least_log_odds:
            log_odds = voice.tune_log_odds + _REDUCED_LEAD_LOG_ODDS * leads
            # How many notes a reduction keeps says nothing of how much the part stands out.
            yield replace(
                plain, notes=voice.notes, role=role, tune_log_odds=log_odds, second_reading=True, reduced=True
            )


def best_stretch_log_odds(voice: Voice) -> float:
    """How like a tune the voice is at its best, less a margin, if it is long and mostly figures or junk."""
    if voice.role or voice.tune_log_odds > 0 or len(voice.notes) < 4 * _HOP_NOTES:
        return voice.tune_log_odds
    best = shipped_network("shapes").log_odds(describe_stretches(voice.notes, _HOP_NOTES)).max()
    return max(voice.tune_log_odds, float(best) - _STRETCH_MARGIN_LOG_ODDS)


def other_voices(part: Records) -> list[Voice]:
    """What else may be the tune in a layered part. Most are accompaniment, so they start at a disadvantage."""
    onsets = np.ascontiguousarray(part["start"])
    voices = []
    for role, notes in side_lines(part):
        first, last = (onsets.searchsorted(notes["start"] + lag) for lag in (-CHORD_SPREAD_BEATS, CHORD_SPREAD_BEATS))
        # One note picked from each of a row of chords moves by step as well as any tune does.
        chordal_share = int(np.count_nonzero(last - first >= _TRIAD_NOTES)) / len(notes)
        prior_log_odds = _SIDE_LINE_LOG_ODDS + _CHORDAL_LOG_ODDS * chordal_share**3
        voice = rate_voice(notes, role, len(notes) / len(part))
        tune_log_odds = min(voice.tune_log_odds, _MOST_SHAPE_LOG_ODDS) + prior_log_odds
        prominence = voice.prominence * _SIDE_LINE_PROMINENCE
        voices.append(replace(voice, tune_log_odds=tune_log_odds, prominence=prominence, second_reading=True))
    return voices


def side_lines(part: Records) -> list[tuple[str, Records]]:
    """The role and notes of a layered part's skyline, and of voices peeled off from above and from below."""
    return [
        ("top notes", group_chords(part).skyline),
        *(("inner voice", notes) for notes in islice(_peel(part), 1, _PEELED_VOICES + 1)),
        *(("lower voice", _mirrored(notes)) for notes in islice(_peel(_mirrored(part)), _PEELED_VOICES)),
    ]


def _peel(notes: Records) -> Iterator[Records]:
    """The voice most like a tune, then the same of the notes that are left, and so on."""
    while len(notes):
        chords = group_chords(notes)
        path = trace_voice(chords, shipped_network("notes")) if chords.layered_share >= MOST_LAYERED_SHARE else ()
        if len(path) < _FEWEST_TRACED_NOTES:
            yield chords.skyline
            return
        yield notes.take(path)
        left = np.ones(len(notes), np.bool_)
        left[path] = False
        notes = notes.compress(left)


def _mirrored(notes: Records) -> Records:
    """The notes upside down, so that the lowest voice is on top."""
    mirror = notes.copy()
    mirror["pitch"] = 127 - notes["pitch"]
    return mirror


def _instrument_weight(program: int) -> float:
    if program >= FIRST_UNPITCHED_PROGRAM:
        return 0.3
    if program in _BASS_PROGRAMS:
        return 0.6
    return 0.8 if program in _PAD_PROGRAMS else 1.0
