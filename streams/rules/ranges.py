"""Stretches of a work, in beats, from the onset of a first note to the onset of a last."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from melstream.melody import Line, Melody
from melstream.search import Hit
from streams.records import Range

REPEAT_NOTES = 8
"""This many notes with the same intervals are the same passage again."""
SLACK_BEATS = 1e-3


def shared_ranges(hit: Hit, query: Melody, source: Melody, source_ranges: Sequence[Range]) -> list[Range]:
    """Every place where the query has the music of these stretches of the source.

    A hit pairs each passage once, so it is followed to its repeats in both works.
    """
    found: list[Range] = []
    for source_line, query_line in {(edge.source.line, edge.query.line) for edge in hit.edges if source_ranges}:
        marked = with_repeats(source, source_line, source_ranges)
        paired = [
            stretch
            for edge in hit.edges
            if (edge.source.line, edge.query.line) == (source_line, query_line)
            for stretch in _runs(edge.query.onsets_beats, _inside(edge.source.onsets_beats, marked))
        ]
        found += with_repeats(query, query_line, paired)
    return merged(found)


def with_repeats(melody: Melody, line: int, ranges: Sequence[Range]) -> list[Range]:
    """The ranges, and wherever any line plays again, in any key, what this line plays in them."""
    ranges, model = merged(ranges), melody.lines[line]
    inside = _inside(model.onsets_beats, ranges)
    if len(model) < REPEAT_NOTES or not inside.any():
        return ranges
    known = _patterns(model)[sliding_window_view(inside, REPEAT_NOTES).all(axis=1)]
    for each in melody.lines:
        if len(each) >= REPEAT_NOTES:
            repeats = np.convolve(np.isin(_patterns(each), known), np.ones(REPEAT_NOTES, bool))
            ranges += _runs(each.onsets_beats, repeats)
    return merged(ranges)


def merged(ranges: Iterable[Range]) -> list[Range]:
    """Sorted, and without overlaps."""
    result: list[Range] = []
    for start, end in sorted(ranges):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def subtract(ranges: Iterable[Range], holes: Iterable[Range]) -> list[Range]:
    left, waiting = [], merged(holes)[::-1]
    for start, end in merged(ranges):
        while waiting and waiting[-1][0] < end:
            hole_start, hole_end = waiting[-1]
            if start < hole_start:
                left.append((start, hole_start))
            start = max(start, hole_end)
            if hole_end > end:
                break
            waiting.pop()
        if start < end:
            left.append((start, end))
    return left


def share_covered(ranges: Sequence[Range], cover: Sequence[Range]) -> float:
    """From 0 to 1: how much of the ranges lies inside the cover."""
    length, outside = (sum(end - start for start, end in each) for each in (merged(ranges), subtract(ranges, cover)))
    return 1 - outside / length if length else 0.0


def _patterns(line: Line) -> NDArray[np.uint64]:
    """For each window of notes, its intervals as one number."""
    intervals = np.diff(line.pitches).astype(np.uint64)
    return sliding_window_view(intervals, REPEAT_NOTES - 1) @ (256 ** np.arange(REPEAT_NOTES - 1, dtype=np.uint64))


def _inside(onsets_beats: NDArray[np.floating], ranges: Sequence[Range]) -> NDArray[np.bool_]:
    """The ranges must be merged."""
    starts, ends = np.array([(-np.inf, -np.inf), *ranges]).T
    # A hit's onsets are in single precision.
    slack = SLACK_BEATS + 1e-6 * onsets_beats
    return onsets_beats - slack <= ends[starts.searchsorted(onsets_beats + slack, "right") - 1]


def _runs(onsets_beats: NDArray[np.floating], chosen: NDArray[np.bool_]) -> list[Range]:
    firsts, stops = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).T
    return list(zip(onsets_beats[firsts].tolist(), onsets_beats[stops - 1].tolist(), strict=True))
