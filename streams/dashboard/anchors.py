"""Where to pin a passage of the source to the query when one is laid over the other.

One steady stretch is not enough: a copy that was played live, or lost a note, soon drifts a beat from its source.
So the source is pinned every few notes, and stretched evenly in between, where rhythms can still be seen to differ.
"""

from bisect import bisect_left
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from melstream.matching.results import Passage, Span
from melstream.melody import Melody

_FEWEST_NOTES_BETWEEN = 4
_MOST_ANCHORS = 80
_NOTES_COMPARED = 4
_FEWEST_AGREEING = 3
_TOLERANCE_GAPS = 0.5
_SLIPS = (0, -1, 1, -2, 2, -3, 3, -4, 4)


class Anchors(msgspec.Struct, frozen=True):
    """The rising onsets of some notes of the source, and of the notes of the query that answer to them."""

    source_beats: list[float]
    query_beats: list[float]


class _Notes(NamedTuple):
    pitches: list[int]
    places: list[float]
    """Onsets, from 0 for the passage's first note to 1 for its last."""


def find_anchors(query: Melody, source: Melody, passage: Passage) -> Anchors:
    """The first and last notes of the passage are always pinned."""
    query_pitches, query_beats = _excerpt(query, passage.query)
    source_pitches, source_beats = _excerpt(source, passage.source)
    in_query, in_source = _pair_notes(
        _Notes(query_pitches.tolist(), _places(query_beats)),
        _Notes((source_pitches + passage.transposition_semitones).tolist(), _places(source_beats)),
    )
    return Anchors(source_beats[in_source].tolist(), query_beats[in_query].tolist())


def _excerpt(melody: Melody, span: Span) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    line, notes = melody.lines[span.line], slice(span.first_note, span.last_note + 1)
    return line.pitches[notes].astype(np.int64), line.onsets_beats[notes]


def _places(onsets_beats: NDArray[np.float64]) -> list[float]:
    return ((onsets_beats - onsets_beats[0]) / (np.ptp(onsets_beats) or 1)).tolist()


def _pair_notes(query: _Notes, source: _Notes) -> tuple[list[int], list[int]]:
    in_query, in_source = [0], [0]
    last, source_last = len(query.pitches) - 1, len(source.pitches) - 1
    note = spacing = max(_FEWEST_NOTES_BETWEEN, last // _MOST_ANCHORS)
    tolerance = _TOLERANCE_GAPS * float(np.median(np.diff(query.places))) if last else 0.0
    while note < last - 2:
        expected = source.places[in_source[-1]] + query.places[note] - query.places[in_query[-1]]
        nearest = bisect_left(source.places, expected - tolerance)
        partner, most = None, _FEWEST_AGREEING - 1
        for candidate in (nearest + slip for slip in _SLIPS):
            if in_source[-1] < candidate < source_last and source.pitches[candidate] == query.pitches[note]:
                agreeing = _count_agreeing(query, source, note, candidate, tolerance)
                if agreeing > most:
                    partner, most = candidate, agreeing
                if most == _NOTES_COMPARED:
                    break
        if partner is not None:
            in_query.append(note)
            in_source.append(partner)
        note += 1 if partner is None else spacing
    return [*in_query, last], [*in_source, source_last]


def _count_agreeing(query: _Notes, source: _Notes, note: int, partner: int, tolerance: float) -> int:
    """How many of the query's next notes would meet one of the same pitch, were these two pinned together."""
    shift = source.places[partner] - query.places[note]
    agreeing = 0
    for pitch, place in zip(*(column[note : note + _NOTES_COMPARED] for column in query), strict=True):
        first = bisect_left(source.places, place + shift - tolerance)
        agreeing += pitch in source.pitches[first : bisect_left(source.places, place + shift + tolerance, first)]
    return agreeing
