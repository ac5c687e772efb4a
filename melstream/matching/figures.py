"""Finds the figures that belong to everyone: scales, broken chords and ostinatos."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide

_SCALE_STEPS = 6
_CHORD_WINDOW, _CHORD_LEAPS = 12, 10
_LONGEST_OSTINATO_NOTES, _OSTINATO_TURNS, _FEWEST_OSTINATO_NOTES = 8, 4, 12


@kernel
def figure_notes(pitches: NDArray[np.uint8], line_starts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each note is part of a figure."""
    figure = np.zeros(len(pitches), np.bool_)
    for line in range(len(line_starts) - 1):
        start, stop = line_starts[line], line_starts[line + 1]
        steps = leaps = last_move = 0
        for note in range(start + 1, stop):
            move = wide(pitches[note]) - wide(pitches[note - 1])
            steps = (steps if move * last_move > 0 else 0) + 1 if 0 < abs(move) <= 2 else 0
            last_move = move
            if steps >= _SCALE_STEPS:
                figure[note - _SCALE_STEPS : note + 1] = True
            leaps += abs(move) > 2
            if note > start + _CHORD_WINDOW:
                leaps -= abs(wide(pitches[note - _CHORD_WINDOW]) - wide(pitches[note - _CHORD_WINDOW - 1])) > 2
            if leaps >= _CHORD_LEAPS:
                figure[max(note - _CHORD_WINDOW, start) : note + 1] = True
        for period in range(1, _LONGEST_OSTINATO_NOTES + 1):
            span, run = max(period * _OSTINATO_TURNS, _FEWEST_OSTINATO_NOTES), period
            for note in range(start + period, stop):
                run = run + 1 if pitches[note] == pitches[note - period] else period
                if run >= span:
                    figure[note - span + 1 : note + 1] = True
    return figure
