"""Puts matched passages into bars, seconds and plain words."""

from collections.abc import Sequence

import numpy as np

from melstream.matching.bipartite import Edge, Side
from melstream.matching.results import Match, Passage, Span
from melstream.melody import Melody


def describe_match(
    query: Melody, source: Melody, edges: Sequence[Edge], score: float, flagged: bool, chance: float, *, identical: bool
) -> Match:
    edges = sorted(edges, key=lambda edge: edge.query.range_beats)
    query_spans = _spans(query, [edge.query for edge in edges])
    source_spans = _spans(source, [edge.source for edge in edges])
    passages = tuple(map(_passage, edges, query_spans, source_spans))
    return Match(
        score=score,
        flagged=flagged,
        chance_matches=float(f"{chance:.2g}"),
        query_coverage=_coverage(query, query_spans),
        source_coverage=_coverage(source, source_spans),
        reason=_members(query_spans) + (_same_melody(query) if identical else _reason(passages, chance)),
        passages=passages,
    )


def _members(spans: Sequence[Span]) -> str:
    names = [name for name in dict.fromkeys(span.member for span in spans) if name]
    return f"In {', '.join(names)}: " if names else ""


def _spans(melody: Melody, sides: Sequence[Side]) -> list[Span]:
    ends = [(side.line, side.notes.item(0), side.notes.item(-1)) for side in sides]
    beats: list[float] = []
    for number, first, last in ends:
        line = melody.lines[number]
        onset = line.onsets_beats.item(last)
        beats += line.onsets_beats.item(first), onset, onset + line.durations_beats.item(last)
    times = np.array(beats)
    bars, seconds = melody.timeline.written_bar_at(times).tolist(), melody.timeline.seconds_at(times).round(3).tolist()
    return [
        Span(
            line=number,
            part=melody.lines[number].part,
            first_note=first,
            last_note=last,
            start_bar=bars[at],
            end_bar=bars[at + 1],
            start_beats=beats[at],
            end_beats=beats[at + 2],
            start_seconds=seconds[at],
            end_seconds=seconds[at + 2],
            member=melody.timeline.member_at(beats[at]),
        )
        for at, (number, first, last) in zip(range(0, len(beats), 3), ends, strict=True)
    ]


def _passage(edge: Edge, query: Span, source: Span) -> Passage:
    notes = query.last_note - query.first_note + 1
    # Notes that were added or dropped count against the likeness.
    longer = max(notes, source.last_note - source.first_note + 1)
    query_seconds, source_seconds = query.end_seconds - query.start_seconds, source.end_seconds - source.start_seconds
    return Passage(
        query=query,
        source=source,
        notes=notes,
        transposition_semitones=edge.semitones,
        tempo_ratio=round(source_seconds / query_seconds, 3) if min(query_seconds, source_seconds) > 0 else 1.0,
        pitch_similarity=round(int(np.count_nonzero(edge.same_pitch)) / longer, 3),
        rhythm_similarity=round(int(np.count_nonzero(edge.same_rhythm)) / longer, 3),
        evidence_bits=round(edge.weight_bits, 1),
    )


def _coverage(melody: Melody, spans: Sequence[Span]) -> float:
    """The share of notes that passages cover, in the line where they cover most notes."""
    covered: dict[int, set[int]] = {}
    for span in spans:
        covered.setdefault(span.line, set()).update(range(span.first_note, span.last_note + 1))
    if not covered:
        return 0.0
    line = max(covered, key=lambda number: len(covered[number]))
    return round(len(covered[line]) / len(melody.lines[line]), 3)


def _same_melody(query: Melody) -> str:
    return (
        f"The whole melody is the same, note for note: {len(query.lines[0])} notes, 100% alike in pitch and in rhythm."
    )


def _reason(passages: Sequence[Passage], chance: float) -> str:
    if not passages:
        return "The two melodies share no passage."
    notes = sum(passage.notes for passage in passages)
    pitch = sum(passage.notes * passage.pitch_similarity for passage in passages) / notes
    rhythm = sum(passage.notes * passage.rhythm_similarity for passage in passages) / notes
    where = "one passage" if len(passages) == 1 else f"{len(passages)} passages"
    return f"{notes} notes in {where} are {pitch:.0%} alike in pitch and {rhythm:.0%} in rhythm. {_rarity(chance)}"


def _rarity(chance: float) -> str:
    if chance > 0.5:
        return "Unrelated melodies are often this alike."
    uploads = "less than once in a million" if chance < 1e-6 else f"about once in {float(f'{1 / chance:.1g}'):,.0f}"
    return f"A match this rare happens by chance {uploads} uploads."
