"""BMM-Det as published (https://github.com/xuan301/BMMDet_MPDSet).

Both melodies are cut into overlapping segments. Two segments at edit distance d are joined by an edge of weight
log(1 + exp(-d)), and the score sums the ten heaviest edges of the maximum-weight matching.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from melstream.methods import bmm_det_kernels as kernels
from melstream.methods.notes import SEGMENT_NOTES, STRIDE_NOTES, Notes, check_pair_size

_DOWNBEAT_EMPHASIS = 1.2


@dataclass(frozen=True, slots=True)
class Switches:
    """The five switches. The defaults are the authors' settings."""

    relative_pitch: bool = True
    """Compare intervals, not pitches."""
    relative_duration: bool = True
    """Compare each length's ratio to the one before, not lengths. It matters only if `duration_weight` is above 0."""
    note_distance: bool = True
    """A substitution costs the difference in pitch, not 1."""
    downbeat: bool = False
    """Each downbeat note in an edit makes it 1.2 times as dear."""
    max_match: bool = True
    """Match segments. Otherwise the score is 1 / (1 + the edit distance of the whole melodies)."""
    duration_weight: float = 0.0
    """The authors' k: a substitution also costs this many times the difference in length."""

    def __post_init__(self) -> None:
        if not 0 <= self.duration_weight < np.inf:
            raise ValueError("the duration weight must be a finite number, 0 or more")


AUTHORS_SWITCHES = Switches()


@dataclass(frozen=True, slots=True)
class SegmentMatch:
    """One edge of the matching. The ranges index each melody's notes."""

    query_notes: range
    source_notes: range
    weight: float


class BmmDet:
    """Works prepared once, to be scored against any number of queries."""

    def __init__(self, works: Iterable[Notes], switches: Switches = AUTHORS_SWITCHES) -> None:
        self._switches = switches
        features = [_features(work, switches) for work in works]
        self._features = np.concatenate([np.empty((0, 3), np.float32), *features])
        self._bounds = np.cumsum([0, *map(len, features)], dtype=np.int64)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def scores(self, query: Notes, among: ArrayLike | None = None) -> NDArray[np.float64]:
        """The score of every work or, in their order, of the works whose positions `among` lists.

        Raises `RefusedFile` if the query and one of those works exceed `notes.MAX_NOTE_PAIRS`.
        """
        chosen = slice(None) if among is None else np.asarray(among, np.int64)
        starts, stops = self._bounds[:-1][chosen].copy(), self._bounds[1:][chosen].copy()
        check_pair_size(len(query), int((stops - starts).max(initial=0)))
        score = kernels.matching_scores if self._switches.max_match else kernels.whole_scores
        return score(_features(query, self._switches), self._features, starts, stops, _pitch_cap(self._switches))


def match_segments(query: Notes, source: Notes, switches: Switches = AUTHORS_SWITCHES) -> list[SegmentMatch]:
    """The edges whose weights add up to the pair's score, heaviest first."""
    if not (len(query) and len(source)):
        return []
    if not switches.max_match:
        score = float(BmmDet([source], switches).scores(query)[0])
        return [SegmentMatch(range(len(query)), range(len(source)), score)]
    check_pair_size(len(query), len(source))
    edges = kernels.matched_edges(_features(query, switches), _features(source, switches), _pitch_cap(switches))
    query_segments, source_segments, weights = edges
    return [
        SegmentMatch(
            _segment(query, query_segments[edge]), _segment(source, source_segments[edge]), weights[edge].item()
        )
        for edge in np.lexsort((query_segments, -weights))[: kernels.EDGES_SUMMED]
    ]


def _segment(notes: Notes, number: int) -> range:
    return range(number * STRIDE_NOTES, min(number * STRIDE_NOTES + SEGMENT_NOTES, len(notes)))


def _features(notes: Notes, switches: Switches) -> NDArray[np.float32]:
    features = np.zeros((len(notes), 3), np.float32)
    features[:, kernels.PITCH] = notes.intervals() if switches.relative_pitch else notes.pitches
    if switches.duration_weight:
        lengths = notes.length_ratios() if switches.relative_duration else notes.lengths_beats
        if not np.isfinite(lengths).all():
            raise ValueError("the lengths of the notes must be finite")
        features[:, kernels.LENGTH] = switches.duration_weight * lengths
    features[:, kernels.EMPHASIS] = 1.0
    if switches.downbeat:
        if notes.downbeats is None:
            raise ValueError("the downbeat switch needs notes with downbeat flags")
        features[notes.downbeats, kernels.EMPHASIS] = _DOWNBEAT_EMPHASIS
    return features


def _pitch_cap(switches: Switches) -> np.float32:
    return np.float32(np.inf if switches.note_distance else 1.0)
