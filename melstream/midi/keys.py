"""Pairs a track's note-ons with its note-offs, although keys are struck twice and note-offs get lost.

Two pairings are kept. Where a key's note-ons and note-offs balance, each note-off ends the oldest sounding note.
Where they do not, that would lengthen every later note, so each note-off ends the latest note instead.
"""

import numpy as np

from melstream.compiling import borrowing_kernel
from melstream.midi.records import CHANNELS, UNSET, Records

KEY_COUNT = CHANNELS * 128
KEY = np.dtype([("oldest", np.int32), ("latest", np.int32), ("owed_releases", np.int32), ("track", np.int32)])
QUEUED = np.dtype([("end", np.float64), ("next", np.int32), ("owed_releases", np.int32)])
"""One for each note: its place in the queue of its key's sounding notes."""


@borrowing_kernel
def strike(key: np.void, notes: Records, queue: Records, index: int, tick: float, velocity: int) -> bool:
    """Start note `index` on the key. Returns False, starting nothing, if the key was struck in the same instant."""
    key["owed_releases"] += 1
    if key["owed_releases"] == 1:
        key["oldest"] = index
    elif notes[key["latest"]]["start"] == tick:
        notes[key["latest"]]["velocity"] = max(notes[key["latest"]]["velocity"], velocity)
        queue[key["latest"]]["owed_releases"] += 1
        return False
    else:
        queue[key["latest"]]["next"] = index
    key["latest"], queue[index]["owed_releases"] = index, 1
    note = notes[index]
    note["start"], note["released"], note["velocity"] = tick, False, velocity
    return True


@borrowing_kernel
def release(key: np.void, notes: Records, queue: Records, tick: float) -> None:
    if key["owed_releases"] > 0:
        key["owed_releases"] -= 1
        notes[key["latest"]]["end"], notes[key["latest"]]["released"] = tick, True
        oldest = queue[key["oldest"]]
        oldest["end"] = tick
        oldest["owed_releases"] -= 1
        if oldest["owed_releases"] == 0:
            key["oldest"] = oldest["next"] if key["owed_releases"] else UNSET


@borrowing_kernel
def settle(keys: Records, notes: Records, queue: Records, last_tick: float) -> None:
    """At the end of a track, give each of its notes its end. One that was never released runs to `last_tick`."""
    for index in range(len(notes)):
        note = notes[index]
        if keys[note["channel"] % CHANNELS * 128 + note["pitch"]]["owed_releases"] == 0:
            note["end"], note["released"] = queue[index]["end"], True
        elif not note["released"]:
            note["end"] = last_tick
