"""How often unrelated works reach a score, and so where alerts begin.

The curve is fitted to the best scores of unrelated real melodies. It falls by less than half for each bit, because
real music shares more than any model of it expects.
"""

import math

MOST_CHANCE_MATCHES = 0.005
"""An alert is raised if at most one upload in two hundred would match something this well by chance."""

_BITS_PER_HALVING = 2.3
_EVEN_ODDS_BITS = -20.0
_FEWEST_WORKS = 15_000
"""A small catalogue is judged as one of this size, or two tunes would alert for sharing a cadence."""


def chance_matches(score_bits: float, works: int) -> float:
    """How many of this many unrelated works are expected to reach the score."""
    return max(works, _FEWEST_WORKS) * 2.0 ** -max((score_bits - _EVEN_ODDS_BITS) / _BITS_PER_HALVING, 0.0)


def alert_bits(works: int) -> float:
    """The lowest score that is flagged."""
    return _EVEN_ODDS_BITS + _BITS_PER_HALVING * math.log2(max(works, _FEWEST_WORKS) / MOST_CHANCE_MATCHES)
