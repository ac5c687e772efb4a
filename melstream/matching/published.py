"""BMM-Det's matched segments in the form of the default method's passages."""

import numpy as np

from melstream.matching.bipartite import Edge, Side
from melstream.matching.lines import flatten, symbols_of
from melstream.melody import Melody
from melstream.methods.bmm_det import match_segments
from melstream.methods.notes import Notes


def segment_edges(query: Melody, source: Melody) -> tuple[Edge, ...]:
    """Each segment's notes are paired in order. Its weight is BMM-Det's, and is not in bits."""
    lead, source_lead = flatten(query.lines[:1]), flatten(source.lines[:1])
    ratios, source_ratios = symbols_of(lead).ratios, symbols_of(source_lead).ratios
    edges = []
    for segment in match_segments(Notes.from_melody(query), Notes.from_melody(source)):
        notes, source_notes = np.array(list(zip(segment.query_notes, segment.source_notes, strict=False))).T
        shifts = lead.pitches[notes].astype(int) - source_lead.pitches[source_notes]
        semitones = int(np.sort(shifts)[len(shifts) // 2])
        edges.append(
            Edge(
                Side(0, notes, lead.onsets_beats[notes]),
                Side(0, source_notes, source_lead.onsets_beats[source_notes]),
                semitones,
                same_pitch=shifts == semitones,
                same_rhythm=ratios[notes] == source_ratios[source_notes],
                note_bits=np.zeros(len(notes), np.float32),
                place_bits=0.0,
                weight_bits=segment.weight,
            )
        )
    return tuple(edges)
