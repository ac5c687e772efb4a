"""Passages name notes by line and index. When a melody is extracted anew, this finds them again by their beats."""

import numpy as np
from msgspec.structs import replace

from melstream.matching.describing import ALL_PARTS
from melstream.matching.results import Match, Span
from streams.rules.facts import Likeness
from streams.rules.notes import NoteKeys, NoteRow, is_among, starts_within


def reanchored(likeness: Likeness, query: NoteRow, source: NoteRow | None) -> Match:
    """The same match, with its passages on the lines of these melodies that hold most of the matched notes."""
    notes = partners = np.zeros(0, np.uint32)
    if evidence := likeness.evidence:
        notes = np.sort(evidence.notes)
        partners = partners if likeness.partners is None else np.sort(likeness.partners[evidence.pairs])
    passages = (
        replace(
            each,
            query=_anchored(each.query, query, notes),
            source=_anchored(each.source, source, partners) if source else each.source,
        )
        for each in likeness.match.passages
    )
    return replace(likeness.match, passages=tuple(passages))


def _anchored(span: Span, row: NoteRow, matched: NoteKeys) -> Span:
    lines = row.melody.lines
    if span.line < len(lines) and span.last_note < len(same := lines[span.line]):
        onsets_beats = same.onsets_beats[[span.first_note, span.last_note]]
        ends_beats = onsets_beats[1] + same.durations_beats[span.last_note]
        if np.allclose([onsets_beats[0], ends_beats], [span.start_beats, span.end_beats]) and same.part == span.part:
            return span
    inside = starts_within(row.keys, [(span.start_beats, span.end_beats)])
    # A matched note speaks for a line, and any other note against it. With none known, the most tuneful line wins.
    votes = np.add.reduceat(inside * (3 * is_among(row.keys, matched) - bool(len(matched))), row.line_starts[:-1])
    sounding = np.logical_or.reduceat(inside, row.line_starts[:-1])
    line = int(np.argmax(np.where(sounding, votes, -np.inf)))
    places = np.flatnonzero(inside[row.line_starts[line] : row.line_starts[line + 1]]).tolist() or [0]
    part = span.part if span.part == ALL_PARTS else lines[line].part
    return replace(span, line=line, part=part, first_note=places[0], last_note=places[-1])
