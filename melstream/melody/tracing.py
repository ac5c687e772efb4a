"""Follows one voice through a part that plays several notes at a time.

A network gives each note its log-odds of being the tune's. The Viterbi algorithm then finds the sequence of notes,
at most one to a chord, whose log-odds add up to most after paying for leaps and overlaps. Unlike a skyline, it
may rest while the accompaniment plays on.
"""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, unsigned
from melstream.melody.chords import Chords
from melstream.melody.cues import describe_notes
from melstream.melody.network import Network, evaluate
from melstream.midi.records import Records
from melstream.vectors import VECTOR_BYTES, greatest, lanes_reaching, larger, load, where_above, zeros_for

_NOTE_REWARD = 1.9
_LEAST_LOG_ODDS = -3.0
_FREE_LEAP_SEMITONES = 2
_COST_PER_SEMITONE = 0.16
_COST_PER_OVERLAPPING_BEAT = 1.0
_FRESH_START_COST = 4.0
_PREDECESSORS = VECTOR_BYTES // 8


@kernel
def trace_voice(chords: Chords, network: Network) -> NDArray[np.int64]:
    """The indices into `chords.notes` of the voice most like a tune, in order. There may be none."""
    return _best_path(chords.notes, chords.bounds, evaluate(network, describe_notes(chords)))


@kernel
def _best_path(notes: Records, bounds: NDArray[np.int64], log_odds: NDArray[np.float32]) -> NDArray[np.int64]:
    # A state is a note worth considering. State 0 is the empty path.
    state_notes, links = np.empty(len(notes) + 1, np.int64), np.empty(len(notes) + 1, np.int64)
    # These have room before state 0, so that any state's predecessors are one vector.
    size = _PREDECESSORS + len(notes) + 1
    scores, pitches, ends = np.empty(size), np.empty(size), np.empty(size)
    for place in range(_PREDECESSORS + 1):
        scores[place], pitches[place], ends[place] = -np.inf, 0.0, 0.0
    states, best, best_score = 1, 0, 0.0
    for chord in range(len(bounds) - 1):
        earlier_states, earlier_best = states, best
        fresh_score = best_score - (_FRESH_START_COST if best else 0.0)
        for index in range(bounds[chord], bounds[chord + 1]):
            if log_odds[unsigned(index)] < _LEAST_LOG_ODDS:
                continue
            note, zeros = notes[unsigned(index)], zeros_for(scores)
            intervals, previous_ends = load(pitches, earlier_states) - note["pitch"], load(ends, earlier_states)
            leaps = larger(larger(intervals, zeros - intervals) - _FREE_LEAP_SEMITONES, 0)
            overlaps = larger(where_above(previous_ends, note["end"], note["end"], previous_ends) - note["start"], 0)
            overlap_costs = where_above(overlaps, 0.5, 0.5, overlaps) * _COST_PER_OVERLAPPING_BEAT
            linked = load(scores, earlier_states) - leaps * _COST_PER_SEMITONE - overlap_costs
            top, state, place = greatest(linked), unsigned(states), unsigned(_PREDECESSORS + states)
            link = earlier_states - _PREDECESSORS + lanes_reaching(linked, top)[0]
            state_notes[state], links[state] = index, link if top > fresh_score else earlier_best
            score = max(top, fresh_score) + log_odds[unsigned(index)] + _NOTE_REWARD
            scores[place], pitches[place], ends[place] = score, note["pitch"], note["end"]
            best, best_score = states if score > best_score else best, max(score, best_score)
            states += 1
    path = np.empty(len(notes), np.int64)
    first = len(notes)
    while best:
        first -= 1
        path[first], best = state_notes[best], links[best]
    return path[first:]
