"""What a line's own habits make likely. They only ever raise a note's chance, and so only ever lower its evidence."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, unsigned
from melstream.vectors import FLOAT_LANES, load, total, zeros_for

_INERTIA = np.array([20.0, 8.0, 4.0, 2.0], np.float32)
"""For contexts of 1 to 4 symbols: after how many sightings a line's own habit weighs as much as the general rule."""
_MOST_SIGHTINGS = 30_000
_FITTING_STEPS = 8
_STOCK_TRUST = 1.5
_LEAST_CHANCE = 1e-30


@kernel
def raise_by_sequence(symbols: NDArray[np.uint8], chances: NDArray[np.float32]) -> None:
    """A symbol that has followed the same few symbols before is likely to again."""
    slots = 1024
    while slots < min(64 * len(symbols), 1 << 22):
        slots *= 2
    sightings = np.zeros(slots, np.uint16)
    for note in range(2, len(symbols)):
        context, chance = 1, chances[note]
        for back in range(1, min(len(_INERTIA), note - 1) + 1):
            context = context * 32 + symbols[note - back]
            slot = context * 0x2545F4914F6CDD1D >> 32
            seen, followed = unsigned(slot & (slots - 1)), unsigned((slot + 1 + symbols[note]) & (slots - 1))
            inertia = _INERTIA[back - 1]
            followings = np.float32(min(sightings[followed], sightings[seen]))
            chance = (followings + inertia * chance) / (np.float32(sightings[seen]) + inertia)
            if sightings[seen] < _MOST_SIGHTINGS:
                sightings[seen] += 1
                sightings[followed] += 1
        chances[note] = max(chances[note], chance)


@kernel
def raise_by_stock(values: NDArray[np.uint8], slack: int, chances: NDArray[np.float32]) -> None:
    """A value that fills much of the line, give or take the slack, is likely anywhere in it.

    The stock is trusted as far as it predicts the line better than the chances do, found by expectation-maximisation.
    Without this, two unrelated works in a style that the statistics have never met would be flagged for their style.
    `chances` has room for a vector after its last note.
    """
    counts, stock = np.zeros(256 + 2 * slack, np.int32), np.zeros(len(values) + FLOAT_LANES, np.float32)
    for value in values:
        for near in range(2 * slack + 1):
            counts[value + near] += 1
    for note in range(len(values)):
        stock[note] = (counts[unsigned(values[note] + slack)] - 0.9) * (1 / (len(values) + 2))
    trust = 0.5
    for _ in range(_FITTING_STEPS):
        shares = zeros_for(stock)
        for first in range(0, len(values), FLOAT_LANES):
            trusted = load(stock, first) * trust
            shares += trusted / (trusted + load(chances, first) * (1 - trust) + _LEAST_CHANCE)
        trust = min(total(shares) / len(values), 1.0)
    for note in range(len(values)):
        chances[note] = max(chances[note], min(_STOCK_TRUST * trust, 1.1) * stock[note])
