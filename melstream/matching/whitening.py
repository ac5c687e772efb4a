"""Rescales a work's pitch-class profiles so that they vary about equally in every direction.

A matrix has twelve rows of `FLOAT_LANES` entries, of which those after the twelfth are 0.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.vectors import FLOAT_LANES, load, store, total, zeros_for

_RIDGE = 0.2
_WHITENED_LENGTH = 0.6
_NEWTON_STEPS = 11  # enough for the 61 to 1 that the ridge leaves between the greatest variance and the least
_IDENTITY = np.eye(12, FLOAT_LANES, dtype=np.float32)


@kernel
def whitening_of(profiles: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The covariance of centred profiles, and its inverse square root, with a ridge and at a standard scale."""
    covariance, variance = np.empty((12, FLOAT_LANES), np.float32), 0.0
    for row in range(12):
        summed = zeros_for(profiles)
        for frame in range(len(profiles)):
            summed += load(profiles, frame * FLOAT_LANES) * profiles[frame, row]
        store(covariance, row * FLOAT_LANES, summed * (1 / max(len(profiles), 1)))
        variance += covariance[row, row]
    # The Newton-Schulz iteration, which needs only products. `root` tends to the square root, and `inverse` undoes it.
    ridge = _RIDGE * variance / 12 + 1e-6
    bound = variance + ridge
    root, inverse = _with_identity(covariance, 1 / bound, ridge / bound), _with_identity(covariance, 0.0, 1.0)
    for _ in range(_NEWTON_STEPS):
        step = _with_identity(product(inverse, root), -0.5, 1.5)
        root, inverse = product(root, step), product(step, inverse)
    half_whitened, whitened_variance = product(inverse, covariance), 0.0
    for row in range(0, 12 * FLOAT_LANES, FLOAT_LANES):
        whitened_variance += total(load(half_whitened, row) * load(inverse, row))
    return covariance, _with_identity(inverse, _WHITENED_LENGTH / np.sqrt(abs(whitened_variance) + 1e-3 * bound), 0.0)


@kernel
def product(rows: NDArray[np.float32], matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    result = np.empty(rows.shape, np.float32)
    for row in range(len(rows)):
        summed = zeros_for(rows)
        for column in range(12):
            summed += load(matrix, column * FLOAT_LANES) * rows[row, column]
        store(result, row * FLOAT_LANES, summed)
    return result


@kernel
def _with_identity(matrix: NDArray[np.float32], factor: float, diagonal: float) -> NDArray[np.float32]:
    """The matrix times `factor`, plus the identity times `diagonal`."""
    result = np.empty((12, FLOAT_LANES), np.float32)
    for row in range(0, 12 * FLOAT_LANES, FLOAT_LANES):
        store(result, row, load(matrix, row) * factor + load(_IDENTITY, row) * diagonal)
    return result
