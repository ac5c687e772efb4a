import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from melstream.matching.echoes import NO_VALUE, PATTERN_NOTES, echo, patterns_of

LINES = st.lists(st.lists(st.sampled_from([60, 62]), max_size=40), min_size=1, max_size=3)


def runs(lines):
    """Each run's first note, counted across the lines, and its intervals."""
    for number, line in enumerate(lines):
        for first in range(len(line) - PATTERN_NOTES + 1):
            yield sum(map(len, lines[:number])) + first, tuple(np.diff(line[first : first + PATTERN_NOTES]))


def patterns(lines):
    pitches = np.array([pitch for line in lines for pitch in line], np.uint8)
    return patterns_of(pitches, np.cumsum([0, *map(len, lines)]))


@given(LINES, LINES, st.integers(0, 120))
def test_values_go_to_every_run_that_the_model_plays_whole_in_any_key(lines, others, gap):
    model = [[pitch + 5 for pitch in line] for line in (lines[0], *others)]
    values = np.arange(sum(map(len, model)))
    values[gap : gap + 1] = NO_VALUE
    whole = {run: at for at, run in reversed(list(runs(model))) if NO_VALUE not in values[at : at + PATTERN_NOTES]}
    expected = np.full(sum(map(len, lines)), NO_VALUE)
    for at, run in runs(lines):
        if run in whole:
            expected[at : at + PATTERN_NOTES] = values[whole[run] : whole[run] + PATTERN_NOTES]

    assert echo(patterns(lines), patterns(model), values).tolist() == expected.tolist()
