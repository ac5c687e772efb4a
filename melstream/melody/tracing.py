"""Follows one voice through a part that plays several notes at a time.

A network gives each note its log-odds of being the tune's. The Viterbi algorithm then finds the sequence of notes,
at most one to a chord, whose log-odds add up to most after paying for leaps and overlaps. Unlike a skyline, it
may rest while the accompaniment plays on.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.melody.chords import Chords
from melstream.melody.cues import describe_notes
from melstream.melody.network import Network, evaluate
from melstream.midi.records import Records

_NOTE_REWARD = 1.9
_LEAST_LOG_ODDS = -3.0
_FREE_LEAP_SEMITONES = 2
_COST_PER_SEMITONE = 0.16
_COST_PER_OVERLAPPING_BEAT = 1.0
_FRESH_START_COST = 4.0
_PREDECESSORS = 8


@kernel
def trace_voice(chords: Chords, network: Network) -> NDArray[np.int64]:
    """The indices into `chords.notes` of the voice most like a tune, in order. There may be none."""
    return _best_path(chords.notes, chords.bounds, evaluate(network, describe_notes(chords)))


@kernel
def _best_path(notes: Records, bounds: NDArray[np.int64], log_odds: NDArray[np.float32]) -> NDArray[np.int64]:
    # A state is a note worth considering. State 0 is the empty path.
    state_notes, links = np.zeros(len(notes) + 1, np.int64), np.zeros(len(notes) + 1, np.int64)
    scores = np.zeros(len(notes) + 1)
    states, best = 1, 0
    for chord in range(len(bounds) - 1):
        earlier_states, earlier_best = states, best
        for index in range(bounds[chord], bounds[chord + 1]):
            if log_odds[index] < _LEAST_LOG_ODDS:
                continue
            note = notes[index]
            link, score = earlier_best, scores[earlier_best] - (_FRESH_START_COST if earlier_best else 0.0)
            for state in range(max(1, earlier_states - _PREDECESSORS), earlier_states):
                previous = notes[state_notes[state]]
                leap = max(abs(note["pitch"] - previous["pitch"]) - _FREE_LEAP_SEMITONES, 0)
                overlap = max(min(previous["end"], note["end"]) - note["start"], 0.0)
                linked = scores[state] - _COST_PER_SEMITONE * leap - _COST_PER_OVERLAPPING_BEAT * min(overlap, 0.5)
                if linked > score:
                    link, score = state, linked
            state_notes[states], links[states], scores[states] = index, link, score + log_odds[index] + _NOTE_REWARD
            if scores[states] > scores[best]:
                best = states
            states += 1
    path = np.zeros(len(notes), np.int64)
    first = len(notes)
    while best:
        first -= 1
        path[first], best = state_notes[best], links[best]
    return path[first:]
