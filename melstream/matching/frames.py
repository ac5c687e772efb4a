"""An arrangement's harmony as a row of frames, each about a second long.

A frame is a pitch-class profile (chroma). The work's own mean is taken away and the rest is whitened, so the chords
that the work plays all the time weigh no more than the passing notes and rare chords that make it what it is.
A row of floats has `FLOAT_LANES` entries, of which those after the twelve pitch classes are 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, unsigned
from melstream.matching.roll import MOST_FRAMES, SLOTS_PER_FRAME, Roll
from melstream.matching.whitening import product, whitening_of
from melstream.vectors import FLOAT_LANES, load, store, total, zeros_for

CHROMA_UNITS = 127
TRANSPOSED = ((np.arange(12)[:, None] + np.arange(12)) % 12).astype(np.uint8)
"""By semitones and pitch class: the pitch class that lies so far above it."""

_SOFTENING = 0.02
_PITCH_CLASSES = (np.arange(FLOAT_LANES) < 12).astype(np.float32)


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
    frame_seconds: float
    plain: NDArray[np.float32]
    """The frames with only the mean taken away."""
    mean: NDArray[np.float32]
    """With twelve entries."""
    covariance: NDArray[np.float32]
    whitening: NDArray[np.float32]


@kernel
def harmony_of(roll: Roll) -> Harmony:
    origin_beats, frame_beats, profiles, onsets = _cut(roll, float(SLOTS_PER_FRAME))
    mean, summed, sounding = np.empty(FLOAT_LANES, np.float32), zeros_for(profiles), 0
    for frame in range(len(profiles)):
        summed += load(profiles, frame * FLOAT_LANES)
        sounding += total(load(profiles, frame * FLOAT_LANES)) > 0
    store(mean, 0, summed * (1 / max(sounding, 1)))
    plain = _centre(profiles, mean)
    covariance, whitening = whitening_of(plain)
    frames = Frames(origin_beats, frame_beats, to_chroma(product(plain, whitening), _SOFTENING), onsets)
    return Harmony(roll, frames, roll.slot_seconds * SLOTS_PER_FRAME, plain, mean[:12], covariance, whitening)


@kernel
def reframed(harmony: Harmony, stretch: float) -> Frames:
    """Frames that are `stretch` times as long."""
    origin_beats, frame_beats, profiles, onsets = _cut(harmony.roll, stretch * SLOTS_PER_FRAME)
    whitened = product(_centre(profiles, harmony.mean), harmony.whitening)
    return Frames(origin_beats, frame_beats, to_chroma(whitened, _SOFTENING), onsets)


@kernel
def to_chroma(rows: NDArray[np.float32], softening: float) -> NDArray[np.int8]:
    """Each row at a length of `CHROMA_UNITS`, or less if its squared length is not well above `softening`."""
    chroma = np.empty((len(rows), 12), np.int8)
    for frame in range(len(rows)):
        row = load(rows, frame * FLOAT_LANES)
        scale = np.float32(CHROMA_UNITS) / np.sqrt(total(row * row) + np.float32(softening))
        for pitch_class in range(12):
            chroma[frame, pitch_class] = np.int32(np.rint(rows[frame, pitch_class] * scale))
    return chroma


@kernel
def _cut(roll: Roll, frame_slots: float) -> tuple[float, float, NDArray[np.float32], NDArray[np.uint16]]:
    """Unit profiles and onsets, for frames placed so that they hold one chord each as far as can be."""
    sums, slots = roll.sums, len(roll.onsets)
    count = max(min(int(slots / frame_slots) - 1, MOST_FRAMES), 0)
    phase, purest, tried = 0.0, 0.0, -1.0
    for eighth in range(8 if count else 0):
        purity, start = 0.0, np.floor(eighth * frame_slots / 8)
        before = load(sums, int(start) * FLOAT_LANES)
        for frame in range(count if start > tried else 0):
            after = load(sums, int(start + (frame + 1) * frame_slots) * FLOAT_LANES)
            purity += np.sqrt(total((after - before) * (after - before)))
            before = after
        if purity > purest:
            phase, purest = start, purity
        tried = start
    profiles, onsets = np.empty((count, FLOAT_LANES), np.float32), np.zeros((count, SLOTS_PER_FRAME), np.uint16)
    for frame in range(count):
        first, stop = int(phase + frame * frame_slots), int(phase + (frame + 1) * frame_slots)
        profile = load(sums, stop * FLOAT_LANES) - load(sums, first * FLOAT_LANES)
        store(profiles, frame * FLOAT_LANES, profile * (1 / np.sqrt(total(profile * profile) + np.float32(1e-2))))
    for slot in range(int(phase), slots):
        place = unsigned(int((slot - phase) * (SLOTS_PER_FRAME / frame_slots) + 0.49))
        if place < unsigned(count * SLOTS_PER_FRAME):
            onsets[place // unsigned(SLOTS_PER_FRAME), place % unsigned(SLOTS_PER_FRAME)] |= roll.onsets[slot]
    return roll.origin_beats + phase * roll.slot_beats, frame_slots * roll.slot_beats, profiles, onsets


@kernel
def _centre(profiles: NDArray[np.float32], mean: NDArray[np.float32]) -> NDArray[np.float32]:
    """Without the work's mean or the frame's own. Silence stays zero."""
    plain, padded = np.empty(profiles.shape, np.float32), np.zeros(FLOAT_LANES, np.float32)
    for pitch_class in range(12):
        padded[pitch_class] = mean[pitch_class]
    usual, ones = load(padded, 0), load(_PITCH_CLASSES, 0)
    for frame in range(len(profiles)):
        profile = load(profiles, frame * FLOAT_LANES)
        centred = profile - usual - ones * ((total(profile) - total(usual)) / 12)
        store(plain, frame * FLOAT_LANES, centred * np.float32(total(profile) > 0))
    return plain
