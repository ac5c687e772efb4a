"""How often unrelated works reach a score, and so where alerts begin.

The curve is fitted to the best scores of unrelated real melodies. It falls by less than half for each bit, because
real music shares more than any model of it expects.
"""

import math

import numpy as np
from numpy.typing import NDArray

from melstream.matching.weights import evidence_weights

MOST_CHANCE_MATCHES = 0.005
"""An alert is raised if at most one upload in two hundred would match something this well by chance."""

_FEWEST_WORKS = 17_000
"""A smaller catalogue is judged as one of this size. The bar never drops below where it was measured."""
_FEWEST_FRAMES = 1_200_000
"""The same for arrangements, by the length of their harmony. It is that of about 4,000 songs."""
_NEAR_MISS_BITS = 18.0
_MOST_CROWDING = 8.0


def rivals(works: int, scores_bits: NDArray[np.float64], frames: int = 0) -> float:
    """How many works could have matched by chance, given each aligned work's score.

    For a query that has harmony, `frames` is how much of it the catalogue holds.
    More near misses than the curve predicts mean that the catalogue is crowded with the query's style.
    """
    curve = evidence_weights()
    growth = max(frames / _FEWEST_FRAMES, 1.0) ** (curve.arranged_bits_per_halving / curve.bits_per_halving)
    counted: float = max(works, _FEWEST_WORKS * growth)
    bar_bits = alert_bits(counted)
    near_misses = np.count_nonzero((scores_bits < bar_bits) & (scores_bits > bar_bits - _NEAR_MISS_BITS))
    crowding = (near_misses + 1) / (chance_matches(bar_bits - _NEAR_MISS_BITS, counted) + 1)
    return counted * min(max(float(crowding), 1.0), _MOST_CROWDING)


def chance_matches(score_bits: float, rival_works: float) -> float:
    """How many of this many unrelated works are expected to reach the score."""
    curve = evidence_weights()
    return rival_works * 2.0 ** -max((score_bits - curve.certain_bits) / curve.bits_per_halving, 0.0)


def alert_bits(rival_works: float) -> float:
    """The lowest score that is flagged."""
    curve = evidence_weights()
    return curve.certain_bits + curve.bits_per_halving * math.log2(rival_works / MOST_CHANCE_MATCHES)
