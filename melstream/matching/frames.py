"""An arrangement's harmony as a row of frames, each about a second long.

A frame is a pitch-class profile (chroma). The work's own mean is taken away and the rest is whitened, so the chords
that the work plays all the time weigh no more than the passing notes and rare chords that make it what it is.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel
from melstream.matching.roll import MOST_FRAMES, SLOTS_PER_FRAME, Roll

CHROMA_UNITS = 127
STRIDE = MOST_FRAMES + 16
"""The distance between the rows of frames that are laid out one pitch class after another."""

_RIDGE = 0.2
_WHITENED_LENGTH, _SOFTENING = 0.6, 0.02
_CONTEXT_KEPT = np.float32(0.65)


class Frames(NamedTuple):
    origin_beats: float
    frame_beats: float
    chroma: NDArray[np.int8]
    """With shape (frames, 12), whitened. A row's length is about `CHROMA_UNITS`, or 0 in silence."""
    onsets: NDArray[np.uint16]
    """With shape (frames, SLOTS_PER_FRAME): a bit for each pitch class that is struck in the slot."""


class Harmony(NamedTuple):
    """An arrangement's frames at its own pace, and what is needed to cut others at another."""

    roll: Roll
    frames: Frames
    plain: NDArray[np.float32]
    """The frames with only the mean taken away."""
    mean: NDArray[np.float32]
    covariance: NDArray[np.float32]
    whitening: NDArray[np.float32]

    @property
    def frame_seconds(self) -> float:
        return self.roll.slot_seconds * SLOTS_PER_FRAME

    def reframed(self, stretch: float) -> Frames:
        """Frames that are `stretch` times as long."""
        origin_beats, frame_beats, profiles, onsets = _cut(self.roll, stretch * SLOTS_PER_FRAME)
        return Frames(origin_beats, frame_beats, _whiten(_centre(profiles, self.mean), self.whitening), onsets)


def harmony_of(roll: Roll) -> Harmony:
    origin_beats, frame_beats, profiles, onsets = _cut(roll, float(SLOTS_PER_FRAME))
    mean = profiles.sum(axis=0) / np.float32(np.count_nonzero(profiles.any(axis=1)) or 1)
    plain = _centre(profiles, mean)
    covariance = plain.T @ plain / np.float32(len(plain))
    variances, axes = np.linalg.eigh(covariance)
    scales = (np.abs(variances) + (_RIDGE * variances.mean() + 1e-6)) ** -0.5
    scales *= _WHITENED_LENGTH / np.sqrt(abs(variances @ scales**2) + 1e-3)
    whitening = (axes * scales) @ axes.T
    frames = Frames(origin_beats, frame_beats, _whiten(plain, whitening), onsets)
    return Harmony(roll, frames, plain, mean, covariance, whitening)


@kernel
def _cut(roll: Roll, frame_slots: float) -> tuple[float, float, NDArray[np.float32], NDArray[np.uint16]]:
    """Unit profiles and onsets, for frames placed so that they hold one chord each as far as can be."""
    sums, slots = roll.sums, len(roll.onsets)
    count = max(min(int(slots / frame_slots) - 1, MOST_FRAMES), 0)
    phase, purest = 0.0, 0.0
    for eighth in range(8):
        purity, start = 0.0, np.floor(eighth * frame_slots / 8)
        for frame in range(count):
            first, stop = int(start + frame * frame_slots), int(start + (frame + 1) * frame_slots)
            squares = np.float32(0)
            for pitch_class in range(12):
                squares += (sums[stop, pitch_class] - sums[first, pitch_class]) ** 2
            purity += np.sqrt(squares)
        if purity > purest:
            phase, purest = start, purity
    profiles, onsets = np.empty((count, 12), np.float32), np.zeros((count, SLOTS_PER_FRAME), np.uint16)
    for frame in range(count):
        first, stop = int(phase + frame * frame_slots), int(phase + (frame + 1) * frame_slots)
        squares = np.float32(1e-2)
        for pitch_class in range(12):
            profiles[frame, pitch_class] = sums[stop, pitch_class] - sums[first, pitch_class]
            squares += profiles[frame, pitch_class] ** 2
        for pitch_class in range(12):
            profiles[frame, pitch_class] *= 1 / np.sqrt(squares)
    flat = onsets.reshape(-1)
    for slot in range(int(phase), slots):
        place = int((slot - phase) * (SLOTS_PER_FRAME / frame_slots) + 0.49)
        if place < len(flat):
            flat[place] |= roll.onsets[slot]
    return roll.origin_beats + phase * roll.slot_beats, frame_slots * roll.slot_beats, profiles, onsets


