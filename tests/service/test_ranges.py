"""The arithmetic of stretches, against sets of beats."""

from hypothesis import given
from hypothesis import strategies as st

from streams.rules.ranges import subtract

RANGES = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 12)).map(lambda it: (it[0], it[0] + it[1])), max_size=6)


def beats(ranges):
    return [beat for start, end in ranges for beat in range(start, end)]


@given(RANGES, RANGES)
def test_subtraction_leaves_each_other_beat_once_and_in_order(ranges, holes):
    assert beats(subtract(ranges, holes)) == sorted(set(beats(ranges)) - set(beats(holes)))
