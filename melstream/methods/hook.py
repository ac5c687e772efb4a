"""Finds a work's hook, its most repeated section, with Museformer's bar similarity.

Two notes match when pitch, length and onset within the bar all agree on a grid of sixteenth notes. The similarity
of two bars is the number of notes they share over the number in either. It compares bars of one work only:
a transposition or a shifted bar line defeats it.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from melstream.melody import Melody

RangeBeats = tuple[float, float]

STEPS_PER_BEAT = 4
MAX_BARS = 1_024
"""Later bars are not looked at. In 4/4 at 120 beats a minute this is 34 minutes."""

_MOST_NOTES = 32_768
_SECTION_BARS = (4, 2)
_FEWEST_SECTION_NOTES = 6
_REPEAT_SIMILARITY = 0.5


def bar_similarities(bars: ArrayLike, pitches: ArrayLike, onsets: ArrayLike, lengths: ArrayLike) -> NDArray[np.float64]:
    """The similarity of every two bars; NaN where both are empty.

    Each argument has one whole number per note: its bar from 0, pitch, onset within the bar and length.
    """
    from scipy.sparse import csr_array

    bars = np.asarray(bars, np.int64)
    if not len(bars):
        return np.zeros((0, 0))
    _, kinds = np.unique(np.column_stack((pitches, onsets, lengths)), axis=0, return_inverse=True)
    holds = csr_array((np.ones(len(bars), bool), (bars, kinds.ravel()))).astype(np.float64)
    shared = (holds @ holds.T).toarray()
    sizes = shared.diagonal()
    with np.errstate(invalid="ignore"):
        return shared / (sizes[:, None] + sizes - shared)


def notes_on_grid(melody: Melody) -> NDArray[np.int64]:
    """The lead line as four rows: bar from 0, pitch, onset within the bar and length, the last two in sixteenths."""
    line, bar_lines = melody.lines[0], _bar_lines_beats(melody)
    # A note played a little before the bar line belongs to the bar that follows.
    bars = bar_lines[1:].searchsorted(line.onsets_beats[:_MOST_NOTES] + 0.5 / STEPS_PER_BEAT, side="right")
    count = int(bars.searchsorted(len(bar_lines) - 1))
    within = line.onsets_beats[:count] - bar_lines[bars[:count]]
    steps = np.rint(STEPS_PER_BEAT * np.array([within, line.durations_beats[:count]]))
    return np.array([bars[:count], line.pitches[:count], steps[0].clip(0), steps[1].clip(1)], np.int64)


def find_hook(melody: Melody) -> list[RangeBeats]:
    """Each occurrence of the lead line's most repeated section, in order; empty if nothing is repeated."""
    grid = notes_on_grid(melody)
    # Empty bars count as unlike, or a lone bar among rests would pass for a section.
    similarity = np.nan_to_num(bar_similarities(*grid))
    for length in _SECTION_BARS:
        if starts := _most_repeated(similarity, np.bincount(grid[0]), length):
            starts, length = _widen(similarity, starts, length)
            bar_lines = _bar_lines_beats(melody).tolist()
            return [(bar_lines[start], bar_lines[start + length]) for start in starts]
    return []


def beats_in_hook(hook: Iterable[Sequence[float]], start_beats: float, end_beats: float) -> float:
    """How much of the range lies in any occurrence of the hook."""
    return sum(max(0.0, min(last, end_beats) - max(first, start_beats)) for first, last in hook)


def lies_in_hook(hook: Sequence[Sequence[float]], start_beats: float, end_beats: float) -> bool:
    """Whether the range and the hook largely coincide: they share half of the range, or of one occurrence."""
    for first, last in hook:
        holds_half = beats_in_hook([(first, last)], start_beats, end_beats) >= (last - first) / 2
        if holds_half or first <= start_beats <= end_beats < last:
            return True
    shared = beats_in_hook(hook, start_beats, end_beats)
    return shared > 0 and shared >= (end_beats - start_beats) / 2


def _bar_lines_beats(melody: Melody) -> NDArray[np.float64]:
    """Up to the end of the last note's bar. Files with no real metre often claim 1/4: such bars are taken in fours."""
    timeline, last_beats = melody.timeline, melody.lines[0].onsets_beats.max(initial=0.0)
    longest_bar_beats = timeline.metres[:, 1].max()
    group = 4 if longest_bar_beats <= 1 else 1
    return timeline.bar_starts_beats(last_beats + group * longest_bar_beats + 1)[::group][: MAX_BARS + 1]


def _most_repeated(similarity: NDArray[np.float64], notes_per_bar: NDArray[np.intp], length: int) -> list[int]:
    """The first bars of the occurrences of the best section of `length` bars. Ties go to the closest repeats."""
    places = len(similarity) - length + 1
    if places <= length:
        return []
    alike = np.mean([similarity[bar : bar + places, bar : bar + places] for bar in range(length)], axis=0)
    notes = np.convolve(notes_per_bar, np.ones(length), "valid")
    best: list[int] = []
    best_rank = (1, np.inf)
    for section in np.flatnonzero(notes >= _FEWEST_SECTION_NOTES):
        starts: list[int] = []
        for start in np.flatnonzero(alike[section] > _REPEAT_SIMILARITY).tolist():
            if not starts or start >= starts[-1] + length:
                starts.append(start)
        if (rank := (len(starts), alike[section, starts].sum())) > best_rank:
            best, best_rank = starts, rank
    return best


def _widen(similarity: NDArray[np.float64], starts: list[int], length: int) -> tuple[list[int], int]:
    """Grow the section at both ends for as long as its occurrences go on agreeing and do not overlap."""
    firsts, room = np.array(starts), int(np.diff(starts).min())
    pairs = np.triu_indices(len(starts), 1)

    def agree(bars: NDArray[np.int64]) -> bool:
        inside = bars[0] >= 0 and bars[-1] < len(similarity)
        return inside and similarity[bars[pairs[0]], bars[pairs[1]]].mean() > _REPEAT_SIMILARITY

    while length < room and agree(firsts + length):
        length += 1
    while length < room and agree(firsts - 1):
        firsts, length = firsts - 1, length + 1
    return firsts.tolist(), length
