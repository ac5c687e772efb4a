"""Aligning some works again gives what aligning everything at once would."""

import numpy as np

from melstream.matching.diagonals import diagonal_seeds
from melstream.matching.weights import evidence_weights
from melstream.melody import read_melody
from melstream.search import Catalogue, Model
from melstream.search.line_evidence import line_evidence, match_lines, updated
from melstream.tunes import TUNES


def summary(found):
    matchings = match_lines(found, evidence_weights())
    edges = [edge for work in range(len(matchings.slots)) for edge in matchings.edges(work, 0)]
    return matchings.scores.tolist(), [(edge.source.notes.tolist(), edge.note_bits.tolist()) for edge in edges]


def test_fresh_evidence_takes_the_place_of_a_works_first():
    melodies = [read_melody(tune.to_midi()) for tune in TUNES.values()]
    query, works, *_ = Catalogue.of(melodies, Model.initial()).findings(melodies[1])
    seeds = diagonal_seeds(query, works.lines, works.lines_in(np.arange(works.slots)))
    own = (works.first_note(1) <= seeds[:, 1]) & (seeds[:, 1] < works.first_note(2))
    first = line_evidence(query, works, np.concatenate([seeds[~own], seeds[own][-1:]]))

    again = updated(first, line_evidence(query, works, seeds[own]), [1])

    assert summary(again) == summary(line_evidence(query, works, seeds)) != summary(first)
