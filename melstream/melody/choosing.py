"""Picks the voices worth storing and searching: the lead, then those that are tunes and add something new."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.melody.voices import Voice, probability
from melstream.midi.records import Records

MAX_LINES = 8
LEAST_SALIENCE = 0.18
EXTRA_NOTES = 2000
"""The lines after the lead together hold no more notes than this, or than twice the lead's."""

# Most works have a tune, so the best voice of a work starts with better odds than any other.
_LEAD_LOG_ODDS = 4.0
_FEWEST_NEW_WINDOWS = 6
_LEAST_NEW_SHARE = 0.2
_LEAST_NEW_SHARE_OF_SECOND_READING = 0.55  # a few stray notes make many new windows, but no new tune
_WINDOW_INTERVALS = 4


def choose_voices(voices: list[Voice]) -> list[tuple[Voice, float]]:
    """The chosen voices, lead first, each with its salience."""
    lead, *others = sorted(voices, key=lambda voice: -voice.rank)
    lead_salience = probability(lead.tune_log_odds + _LEAD_LOG_ODDS)
    chosen = [(lead, lead_salience)]
    known: set[int] = set()
    room = max(EXTRA_NOTES, 2 * len(lead.notes))
    for voice in others:
        salience = min(lead_salience, probability(voice.tune_log_odds) * min(1.0, voice.prominence / lead.prominence))
        if salience < LEAST_SALIENCE or len(voice.notes) > room:
            continue
        known = known or _windows(lead)
        windows = _windows(voice)
        least_new_share = _LEAST_NEW_SHARE_OF_SECOND_READING if voice.second_reading else _LEAST_NEW_SHARE
        if len(windows - known) >= max(_FEWEST_NEW_WINDOWS, least_new_share * len(windows)):
            chosen.append((voice, salience))
            known |= windows
            room -= len(voice.notes)
            if len(chosen) == MAX_LINES:
                break
    return chosen


def _windows(voice: Voice) -> set[int]:
    """The voice's runs of intervals, which doublings and echoes share with it."""
    return set(_pack_windows(voice.notes)[_WINDOW_INTERVALS:].tolist())


@kernel
def _pack_windows(notes: Records) -> NDArray[np.int64]:
    windows = np.zeros(len(notes), np.int64)
    for index in range(1, len(notes)):
        interval = (notes[index]["pitch"] - notes[index - 1]["pitch"]) % 12
        windows[index] = (windows[index - 1] * 12 + interval) % 12**_WINDOW_INTERVALS
    return windows
