"""Clustering-Det: each song gets one vector and one cluster, and BMM-Det runs inside the query's cluster alone.

The paper does not say how segments are grouped into patterns. Here K-means groups them, on intervals and ratios
of lengths so that a change of key or tempo leaves a song's vector alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melstream.methods.elbow import Elbow, find_elbow
from melstream.methods.kmeans import fit_centres, grow_centres, nearest_centres
from melstream.methods.notes import SEGMENT_NOTES, STRIDE_NOTES, Notes

MAX_K = 20
PATTERNS = 256

MOST_FITTED_SONGS = 4_000
_MOST_FITTED_SEGMENTS = 20_000
_WIDEST_INTERVAL_SEMITONES = 12
_WIDEST_RATIO_OCTAVES = 3
_PLAIN_WIDTH = 2 * SEGMENT_NOTES


@dataclass(frozen=True, slots=True)
class SongClusters:
    """The patterns that segments are counted under, and the centres of the songs' vectors."""

    patterns: NDArray[np.float32]
    centres: NDArray[np.float32]
    elbow: Elbow

    @classmethod
    def fit(cls, songs: Sequence[Notes], k: int | None = None) -> "SongClusters":
        """Unless `k` is given, the elbow chooses among 1 to 20 clusters. With no songs, K is 1.

        K never exceeds the number of distinct songs. Downbeats and velocities count only if every song has them.
        """
        if k is not None and not 1 <= k <= MAX_K:
            raise ValueError(f"K must be between 1 and {MAX_K}")
        described = [_describe_segments(songs[index]) for index in _spread(len(songs), MOST_FITTED_SONGS)]
        described = [segments for segments in described if len(segments)]
        if not described:
            return cls(np.zeros((1, _PLAIN_WIDTH), np.float32), np.zeros((1, 1), np.float32), find_elbow([1], [0.0]))
        width = min(segments.shape[1] for segments in described)
        pooled = np.concatenate([segments[:, :width] for segments in described])
        patterns = fit_centres(pooled[_spread(len(pooled), _MOST_FITTED_SEGMENTS)], PATTERNS)
        vectors = np.array([_count_patterns(segments, patterns) for segments in described])
        fits = list(grow_centres(vectors, MAX_K))
        elbow = find_elbow(range(1, len(fits) + 1), [error for _, error in fits])
        if k is not None:
            elbow = Elbow(elbow.k_values, elbow.errors, min(k, len(fits)))
        return cls(patterns, fits[elbow.chosen_k - 1][0], elbow)

    def vector(self, song: Notes) -> NDArray[np.float32]:
        """How often each pattern occurs in the song, scaled to unit length."""
        return _count_patterns(_describe_segments(song), self.patterns)

    def assign(self, song: Notes) -> int:
        """The song's cluster, from 0 to `elbow.chosen_k - 1`."""
        return int(nearest_centres(self.vector(song)[None], self.centres)[0])

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Plain numeric arrays, as `numpy.savez` takes them."""
        errors = np.array(self.elbow.errors)
        return {"song_patterns": self.patterns, "song_centres": self.centres, "song_errors": errors}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "SongClusters":
        """The inverse of `to_arrays`. Other keys are ignored."""
        centres, errors = arrays["song_centres"], tuple(arrays["song_errors"].tolist())
        return cls(arrays["song_patterns"], centres, Elbow(tuple(range(1, len(errors) + 1)), errors, len(centres)))


def _spread(count: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, count, min(count, most), endpoint=False).astype(np.intp)


def _describe_segments(song: Notes) -> NDArray[np.float32]:
    """One row per segment: intervals, log ratios of lengths and, if known, mean downbeat flag and mean velocity."""
    places = np.arange(0, len(song), STRIDE_NOTES)[:, None] + np.arange(SEGMENT_NOTES)
    sounding, places = places < len(song), np.minimum(places, len(song) - 1)
    intervals = song.intervals().clip(-_WIDEST_INTERVAL_SEMITONES, _WIDEST_INTERVAL_SEMITONES)
    ratios = np.log2(song.length_ratios()).clip(-_WIDEST_RATIO_OCTAVES, _WIDEST_RATIO_OCTAVES)
    columns = [intervals[places] * sounding, ratios[places] * sounding]
    if song.downbeats is not None and song.velocities is not None:
        for values in (song.downbeats, song.velocities / 127):
            columns.append(values[places].mean(axis=1, where=sounding, keepdims=True))
    return np.hstack(columns, dtype=np.float32)


def _count_patterns(segments: NDArray[np.float32], patterns: NDArray[np.float32]) -> NDArray[np.float32]:
    width = min(segments.shape[1], patterns.shape[1])
    counts = np.bincount(nearest_centres(segments[:, :width], patterns[:, :width]), minlength=len(patterns))
    return (counts / max(float(np.linalg.norm(counts)), 1.0)).astype(np.float32)
