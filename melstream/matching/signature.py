"""An arrangement's signature: which pitch classes follow which, in its own key, squeezed into one short vector.

Versions of one song have near signatures even if they share no line note for note. Signatures only nominate works.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.matching.frames import CHROMA_UNITS, Frames, Harmony
from melstream.matching.outline import OUTLINE_WIDTH
from melstream.weights import fitted

SIGNATURE_WIDTH = OUTLINE_WIDTH
SIGNATURE_UNITS = 240.0
"""A signature's length. Few of its entries reach the 127 at which they are clipped."""

_LAGS_FRAMES = np.array([1, 2, 3, 4, 6, 8])
_MAJOR_KEY = np.array([5, 0, 3, 0, 4, 3.3, 0.2, 4.6, 0, 3.6, 0.4, 2.4], np.float32)
_KEYS = np.stack([np.roll(_MAJOR_KEY, tonic) for tonic in range(12)])


def successions(harmony: Harmony, frames: Frames, keys: int) -> NDArray[np.float32]:
    """The covariances of pitch classes at each lag: one unit row for each of the work's likeliest major keys."""
    return _successions(frames.chroma, harmony.covariance, np.argsort(-(_KEYS @ harmony.mean))[:keys])


def signatures_of(rows: NDArray[np.float32]) -> NDArray[np.int8]:
    """The signature of each row of successions. The projection's last row is its offset."""
    projection = fitted("signature.npy", lambda path: np.load(path).astype(np.float32))
    projected = rows @ projection[:-1] + projection[-1]
    projected *= SIGNATURE_UNITS / np.sqrt(np.square(projected).sum(axis=1, keepdims=True) + 1e-12)
    return np.rint(projected.clip(-127, 127)).astype(np.int8)


@kernel
def _successions(
    chroma: NDArray[np.int8], covariance: NDArray[np.float32], tonics: NDArray[np.int64]
) -> NDArray[np.float32]:
    count = len(chroma)
    classes = np.ascontiguousarray(chroma.T)
    tables = np.empty((len(_LAGS_FRAMES) + 1, 12, 12), np.float32)
    spread = np.sqrt((covariance * covariance).sum()) + 1e-9
    for first in range(12):
        for second in range(12):
            tables[0, first, second] = 0.2 * covariance[first, second] / spread
            for index, lag in enumerate(_LAGS_FRAMES):
                earlier, later, total = classes[first], classes[second, min(lag, count) :], np.int32(0)
                for frame in range(len(later)):
                    total = np.int32(total + np.int32(earlier[frame]) * np.int32(later[frame]))
                tables[index + 1, first, second] = total / (CHROMA_UNITS**2 * max(count, 1))
    scale = 1 / np.sqrt((tables * tables).sum() + 1e-12)
    rows = np.empty((len(tonics), tables.size), np.float32)
    for row, tonic in enumerate(tonics):
        for index in range(len(tables)):
            for first in range(12):
                for second in range(12):
                    value = tables[index, (first + tonic) % 12, (second + tonic) % 12]
                    rows[row, 144 * index + 12 * first + second] = scale * value
    return rows
