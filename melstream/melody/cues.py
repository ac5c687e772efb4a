"""What a listener goes by to tell the tune's notes from the accompaniment's, when one part plays both."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel
from melstream.melody.chords import Chords
from melstream.midi.records import Records

# The rows of the result. Pitches are in semitones and times in beats.
(
    IS_TOP,
    BELOW_TOP,
    ABOVE_NEXT_LOWER,
    CHORD_SIZE,
    RELEASED_TOGETHER,
    ABOVE_HELD,
    HELD_BEATS_LEFT,
    ABOVE_PREVIOUS_TOP,
    ABOVE_NEXT_TOP,
    ABOVE_PAST_PEAK,
    ABOVE_COMING_PEAK,
    ABOVE_NEARBY_MEAN,
    ABOVE_NEARBY_BODY,
    ABOVE_PART_PEAK,
    LOUDER_THAN_CHORD,
    LOUDER_THAN_NEARBY_MEAN,
    LOUDER_THAN_NEARBY_PEAK,
    LOUDER_THAN_PART_PEAK,
    LENGTH,
    OVERHANG,
    NEARBY_BLOCK_SHARE,
    NEARBY_TOP_MOTION,
    PART_ACCENT,
    LAYERED_SHARE,
) = range(24)
CUE_COUNT = LAYERED_SHARE + 1

# The columns of the table that describes each chord and its surroundings.
# The first three are remembered as slowly falling peaks, the others as moving means.
_TOP, _SECOND, _LOUDEST, _MEAN_PITCH, _MEAN_VELOCITY, _BLOCK, _MOTION = range(7)
_COLUMNS = _MOTION + 1
_PEAK_FALL_PER_BEAT = 1.5
_MEMORY_BEATS = 3.0
_RELEASE_SPREAD_BEATS = 0.15
_NEIGHBOURS = 6  # only so many notes of a chord are compared, which keeps huge chords linear


@kernel
def describe_notes(chords: Chords) -> NDArray[np.float32]:
    """The cues of every note, with shape (CUE_COUNT, notes)."""
    cues = np.empty((CUE_COUNT, len(chords.notes)), np.float32)
    table = np.empty((3, len(chords.bounds) - 1, _COLUMNS))
    _describe_chords(chords.notes, chords.bounds, table)
    _describe_notes(chords.notes, chords.bounds, table, chords.layered_share, cues)
    return cues


@borrowing_kernel
def _describe_chords(notes: Records, bounds: NDArray[np.int64], table: NDArray[np.float64]) -> None:
    """Fill in each chord's own values, then the same as remembered from the past, and as foreseen."""
    own = table[0]
    for chord in range(len(own)):
        first, last = bounds[chord], bounds[chord + 1]
        top, loudest, pitch_sum, velocity_sum, together = first, 0, 0, 0, 0
        for index in range(first, last):
            if notes[index]["pitch"] > notes[top]["pitch"]:
                top = index
            loudest = max(loudest, notes[index]["velocity"])
            pitch_sum += notes[index]["pitch"]
            velocity_sum += notes[index]["velocity"]
        own[chord, _SECOND] = 0
        for index in range(first, last):
            together += abs(notes[index]["end"] - notes[top]["end"]) < _RELEASE_SPREAD_BEATS
            if index != top:
                own[chord, _SECOND] = max(own[chord, _SECOND], notes[index]["pitch"])
        own[chord, _TOP], own[chord, _LOUDEST] = notes[top]["pitch"], loudest
        own[chord, _MEAN_PITCH], own[chord, _MEAN_VELOCITY] = pitch_sum / (last - first), velocity_sum / (last - first)
        own[chord, _BLOCK] = together > 2
        own[chord, _MOTION] = min(abs(own[chord, _TOP] - own[max(chord - 1, 0), _TOP]), 12.0)
    for side in range(1, 3):
        context = table[side]
        previous = 0 if side == 1 else len(own) - 1
        for column in range(_COLUMNS):
            context[previous, column] = own[previous, column]
        for step in range(1, len(own)):
            chord = step if side == 1 else len(own) - 1 - step
            beats = abs(notes[bounds[chord]]["start"] - notes[bounds[previous]]["start"])
            for column in range(_MEAN_PITCH):
                context[chord, column] = max(
                    own[chord, column], context[previous, column] - _PEAK_FALL_PER_BEAT * beats
                )
            weight = beats / (beats + _MEMORY_BEATS)
            for column in range(_MEAN_PITCH, _COLUMNS):
                context[chord, column] = weight * own[chord, column] + (1 - weight) * context[previous, column]
            previous = chord


@borrowing_kernel
def _clip(value: float, limit: float) -> float:
    """Without `min` and `max`, whose care for NaN takes three instructions in place of one."""
    below = value if value < limit else limit
    return below if below > -limit else -limit


