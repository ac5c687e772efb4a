"""The chords of synthetic arrangements: reading them from a real work, and playing them under invented lines."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from melstream.matching.roll import SLOTS_PER_FRAME, roll_of
from melstream.melody import Melody
from melstream.melody.ensemble import LENGTH_STEPS_PER_BEAT, Ensemble

CHORD_TOKENS = 24
"""The major triads and then the minor ones, by their root's distance from the tonic."""

_CHORD_BEATS = 2
_VOICINGS = np.array([[root - 24, root, root + third, root + 7] for third in (4, 3) for root in range(12)])
_TRIADS = (_VOICINGS[:, :, None] % 12 == np.arange(12)).any(axis=1)
_SCALES = np.isin((np.arange(12) - np.arange(12)[:, None]) % 12, [0, 2, 4, 5, 7, 9, 11])


def chord_tokens(melody: Melody) -> NDArray[np.int64]:
    """The triad that sounds most in each frame of about a second. There are none if the work has no harmony."""
    if (roll := roll_of(melody)) is None:
        return np.zeros(0, np.int64)
    profiles = np.diff(roll.sums[::SLOTS_PER_FRAME, :12], axis=0)
    tonic = (_SCALES @ profiles.sum(axis=0)).argmax()
    return (np.roll(profiles, -tonic, axis=1) @ _TRIADS.T).argmax(axis=1)


def accompanied(melody: Melody, chords: NDArray[np.int64], key: int) -> Melody:
    """The melody over these chords, each struck on both of its beats. Its harmony ends with the last of them."""
    pitches = (_VOICINGS[chords.repeat(_CHORD_BEATS)] + (60 + key)).astype(np.uint8).ravel()
    onsets_beats = np.arange(_CHORD_BEATS * len(chords), dtype=np.float32).repeat(_VOICINGS.shape[1])
    backing = Ensemble(onsets_beats, np.full(len(pitches), LENGTH_STEPS_PER_BEAT, np.uint8), pitches)
    lines = melody.ensemble.only(melody.ensemble.onsets_beats <= onsets_beats[-1])
    return replace(melody, ensemble=Ensemble(*map(np.concatenate, zip(backing, lines, strict=True))))
