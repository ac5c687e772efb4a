"""Tells the same sequence saved again from another version of the song, and both from a borrowed passage."""

import numpy as np

from melstream.matching.hit import Hit
from melstream.matching.lines import FlatLines
from melstream.matching.results import Kind
from melstream.melody.model import covered_share

_VERSION_SHARE = 0.4
_SAME_SEQUENCE_SHARE = 0.7
_SAME_ONSETS_SHARE = 0.7
_SAME_NOTES_SHARE = 0.97


def kind_of(hit: Hit, query: FlatLines, source: FlatLines, shared_share: float | None) -> Kind:
    """`shared_share` is the share of notes that the aligned frames have in common, if both works have harmony."""
    query_share = covered_share(query.onsets_beats, (edge.query.range_beats for edge in hit.edges))
    source_share = covered_share(source.onsets_beats, (edge.source.range_beats for edge in hit.edges))
    if hit.identical and len(query.saliences) == len(source.saliences) == 1 and shared_share is None:
        same = True
    elif shared_share is not None:
        same = shared_share >= _SAME_ONSETS_SHARE
    else:
        kept = np.concatenate([edge.same_pitch & edge.same_rhythm for edge in hit.edges])
        same = kept.mean() >= _SAME_NOTES_SHARE and 2 * len(kept) > max(len(query.pitches), len(source.pitches))
    if same and (hit.identical or min(query_share, source_share) >= _SAME_SEQUENCE_SHARE):
        return "same_sequence"
    return "version" if hit.identical or query_share * source_share >= _VERSION_SHARE**2 else "passage"
