"""What tells a tune from a figure of accompaniment, whatever its key, register or instrument."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.melody.ensemble import QUIETEST_HEARD
from melstream.midi.records import Records

# The rows of the features. Most are shares of the voice's intervals.
(
    REPEATS,
    STEPS,
    THIRDS,
    WIDE_LEAPS,
    TURNS,
    EVEN_RHYTHM,
    SLOW_NOTES,
    CYCLING_PITCH,
    CYCLING_CONTOUR,
    CYCLING_RHYTHM,
    PITCH_CONCENTRATION,
    FRESH_WINDOWS,
    BREVITY,
) = range(13)
FEATURE_COUNT = BREVITY + 1

_LONGEST_CYCLE_NOTES = 16
_SAME_LENGTH_RATIO = 1.25  # wide enough for live playing
_SLOW_BEATS = 1.75
_RECENT_NOTES = 32
_WINDOW_SLOTS = 1021


class Shape(NamedTuple):
    features: NDArray[np.float32]
    """With shape (FEATURE_COUNT, 1), as a network takes them."""
    mean_pitch: float
    mean_velocity: float
    active_beats: float
    """How long the voice is on the move, without its long notes and rests."""
    audible: bool


@kernel
def describe_shape(voice: Records) -> Shape:
    features = np.zeros((FEATURE_COUNT, 1), np.float32)
    return Shape(features, *_describe(voice, features, 0))


@kernel
def describe_stretches(voice: Records, hop_notes: int) -> NDArray[np.float32]:
    """The features of each stretch of two hops, one column a hop. The last stretch takes in what is left over."""
    features = np.zeros((FEATURE_COUNT, len(voice) // hop_notes - 1), np.float32)
    for column in range(features.shape[1]):
        last = (column + 2) * hop_notes if column + 1 < features.shape[1] else len(voice)
        _describe(voice[column * hop_notes : last], features, column)
    return features


@kernel
def _describe(voice: Records, features: NDArray[np.float32], column: int) -> tuple[float, float, float, bool]:
    count = len(voice) - 1
    intervals, gaps = np.zeros(count, np.int64), np.zeros(count)
    pitch_classes, window_seen = np.zeros(12, np.int64), np.zeros(_WINDOW_SLOTS, np.int64)
    pitch_sum = velocity_sum = active_beats = 0.0
    loudest = 0
    for index in range(len(voice)):
        pitch_sum += voice[index]["pitch"]
        velocity_sum += voice[index]["velocity"]
        loudest = max(loudest, voice[index]["velocity"] * voice[index]["level"])
        pitch_classes[voice[index]["pitch"] % 12] += 1
    repeats = steps = thirds = wide = turns = slow = fresh = window = 0
    for index in range(count):
        interval = intervals[index] = voice[index + 1]["pitch"] - voice[index]["pitch"]
        gap = gaps[index] = voice[index + 1]["start"] - voice[index]["start"]
        repeats += interval == 0
        steps += (abs(interval) == 1) | (abs(interval) == 2)
        thirds += (abs(interval) == 3) | (abs(interval) == 4)
        wide += abs(interval) > 7
        turns += interval * intervals[max(index - 1, 0)] < 0
        slow += gap > _SLOW_BEATS
        active_beats += min(gap, 1.0)
        window = (window << 8 | interval & 0xFF) & 0xFFFFFFFF
        slot = window % _WINDOW_SLOTS
        fresh += (window_seen[slot] == 0) | (index - window_seen[slot] >= _RECENT_NOTES)
        window_seen[slot] = index + 1

    share = 1.0 / max(count, 1)
    for lag in range(1, min(_LONGEST_CYCLE_NOTES, count // 2) + 1):
        same_interval = same_contour = same_gap = 0
        later_intervals, later_gaps = intervals[lag:], gaps[lag:]
        for index in range(len(later_gaps)):
            earlier, later = intervals[index], later_intervals[index]
            same_interval += earlier == later
            same_contour += ((earlier > 0) == (later > 0)) & ((earlier < 0) == (later < 0))
            same_gap += max(gaps[index], later_gaps[index]) < _SAME_LENGTH_RATIO * min(gaps[index], later_gaps[index])
        if lag == 1:
            features[EVEN_RHYTHM, column] = same_gap / (count - lag)
        features[CYCLING_PITCH, column] = max(features[CYCLING_PITCH, column], same_interval / (count - lag))
        features[CYCLING_CONTOUR, column] = max(features[CYCLING_CONTOUR, column], same_contour / (count - lag))
        features[CYCLING_RHYTHM, column] = max(features[CYCLING_RHYTHM, column], same_gap / (count - lag))
    for pitch_class in range(12):
        features[PITCH_CONCENTRATION, column] += (
            pitch_classes[pitch_class] * pitch_classes[pitch_class] / len(voice) / len(voice)
        )
    features[REPEATS, column], features[STEPS, column], features[THIRDS, column] = (
        repeats * share,
        steps * share,
        thirds * share,
    )
    features[WIDE_LEAPS, column], features[TURNS, column], features[SLOW_NOTES, column] = (
        wide * share,
        turns * share,
        slow * share,
    )
    features[FRESH_WINDOWS, column], features[BREVITY, column] = fresh * share, 16 / (16 + count)
    return pitch_sum / len(voice), velocity_sum / len(voice), active_beats + 1.0, loudest >= QUIETEST_HEARD
