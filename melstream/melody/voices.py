"""The candidates for a work's melody lines: one voice or more from each part, each rated as a tune."""

import math
from typing import NamedTuple

import numpy as np

from melstream.compiling import borrowing_kernel, kernel, wide
from melstream.melody.chords import Chords, group_chords
from melstream.melody.ensemble import FIRST_UNPITCHED_PROGRAM
from melstream.melody.network import Network, evaluate
from melstream.melody.reductions import reductions
from melstream.melody.roles import INNER_VOICE, LOWER_VOICE, MAIN_VOICE, TOP_NOTES, UNECHOED, WHOLE_PART
from melstream.melody.shape import CYCLING_PITCH, describe_shape, describe_stretches
from melstream.melody.tracing import trace_voice
from melstream.midi.records import NOTE, Records, notes_at, notes_where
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
_INSTRUMENT_WEIGHTS = np.ones(128)
_INSTRUMENT_WEIGHTS[32:40] = 0.6  # basses
_INSTRUMENT_WEIGHTS[48:52] = _INSTRUMENT_WEIGHTS[88:104] = 0.8  # pads
_INSTRUMENT_WEIGHTS[FIRST_UNPITCHED_PROGRAM:] = 0.3


class Networks(NamedTuple):
    notes: Network
    """Tells the tune's notes from the accompaniment's within one part."""
    shapes: Network
    """Tells a tune from a figure."""


class Voice(NamedTuple):
    notes: Records
    """One at a time, with strictly rising onsets."""
    role: int
    part_share: float
    """The share of its part's notes that it holds."""
    mean_pitch: float
    tune_log_odds: float
    """From its shape, whatever its register or instrument."""
    prominence: float
    """How much it stands out, on a scale that means something only beside the other voices of its file."""


@borrowing_kernel
def rank(voice: Voice) -> float:
    return probability(voice.tune_log_odds) * voice.prominence


@borrowing_kernel
def is_second_reading(voice: Voice) -> bool:
    """Whether another voice has already been taken from the same part."""
    return voice.role >= TOP_NOTES


@borrowing_kernel
def is_reduced(voice: Voice) -> bool:
    """Whether it leaves out notes as decoration. It is then not quite what is written, and never leads."""
    return voice.role >= UNECHOED


@borrowing_kernel
def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


