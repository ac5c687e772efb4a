"""Picks the voices worth storing and searching: the lead, then every other that adds something new.

There is no limit to their number, so no amount of company can push a real part out. Salience only weighs a match.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel
from melstream.melody.voices import Voice, best_stretch_log_odds, probability
from melstream.midi.records import Records

# Most works have a tune, so the best voice of a work starts with better odds than any other.
_LEAD_LOG_ODDS = 4.0
_FEWEST_NEW_WINDOWS = 8
_LEAST_NEW_SHARE = 0.25
_LEAST_NEW_SHARE_OF_SECOND_READING = 0.6  # a few stray notes make many new windows, but no new tune
_WINDOW_MASK = (1 << 6 * 8) - 1  # six intervals, of a byte each


def choose_voices(voices: list[Voice]) -> list[tuple[Voice, float]]:
    """The chosen voices, lead first, each with its salience."""
    lead = max(voices, key=lambda voice: (not voice.reduced, voice.rank))
    others = sorted((voice for voice in voices if voice is not lead), key=lambda voice: (voice.reduced, -voice.rank))
    lead_salience = probability(lead.tune_log_odds + _LEAD_LOG_ODDS)
    chosen = [(lead, lead_salience)]
    if not others:
        return chosen
    owners = np.zeros(4 << sum(len(voice.notes) for voice in voices).bit_length(), np.int32)
    _claim_windows(lead.notes, 1, owners, 0.0)
    for number, voice in enumerate(others, 2):
        least_new_share = _LEAST_NEW_SHARE_OF_SECOND_READING if voice.second_reading else _LEAST_NEW_SHARE
        if _claim_windows(voice.notes, number, owners, least_new_share):
            salience = probability(best_stretch_log_odds(voice)) * min(1.0, voice.prominence / lead.prominence)
            chosen.append((voice, min(salience, lead_salience)))
    return chosen


@borrowing_kernel
def _claim_windows(notes: Records, number: int, owners: NDArray[np.int32], least_new_share: float) -> bool:
    """Whether enough of the voice's runs of intervals are new, unlike a doubling's or an echo's. If so, it takes them.

    `owners` is a hash table of runs. An entry is twice the number of the voice that last had it, plus 1 if taken.
    """
    new = distinct = 0
    for claiming in (False, True):
        window = 0
        for index in range(1, len(notes)):
            window = (window << 8 | (notes[index]["pitch"] - notes[index - 1]["pitch"]) & 0xFF) & _WINDOW_MASK
            slot = ((window ^ window >> 23) * 0x2545F4914F6CDD1D >> 32) & (len(owners) - 1)
            if index >= 6 and (claiming or owners[slot] >> 1 != number):
                distinct += 1
                new += not owners[slot] & 1
                owners[slot] = 2 * number | owners[slot] & 1 | claiming
        if least_new_share and new < max(_FEWEST_NEW_WINDOWS, least_new_share * distinct):
            return False
        least_new_share = 0.0
    return True
