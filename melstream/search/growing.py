"""Arrays that are appended to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array itself if it has `length` entries, or else a longer copy. Spare room costs no memory until written."""
    if length <= len(array):
        return array
    longer = np.zeros((length + length // 2, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
