"""Decides which notes belong to one player.

A part is one channel of one track, unless the instrument takes a new channel for each note (MPE, guitar
controllers, microtonal exports). Such files seldom announce it, so it is recognised from the notes. So is a part that a
sequencer has split into one track for each pitch.
"""

import numpy as np

from melstream.compiling import kernel
from melstream.midi.records import CHANNELS, DRUM_CHANNEL, UNSET, Records

_FEWEST_ROTATING_CHANNELS = 4
_FEWEST_SPLIT_PITCHES = 4
_CLASS_BITS = 1 << np.arange(128) % 12
_MOST_BUSY_SHARE = 0.6
_MOST_OVERLAPPING_SHARE = 0.05


@kernel
def number_parts(notes: Records) -> int:
    """Fill in `part` and `rotating` for notes that are listed track by track. Returns the number of parts."""
    channel_parts = np.zeros(CHANNELS + 1, np.int64)  # counted from 1; the last entry is for rotating notes
    # Converting to format 1 gives each channel a track of its own, so the whole file is tried as well.
    file_channels = _rotating_channels(notes)
    part_count = first = 0
    while first < len(notes):
        last = first
        while last < len(notes) and notes[last]["track"] == notes[first]["track"]:
            last += 1
        channels = file_channels or _rotating_channels(notes[first:last])
        for slot in range(CHANNELS if file_channels else CHANNELS + 1):
            channel_parts[slot] = 0
        for index in range(first, last):
            note = notes[index]
            channel = note["channel"] % CHANNELS
            note["rotating"] = channels >> channel & 1
            slot = CHANNELS if note["rotating"] else channel
            if channel_parts[slot] == 0:
                part_count += 1
                channel_parts[slot] = part_count
            note["part"] = channel_parts[slot] - 1
        first = last
    return part_count


@kernel
def join_split_parts(notes: Records, part_count: int) -> None:
    """Make one part of the pitched parts that each keep to one pitch class, if they have several between them."""
    classes = np.zeros(part_count, np.int64)  # a bit for each pitch class
    for index in range(len(notes)):
        if not notes[index]["drum"]:
            classes[notes[index]["part"]] |= _CLASS_BITS[notes[index]["pitch"]]
    joined, seen, different = UNSET, 0, 0
    for part in range(part_count):
        if classes[part] & (classes[part] - 1):
            classes[part] = 0
        elif classes[part] & ~seen:
            joined, seen, different = part, seen | classes[part], different + 1
    if different >= _FEWEST_SPLIT_PITCHES:
        for index in range(len(notes)):
            if classes[notes[index]["part"]] and not notes[index]["drum"]:
                notes[index]["part"] = joined


@kernel
def _rotating_channels(notes: Records) -> int:
    """A bit for each channel, if they all have one sound and one register, and each is often idle. Otherwise 0."""
    channel, index = notes[0]["channel"], 1
    while index < len(notes) and notes[index]["channel"] == channel:
        index += 1
    if index == len(notes):  # as in nearly every track
        return 0
    counts, pitch_sums, ends = np.zeros(CHANNELS), np.zeros(CHANNELS), np.zeros(CHANNELS)
    program = UNSET
    square_sum = sounding = overlapping = latest = 0.0
    earliest = np.inf
    for index in range(len(notes)):
        note = notes[index]
        channel = note["channel"] % CHANNELS
        counts[channel] += 1
        if channel == DRUM_CHANNEL:
            continue
        if note["program"] != UNSET:
            if program != UNSET and program != note["program"]:
                return 0
            program = note["program"]
        pitch_sums[channel] += note["pitch"]
        square_sum += note["pitch"] * note["pitch"]
        sounding += note["end"] - note["start"]
        overlapping += note["start"] < ends[channel]
        ends[channel] = note["end"]
        earliest, latest = min(earliest, note["start"]), max(latest, note["end"])

    channels = used = 0
    total = pitch_sum = channel_squares = most = 0.0
    for channel in range(CHANNELS):
        if counts[channel] and channel != DRUM_CHANNEL:
            channels |= 1 << channel
            used += 1
            total += counts[channel]
            pitch_sum += pitch_sums[channel]
            channel_squares += pitch_sums[channel] * pitch_sums[channel] / counts[channel]
            most = max(most, counts[channel])
    if used < _FEWEST_ROTATING_CHANNELS or overlapping > _MOST_OVERLAPPING_SHARE * total:
        return 0
    if sounding > _MOST_BUSY_SHARE * used * (latest - earliest):
        return 0
    # Of the variance in pitch, chance alone puts a share of about used / total between the channels.
    level = pitch_sum * pitch_sum / total
    if channel_squares - level > (0.2 + 1.5 * used / total) * (square_sum - level):
        return 0
    if counts[DRUM_CHANNEL - 1] and counts[DRUM_CHANNEL] <= most + 1:
        channels |= 1 << DRUM_CHANNEL
    return channels
