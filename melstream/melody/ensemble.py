"""Every audible note of a work, whoever plays it. Harmony is heard from these."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel
from melstream.midi.records import Records

LENGTH_STEPS_PER_BEAT = 16
FIRST_UNPITCHED_PROGRAM = 115

QUIETEST_HEARD = 320  # velocity times level


class Ensemble(NamedTuple):
    """Each array has one entry for each note, in no particular order."""

    onsets_beats: NDArray[np.float32]
    lengths: NDArray[np.uint8]
    """In sixteenths of a beat. Longer notes are cut short."""
    pitches: NDArray[np.uint8]

    def only(self, notes: NDArray[np.bool_] | slice) -> "Ensemble":
        return Ensemble(self.onsets_beats[notes], self.lengths[notes], self.pitches[notes])


def empty_ensemble(count: int = 0) -> Ensemble:
    return Ensemble(np.empty(count, np.float32), np.empty(count, np.uint8), np.empty(count, np.uint8))


def ensemble_of(notes: Records) -> Ensemble:
    """Without silent notes and sound effects, unless the work has nothing else."""
    ensemble = empty_ensemble(len(notes))
    count = _gather(notes, False, *ensemble) or _gather(notes, True, *ensemble)
    return ensemble.only(slice(count))


@borrowing_kernel
def _gather(
    notes: Records,
    everything: bool,
    onsets_beats: NDArray[np.float32],
    lengths: NDArray[np.uint8],
    pitches: NDArray[np.uint8],
) -> int:
    count = 0
    for index in range(len(notes)):
        note = notes[index]
        onsets_beats[count], pitches[count] = note["start"], note["pitch"]
        lengths[count] = min((note["end"] - note["start"]) * LENGTH_STEPS_PER_BEAT + 0.5, 255.0)
        heard = note["velocity"] * note["level"] >= QUIETEST_HEARD and note["program"] < FIRST_UNPITCHED_PROGRAM
        count += heard or everything
    return count