@kernel
def _describe_notes(
    notes: Records,
    bounds: NDArray[np.int64],
    table: NDArray[np.float64],
    layered_share: float,
    cues: NDArray[np.float32],
) -> None:
    own, past, coming = table[0], table[1], table[2]
    part_peak = part_loudness = part_accent = 0.0
    for chord in range(len(own)):
        part_peak += max(past[chord, _TOP], coming[chord, _TOP]) / len(own)
        part_loudness += max(past[chord, _LOUDEST], coming[chord, _LOUDEST]) / len(own)
        # How much louder the high notes are, which says whether touch can be trusted in this part.
        height = _clip(own[chord, _TOP] - (past[chord, _MEAN_PITCH] + coming[chord, _MEAN_PITCH]) / 2, 6.0) / 6
        loudness = own[chord, _MEAN_VELOCITY] - (past[chord, _MEAN_VELOCITY] + coming[chord, _MEAN_VELOCITY]) / 2
        part_accent += height * loudness / len(own)
    key_ends = np.zeros(128)
    held = 0
    for chord in range(len(own)):
        first, last = bounds[chord], bounds[chord + 1]
        before, after = max(chord - 1, 0), min(chord + 1, len(own) - 1)
        now, top = notes[first]["start"], own[chord, _TOP]
        while held > 0 and key_ends[held] <= now + _RELEASE_SPREAD_BEATS:
            held -= 1
        for index in range(first, last):
            note = notes[index]
            pitch, velocity = float(note["pitch"]), float(note["velocity"])
            gap_below, together = 24.0, 0
            for other in range(max(first, index - _NEIGHBOURS), min(last, index + _NEIGHBOURS)):
                if notes[other]["pitch"] < pitch:
                    gap_below = min(gap_below, pitch - notes[other]["pitch"])
                together += abs(notes[other]["end"] - note["end"]) < _RELEASE_SPREAD_BEATS
            # A tune's note ends about when the next note of its register starts.
            overhang = -1.0
            for later in range(chord + 1, min(chord + _NEIGHBOURS, len(own))):
                if own[later, _TOP] >= pitch - 5:
                    overhang = note["end"] - notes[bounds[later]]["start"]
                    break
            cues[IS_TOP, index] = pitch == top
            cues[BELOW_TOP, index] = min(top - pitch, 18.0)
            cues[ABOVE_NEXT_LOWER, index] = gap_below
            cues[CHORD_SIZE, index] = min(last - first, 5)
            cues[RELEASED_TOGETHER, index] = min(together, 3)
            cues[ABOVE_HELD, index] = _clip(pitch - held, 12.0)
            cues[HELD_BEATS_LEFT, index] = min(key_ends[held] - now, 1.0) if held > pitch else 0.0
            cues[ABOVE_PREVIOUS_TOP, index] = _clip(pitch - own[before, _TOP], 12.0)
            cues[ABOVE_NEXT_TOP, index] = _clip(pitch - own[after, _TOP], 12.0)
            cues[ABOVE_PAST_PEAK, index] = _clip(pitch - past[before, _TOP], 18.0)
            cues[ABOVE_COMING_PEAK, index] = _clip(pitch - coming[after, _TOP], 18.0)
            nearby_pitch = (past[chord, _MEAN_PITCH] + coming[chord, _MEAN_PITCH]) / 2
            cues[ABOVE_NEARBY_MEAN, index] = _clip(pitch - nearby_pitch, 18.0)
            cues[ABOVE_NEARBY_BODY, index] = _clip(pitch - max(past[chord, _SECOND], coming[chord, _SECOND]), 12.0)
            cues[ABOVE_PART_PEAK, index] = _clip(pitch - part_peak, 24.0)
            cues[LOUDER_THAN_CHORD, index] = _clip(velocity - own[chord, _LOUDEST], 20.0)
            nearby_velocity = (past[chord, _MEAN_VELOCITY] + coming[chord, _MEAN_VELOCITY]) / 2
            cues[LOUDER_THAN_NEARBY_MEAN, index] = _clip(velocity - nearby_velocity, 25.0)
            nearby_loudness = max(past[chord, _LOUDEST], coming[chord, _LOUDEST])
            cues[LOUDER_THAN_NEARBY_PEAK, index] = _clip(velocity - nearby_loudness, 35.0)
            cues[LOUDER_THAN_PART_PEAK, index] = _clip(velocity - part_loudness, 35.0)
            cues[LENGTH, index] = min(note["end"] - note["start"], 3.0)
            cues[OVERHANG, index] = _clip(overhang, 1.0)
            cues[NEARBY_BLOCK_SHARE, index] = (past[chord, _BLOCK] + coming[chord, _BLOCK]) / 2
            cues[NEARBY_TOP_MOTION, index] = (past[chord, _MOTION] + coming[chord, _MOTION]) / 2
            cues[PART_ACCENT, index] = _clip(part_accent, 6.0)
            cues[LAYERED_SHARE, index] = layered_share
        for index in range(first, last):
            key_ends[notes[index]["pitch"]] = notes[index]["end"]
        held = max(held, int(top))