@kernel
def _centre(profiles: NDArray[np.float32], mean: NDArray[np.float32]) -> NDArray[np.float32]:
    """Without the work's mean or the frame's own. Silence stays zero."""
    plain, mean_level = np.zeros_like(profiles), mean.sum() / 12
    for frame in range(len(profiles)):
        level = np.float32(0)
        for pitch_class in range(12):
            level += profiles[frame, pitch_class]
        if level > 0:
            for pitch_class in range(12):
                plain[frame, pitch_class] = profiles[frame, pitch_class] - level / 12 - mean[pitch_class] + mean_level
    return plain


@kernel
def _whiten(plain: NDArray[np.float32], whitening: NDArray[np.float32]) -> NDArray[np.int8]:
    chroma, row = np.empty(plain.shape, np.int8), np.empty(12, np.float32)
    for frame in range(len(plain)):
        squares = np.float32(_SOFTENING)
        for pitch_class in range(12):
            value = np.float32(0)
            for other in range(12):
                value += plain[frame, other] * whitening[pitch_class, other]
            row[pitch_class] = value
            squares += value * value
        scale = CHROMA_UNITS / np.sqrt(squares)
        for pitch_class in range(12):
            chroma[frame, pitch_class] = np.rint(row[pitch_class] * scale)
    return chroma


@borrowing_kernel
def lay_out(chroma: NDArray[np.int8], semitones: int, rows: NDArray[np.float32]) -> None:
    """Write the frames, transposed up and of length 1, into 12 rows that are `STRIDE` apart."""
    for pitch_class in range(12):
        row = rows[(pitch_class + semitones) % 12 * STRIDE :]
        for frame in range(len(chroma)):
            row[frame] = chroma[frame, pitch_class] * np.float32(1 / CHROMA_UNITS)


@borrowing_kernel
def likenesses(rows: NDArray[np.float32], frame: int, others: NDArray[np.float32], result: NDArray[np.float32]) -> None:
    """The dot product of one laid-out frame with each of the first `len(result)` laid-out others."""
    at = rows[frame:]
    a, b, c, d, e, f = at[0], at[STRIDE], at[2 * STRIDE], at[3 * STRIDE], at[4 * STRIDE], at[5 * STRIDE]
    g, h, i, j, k, m = at[6 * STRIDE], at[7 * STRIDE], at[8 * STRIDE], at[9 * STRIDE], at[10 * STRIDE], at[11 * STRIDE]
    # Written out so that the loop over the others is the one that is vectorised.
    for n in range(len(result)):
        low = a * others[n] + b * others[n + STRIDE] + (c * others[n + 2 * STRIDE] + d * others[n + 3 * STRIDE])
        middle = e * others[n + 4 * STRIDE] + f * others[n + 5 * STRIDE] + g * others[n + 6 * STRIDE]
        high = i * others[n + 8 * STRIDE] + j * others[n + 9 * STRIDE] + k * others[n + 10 * STRIDE]
        result[n] = low + (middle + h * others[n + 7 * STRIDE]) + (high + m * others[n + 11 * STRIDE])


@kernel
def restatements(rows: NDArray[np.float32], count: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """For each laid-out frame, how like it and the few before it are to an earlier stretch, and where that ends."""
    likeness, earlier = np.zeros(count, np.float32), np.zeros(count, np.int64)
    by_lag, row = np.zeros(count + 64, np.float32), np.empty(STRIDE, np.float32)
    for frame in range(1, count):
        likenesses(rows, frame, rows, row[: whole_vectors(frame)])
        running, best = by_lag[count - frame :], np.int32(0)
        for other in range(frame):
            running[other] = _CONTEXT_KEPT * running[other] + (np.float32(1) - _CONTEXT_KEPT) * row[other]
            best = max(best, np.int32(np.int32(running[other] * np.float32(1024)) * np.int32(2048) + np.int32(other)))
        likeness[frame], earlier[frame] = (best >> 11) / 1024, best & 2047
    return likeness, earlier


@borrowing_kernel
def whole_vectors(count: int) -> int:
    """Rounded up, so that a vectorised loop has no slow remainder."""
    return (count + 15) & -16
