"""The small networks that ship with the package."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel
from melstream.weights import fitted, read_json

_BLOCK_ITEMS = 256  # keeps a block of every feature in the processor's first cache


class Network(NamedTuple):
    """One layer of rectified units. Each row holds a unit's weight for every feature, its bias, and its vote."""

    units: NDArray[np.float32]
    bias: float

    def log_odds(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """One value for each column of `features`, whose shape is (features, items)."""
        if len(features) != self.units.shape[1] - 2:
            raise ValueError(f"the network takes {self.units.shape[1] - 2} features, not {len(features)}")
        return evaluate(self, features)


def shipped_network(name: str) -> Network:
    return fitted(f"{name}.json", _read_network)


def _read_network(path: Path) -> Network:
    stored = read_json(path)
    return Network(np.array(stored["units"], np.float32), stored["bias"])


@kernel
def evaluate(network: Network, features: NDArray[np.float32]) -> NDArray[np.float32]:
    """`Network.log_odds` for kernels."""
    result = np.empty(features.shape[1], np.float32)
    _evaluate(network.units, network.bias, features, np.empty(_BLOCK_ITEMS, np.float32), result)
    return result


@borrowing_kernel
def _evaluate(
    units: NDArray[np.float32],
    bias: float,
    features: NDArray[np.float32],
    sums: NDArray[np.float32],
    result: NDArray[np.float32],
) -> None:
    for first in range(0, len(result), _BLOCK_ITEMS):
        block = result[first : first + _BLOCK_ITEMS]
        for item in range(len(block)):
            block[item] = bias
        for unit in range(len(units)):
            for item in range(len(block)):
                sums[item] = units[unit, -2]
            # Four features at a time, so that the sums are read and written less often.
            for feature in range(0, len(features) - 3, 4):
                weights, rows = units[unit, feature:], features[feature:]
                a, b, c, d = weights[0], weights[1], weights[2], weights[3]
                w, x, y, z = rows[0][first:], rows[1][first:], rows[2][first:], rows[3][first:]
                for item in range(len(block)):
                    sums[item] = sums[item] + a * w[item] + b * x[item] + c * y[item] + d * z[item]
            for feature in range(len(features) // 4 * 4, len(features)):
                weight, values = units[unit, feature], features[feature][first:]
                for item in range(len(block)):
                    sums[item] += weight * values[item]
            vote = units[unit, -1]
            for item in range(len(block)):
                block[item] += vote * max(sums[item], np.float32(0))
