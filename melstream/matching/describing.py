"""Puts matched passages into bars, seconds and plain words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from melstream.matching.bipartite import Edge, Side
from melstream.matching.results import Kind, Match, Passage, Span
from melstream.matching.tempo import length_ratio
from melstream.melody import Melody
from melstream.melody.model import covered_share

ALL_PARTS = "all parts"

_KIND_SENTENCES = {
    "same_sequence": "This is the same sequence saved again.",
    "version": "This is another version of the song.",
    "passage": "This is a borrowed passage.",
}
_MOST_PARTS_CITED = 3


def describe_match(
    query: Melody,
    source: Melody,
    edges: Sequence[Edge],
    score: float,
    flagged: bool,
    chance: float,
    kind: Kind,
    *,
    identical: bool,
) -> Match:
    edges = sorted(edges, key=lambda edge: edge.query.range_beats)
    passages = tuple(_passage(edge, query, source) for edge in edges)
    likeness = _members(passages) + (_same_melody(query) if identical else _likeness(passages, chance))
    return Match(
        score=score,
        flagged=flagged,
        chance_matches=float(f"{chance:.2g}"),
        query_coverage=_coverage(query, [edge.query for edge in edges]),
        source_coverage=_coverage(source, [edge.source for edge in edges]),
        reason=f"{likeness} {_KIND_SENTENCES[kind]} {_carriers(passages)}" if flagged and passages else likeness,
        passages=passages,
        kind=kind,
    )


def _members(passages: Sequence[Passage]) -> str:
    names = [name for name in dict.fromkeys(passage.query.member for passage in passages) if name]
    return f"In {', '.join(names)}: " if names else ""


def _span(melody: Melody, side: Side, harmony: bool) -> tuple[Span, NDArray[np.float32]]:
    """Where the side lies, and when each of its notes starts, in seconds."""
    line, timeline, first, last = melody.lines[side.line], melody.timeline, side.notes.item(0), side.notes.item(-1)
    if harmony:
        start, onset = side.range_beats
        end = onset + (onset - start) / max(len(side.notes) - 1, 1)
    else:
        start, onset = line.onsets_beats.item(first), line.onsets_beats.item(last)
        end = onset + line.durations_beats.item(last)
    beats = np.concatenate(([start, onset, end], side.onsets_beats))
    bars, seconds = timeline.written_bar_at(beats[:2]).tolist(), timeline.seconds_at(beats)
    span = Span(
        line=side.line,
        part=ALL_PARTS if harmony else line.part,
        first_note=first,
        last_note=last,
        start_bar=bars[0],
        end_bar=bars[1],
        start_beats=start,
        end_beats=end,
        start_seconds=round(seconds.item(0), 3),
        end_seconds=round(seconds.item(2), 3),
        member=timeline.member_at(start),
    )
    return span, seconds[3:].astype(np.float32)


def _passage(edge: Edge, query_melody: Melody, source_melody: Melody) -> Passage:
    query, query_seconds = _span(query_melody, edge.query, edge.harmony)
    source, source_seconds = _span(source_melody, edge.source, edge.harmony)
    notes = len(edge.note_bits) if edge.harmony else query.last_note - query.first_note + 1
    # Notes that were added or dropped count against the likeness.
    longer = notes if edge.harmony else max(notes, source.last_note - source.first_note + 1)
    return Passage(
        query=query,
        source=source,
        notes=notes,
        transposition_semitones=edge.semitones,
        tempo_ratio=round(length_ratio(source_seconds, query_seconds), 3),
        pitch_similarity=round(int(np.count_nonzero(edge.same_pitch)) / longer, 3),
        rhythm_similarity=round(int(np.count_nonzero(edge.same_rhythm)) / longer, 3),
        evidence_bits=round(edge.weight_bits, 1),
        basis="harmony" if edge.harmony else "line",
    )


def _coverage(melody: Melody, sides: Sequence[Side]) -> float:
    """The share of the whole work's notes that start during a passage."""
    onsets_beats = melody.ensemble.onsets_beats
    if not len(onsets_beats):
        onsets_beats = np.concatenate([line.onsets_beats for line in melody.lines], dtype=np.float32)
    return round(covered_share(onsets_beats, [side.range_beats for side in sides]), 3)


def _same_melody(query: Melody) -> str:
    return (
        f"The whole melody is the same, note for note: {len(query.lines[0])} notes, 100% alike in pitch and in rhythm."
    )


def _likeness(passages: Sequence[Passage], chance: float) -> str:
    if not passages:
        return "The two melodies share no passage."
    sentences, of_lines = [], [passage for passage in passages if passage.basis == "line"]
    if notes := sum(passage.notes for passage in of_lines):
        pitch = sum(passage.notes * passage.pitch_similarity for passage in of_lines) / notes
        rhythm = sum(passage.notes * passage.rhythm_similarity for passage in of_lines) / notes
        where = "one passage" if len(of_lines) == 1 else f"{len(of_lines)} passages"
        sentences.append(f"{notes} notes in {where} are {pitch:.0%} alike in pitch and {rhythm:.0%} in rhythm.")
    sentences += (
        f"The harmony of bars {each.query.start_bar} to {each.query.end_bar} is {each.pitch_similarity:.0%} alike."
        for each in passages
        if each.basis == "harmony"
    )
    return " ".join([*sentences, _rarity(chance)])


def _carriers(passages: Sequence[Passage]) -> str:
    """Which of the query's parts carry the evidence, strongest first."""
    bits: dict[str, float] = {}
    for passage in passages:
        name = "the harmony of all parts" if passage.basis == "harmony" else passage.query.part
        bits[name] = bits.get(name, 0) + passage.evidence_bits
    names = sorted(bits, key=lambda name: -bits[name])
    others = [f"and {len(names) - _MOST_PARTS_CITED} more"] if len(names) > _MOST_PARTS_CITED else []
    return f"The evidence lies in: {'; '.join(names[:_MOST_PARTS_CITED] + others)}."


def _rarity(chance: float) -> str:
    if chance > 0.5:
        return "Unrelated melodies are often this alike."
    uploads = "less than once in a million" if chance < 1e-6 else f"about once in {float(f'{1 / chance:.1g}'):,.0f}"
    return f"A match this rare happens by chance {uploads} uploads."
