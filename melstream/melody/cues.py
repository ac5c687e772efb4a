"""What a listener goes by to tell the tune's notes from the accompaniment's, when one part plays both."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel, unsigned, wide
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
        previous_top, next_top, held_beats_left = own[before, _TOP], own[after, _TOP], min(key_ends[held] - now, 1.0)
        past_peak, coming_peak, loudest = past[before, _TOP], coming[after, _TOP], own[chord, _LOUDEST]
        behind, ahead = past[chord], coming[chord]
        nearby_pitch = (behind[_MEAN_PITCH] + ahead[_MEAN_PITCH]) / 2
        nearby_velocity = (behind[_MEAN_VELOCITY] + ahead[_MEAN_VELOCITY]) / 2
        nearby_body, nearby_loudness = max(behind[_SECOND], ahead[_SECOND]), max(behind[_LOUDEST], ahead[_LOUDEST])
        block_share, top_motion = (behind[_BLOCK] + ahead[_BLOCK]) / 2, (behind[_MOTION] + ahead[_MOTION]) / 2
        for index in range(first, last):
            note, place = notes[unsigned(index)], unsigned(index)
            key, end, velocity = wide(note["pitch"]), note["end"], float(note["velocity"])
            pitch, gap_below, together = float(key), 24, 0
            for other in range(max(first, index - _NEIGHBOURS), min(last, index + _NEIGHBOURS)):
                gap = key - notes[unsigned(other)]["pitch"]
                gap_below = min(gap_below, gap + 256 * (gap <= 0))
                together += abs(notes[unsigned(other)]["end"] - end) < _RELEASE_SPREAD_BEATS
            # A tune's note ends about when the next note of its register starts.
            overhang = -1.0
            for later in range(chord + 1, min(chord + _NEIGHBOURS, len(own))):
                if own[unsigned(later), _TOP] >= pitch - 5:
                    overhang = end - notes[unsigned(bounds[unsigned(later)])]["start"]
                    break
            cues[IS_TOP, place] = pitch == top
            cues[BELOW_TOP, place] = _clip(top - pitch, 18.0)
            cues[ABOVE_NEXT_LOWER, place] = gap_below
            cues[CHORD_SIZE, place] = min(last - first, 5)
            cues[RELEASED_TOGETHER, place] = min(together, 3)
            cues[ABOVE_HELD, place] = _clip(pitch - held, 12.0)
            cues[HELD_BEATS_LEFT, place] = held_beats_left * (held > key)
            cues[ABOVE_PREVIOUS_TOP, place] = _clip(pitch - previous_top, 12.0)
            cues[ABOVE_NEXT_TOP, place] = _clip(pitch - next_top, 12.0)
            cues[ABOVE_PAST_PEAK, place] = _clip(pitch - past_peak, 18.0)
            cues[ABOVE_COMING_PEAK, place] = _clip(pitch - coming_peak, 18.0)
            cues[ABOVE_NEARBY_MEAN, place] = _clip(pitch - nearby_pitch, 18.0)
            cues[ABOVE_NEARBY_BODY, place] = _clip(pitch - nearby_body, 12.0)
            cues[ABOVE_PART_PEAK, place] = _clip(pitch - part_peak, 24.0)
            cues[LOUDER_THAN_CHORD, place] = _clip(velocity - loudest, 20.0)
            cues[LOUDER_THAN_NEARBY_MEAN, place] = _clip(velocity - nearby_velocity, 25.0)
            cues[LOUDER_THAN_NEARBY_PEAK, place] = _clip(velocity - nearby_loudness, 35.0)
            cues[LOUDER_THAN_PART_PEAK, place] = _clip(velocity - part_loudness, 35.0)
            cues[LENGTH, place] = min(end - note["start"], 3.0)
            cues[OVERHANG, place] = _clip(overhang, 1.0)
            cues[NEARBY_BLOCK_SHARE, place], cues[NEARBY_TOP_MOTION, place] = block_share, top_motion
        for index in range(first, last):
            key_ends[notes[index]["pitch"]] = notes[index]["end"]
        held = max(held, int(top))
    for index in range(len(notes)):
        cues[PART_ACCENT, index], cues[LAYERED_SHARE, index] = _clip(part_accent, 6.0), layered_share