@kernel
def rate_voice(notes: Records, role: int, part_share: float, shapes: Network) -> Voice:
    shape = describe_shape(notes)
    # However tuneful its notes, a short pattern that does nothing but go round is an ostinato.
    ostinato_log_odds = _OSTINATO_LOG_ODDS * np.float64(shape.features[CYCLING_PITCH, 0]) ** 6.0
    tune_log_odds = evaluate(shapes, shape.features)[0] + ostinato_log_odds + _TRACED_LOG_ODDS * (role == MAIN_VOICE)
    prominence = (
        shape.active_beats**0.35
        * min(1.0, len(notes) / _FULL_VOICE_NOTES)
        * max(0.35, min(1.0, min((shape.mean_pitch - 30) / 28, (118 - shape.mean_pitch) / 36)))
        * (0.4 + 0.6 * part_share)
        * shape.mean_velocity**0.5
        * (1.0 if shape.audible else _SILENT_PROMINENCE)
        * _INSTRUMENT_WEIGHTS[max(notes[len(notes) // 2]["program"], 0)]
    )
    return Voice(notes, role, part_share, shape.mean_pitch, tune_log_odds, prominence)


@kernel
def main_voice(chords: Chords, networks: Networks) -> Voice:
    """All of a part that plays one line; of any other part, the voice most like a tune."""
    if chords.layered_share < MOST_LAYERED_SHARE:
        return rate_voice(chords.skyline, WHOLE_PART, 1.0, networks.shapes)
    path = trace_voice(chords, networks.notes)
    notes = notes_at(chords.notes, path) if len(path) >= _FEWEST_TRACED_NOTES else chords.skyline
    return rate_voice(notes, MAIN_VOICE, len(notes) / len(chords.notes), networks.shapes)


@kernel
def add_reduced_voices(voices: list[Voice], chords: Chords, plain: Voice, leads: bool, networks: Networks) -> None:
    """The part with one kind of decoration stripped: if it leads, or if that leaves something like a tune."""
    least_log_odds = -np.inf if leads else max(plain.tune_log_odds + _LEAST_REDUCTION_GAIN, _LEAST_REDUCED_LOG_ODDS)
    for role, notes in reductions(chords):
        voice = main_voice(group_chords(notes), networks)
        if voice.tune_log_odds > least_log_odds:
            log_odds = voice.tune_log_odds + _REDUCED_LEAD_LOG_ODDS * leads
            # How many notes a reduction keeps says nothing of how much the part stands out.
            voices.append(Voice(voice.notes, role, plain.part_share, plain.mean_pitch, log_odds, plain.prominence))


@kernel
def best_stretch_log_odds(voice: Voice, shapes: Network) -> float:
    """How like a tune the voice is at its best, less a margin, if it is long and mostly figures or junk."""
    best = voice.tune_log_odds
    if voice.role == WHOLE_PART and best <= 0 and len(voice.notes) >= 4 * _HOP_NOTES:
        for log_odds in evaluate(shapes, describe_stretches(voice.notes, _HOP_NOTES)):
            best = max(best, log_odds - _STRETCH_MARGIN_LOG_ODDS)
    return best


@kernel
def add_other_voices(voices: list[Voice], part: Records, networks: Networks) -> None:
    """What else may be the tune in a layered part. Most are accompaniment, so they start at a disadvantage."""
    for role, notes in side_lines(part, networks.notes):
        # One note picked from each of a row of chords moves by step as well as any tune does.
        prior_log_odds = _SIDE_LINE_LOG_ODDS + _CHORDAL_LOG_ODDS * _chordal_share(notes, part) ** 3.0
        voice = rate_voice(notes, role, len(notes) / len(part), networks.shapes)
        tune_log_odds = min(voice.tune_log_odds, _MOST_SHAPE_LOG_ODDS) + prior_log_odds
        prominence = voice.prominence * _SIDE_LINE_PROMINENCE
        voices.append(Voice(notes, role, voice.part_share, voice.mean_pitch, tune_log_odds, prominence))


@borrowing_kernel
def _chordal_share(notes: Records, part: Records) -> float:
    """The share of these notes that are struck with two others of their part, or more."""
    first = stop = chordal = 0
    for index in range(len(notes)):
        while first < len(part) and part[first]["start"] < notes[index]["start"] - CHORD_SPREAD_BEATS:
            first += 1
        while stop < len(part) and part[stop]["start"] < notes[index]["start"] + CHORD_SPREAD_BEATS:
            stop += 1
        chordal += stop - first >= _TRIAD_NOTES
    return chordal / len(notes)


@kernel
def side_lines(part: Records, network: Network) -> list[tuple[int, Records]]:
    """The role and notes of a layered part's skyline, and of voices peeled off from above and from below."""
    lines = [(wide(TOP_NOTES), group_chords(part).skyline)]
    left = _peel(part, network)[1]
    for role in range(INNER_VOICE, LOWER_VOICE + 1):
        for _ in range(_PEELED_VOICES):
            if len(left):
                notes, left = _peel(left, network)
                lines.append((role, notes if role == INNER_VOICE else _mirrored(notes)))
        left = _mirrored(part)
    return lines


@kernel
def _peel(notes: Records, network: Network) -> tuple[Records, Records]:
    """The voice most like a tune, and the notes that are left for another."""
    chords = group_chords(notes)
    path = trace_voice(chords, network) if chords.layered_share >= MOST_LAYERED_SHARE else chords.bounds[:0]
    if len(path) < _FEWEST_TRACED_NOTES:
        return chords.skyline, notes[:0]
    left = np.full(len(notes), True)
    for index in path:
        left[index] = False
    return notes_at(notes, path), notes_where(notes, left)


@kernel
def _mirrored(notes: Records) -> Records:
    """The notes upside down, so that the lowest voice is on top."""
    mirror = np.empty(len(notes), NOTE)
    for index in range(len(notes)):
        mirror[index] = notes[index]
        mirror[index]["pitch"] = 127 - notes[index]["pitch"]
    return mirror
