"""Finds the figures that belong to everyone: scales, broken chords, ostinatos and stock bass lines."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel, unsigned, wide
from melstream.matching.lines import NO_CHANGE, Symbols

_EVEN_SCALE_MOVES, _SCALE_MOVES = 5, 7
_CHORD_WINDOW, _CHORD_LEAPS = 12, 10
_LONGEST_PATTERN_NOTES = 8
_FEWEST_RESTATED_NOTES, _RESTATEMENTS = 12, 3


@kernel
def figure_notes(symbols: Symbols, line_starts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each note is part of a figure."""
    figure = np.zeros(len(symbols.intervals), np.bool_)
    alike = np.zeros(len(figure), np.uint8)
    for line in range(len(line_starts) - 1):
        notes = slice(line_starts[line], line_starts[line + 1])
        _mark_scales_and_chords(symbols.intervals[notes], symbols.ratios[notes], figure[notes])
        for period in range(1, _LONGEST_PATTERN_NOTES + 1):
            _mark_patterns(symbols.intervals[notes], symbols.ratios[notes], period, alike, figure[notes])
    return figure


@borrowing_kernel
def _mark_scales_and_chords(intervals: NDArray[np.uint8], ratios: NDArray[np.uint8], figure: NDArray[np.bool_]) -> None:
    """Long runs in one direction, and stretches that hardly ever move by step."""
    moves = even_moves = leaps = last_move = 0
    for note in range(1, len(intervals)):
        move = wide(intervals[note]) - NO_CHANGE
        goes_on = move * last_move > 0
        moves = moves + 1 if goes_on else 1
        even_moves = even_moves + 1 if goes_on and ratios[note] == NO_CHANGE else 1
        last_move = move
        leaps += abs(move) > 2
        if note > _CHORD_WINDOW:
            leaps -= abs(wide(intervals[note - _CHORD_WINDOW]) - NO_CHANGE) > 2
        if leaps >= _CHORD_LEAPS:
            figure[max(note - _CHORD_WINDOW, 0) : note + 1] = True
        elif moves >= _SCALE_MOVES or even_moves >= _EVEN_SCALE_MOVES:
            figure[note - min(moves, _SCALE_MOVES) : note + 1] = True


@borrowing_kernel
def _mark_patterns(
    intervals: NDArray[np.uint8],
    ratios: NDArray[np.uint8],
    period: int,
    alike: NDArray[np.uint8],
    figure: NDArray[np.bool_],
) -> None:
    """A few notes played four times running, on any chord. One note in four may differ, to reach the next chord."""
    window = max(period * _RESTATEMENTS, _FEWEST_RESTATED_NOTES)
    count, restated, marked = len(intervals) - period - 1, 0, 0
    needed = window if period == 1 else (3 * window + 3) // 4
    # Apart from the loop below, so that it is vectorised.
    for place in range(count):
        earlier, note = unsigned(place + 1), unsigned(place + 1 + period)
        move, earlier_move = np.int8(intervals[note] - NO_CHANGE), np.int8(intervals[earlier] - NO_CHANGE)
        same_way = ((move > 0) == (earlier_move > 0)) & ((move < 0) == (earlier_move < 0))
        alike[place] = same_way & (np.uint8(move - earlier_move + 1) <= 2) & (ratios[note] == ratios[earlier])
    for place in range(count):
        restated += wide(alike[place]) - (wide(alike[unsigned(place - window)]) if place >= window else 0)
        if restated >= needed:
            for note in range(max(place + 1 - window, marked), place + period + 2):
                figure[unsigned(note)] = True
            marked = place + period + 2
