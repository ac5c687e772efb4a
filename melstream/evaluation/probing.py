"""Fuzzy clustering in the search's own space: which clusters to probe, and whose centroids to use.

Each passage of the originals is a member of its nearest cluster. The same passage of a copy with some pitches moved
probes one or more clusters, and should find that member while reading few others.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from melstream.evaluation.copies import move_pitches
from melstream.evaluation.report import Cell, Finding, Plot, Table
from melstream.matching.lines import SYMBOL_COUNT, flatten, symbols_of
from melstream.melody import Melody
from melstream.methods.fuzzy import Matrix, ifcm, memberships, squared_distances
from melstream.methods.kmeans import nearest_centres
from melstream.search.centroids import INTERVAL_COORDINATES, PASSAGE_INTERVALS, fit_codebooks

CLUSTERS = 256
NEAREST_COUNTS = (1, 2, 4, 8, 16)
LEAST_MEMBERSHIPS = (0.05, 0.03, 0.02, 0.015, 0.01)

_FUZZINESS = 2
_MOST_PASSAGES = 10_000
_IFCM_ITERATIONS = 30


def compare_probing(originals: Sequence[Melody], random: Generator) -> Iterator[Finding]:
    """Centroids are fitted on one sample of the passages, and tried on another."""
    patterns = np.concatenate([_patterns(melody) for melody in originals])
    copied = np.concatenate([_patterns(move_pitches(melody, random)) for melody in originals])
    fitted, tried = (half[:_MOST_PASSAGES] for half in np.array_split(random.permutation(len(patterns)), 2))
    counts = np.zeros([SYMBOL_COUNT] * PASSAGE_INTERVALS)
    np.add.at(counts, tuple(patterns[fitted].T), 1)
    [(codebook, _)] = fit_codebooks(counts, INTERVAL_COORDINATES, [CLUSTERS])
    k_means = codebook.centroids.T.astype(np.float64)
    intuitive = ifcm(INTERVAL_COORDINATES[patterns[fitted]], k_means, _FUZZINESS, max_iterations=_IFCM_ITERATIONS)
    members, queries = INTERVAL_COORDINATES[patterns[tried]], INTERVAL_COORDINATES[copied[tried]]
    rows: list[list[Cell]] = []
    curves = {}
    for name, centres in (("K-means", k_means), ("IFCM (reconstructed)", intuitive.centres)):
        labels, error = nearest_centres(members, centres), squared_distances(members, centres).min(axis=1).mean()
        shares = np.bincount(labels, minlength=len(centres)) / len(labels)
        for rule, settings in _probe(squared_distances(queries, centres)).items():
            read = [100 * (probed @ shares).mean() for probed in settings.values()]
            found = [probed[range(len(labels)), labels].mean() for probed in settings.values()]
            curves[f"{name}, {rule}"] = (read, found)
            rows += ([name, error, f"{rule} {at}", *both] for at, *both in zip(settings, found, read, strict=True))
    read_label, found_label = "Members read per passage, %", "Source passage found"
    yield Table(
        "probing",
        f"Probing {len(k_means)} passage clusters",
        f"{len(tried):,} passages of four intervals, from copies with 15% of their pitches moved. The search probes "
        f"the nearest cluster. Memberships are FCM's, with m = {_FUZZINESS}.",
        ["Centroids", "Mean squared error", "Clusters probed", found_label, read_label],
        rows,
    )
    yield Plot("probing", "Probing neighbouring clusters", read_label, found_label, curves, log_x=True)


def _patterns(melody: Melody) -> NDArray[np.uint8]:
    return sliding_window_view(symbols_of(flatten(melody.lines)).intervals[1:], PASSAGE_INTERVALS)


def _probe(distances: Matrix) -> dict[str, dict[Any, NDArray[np.bool_]]]:
    """For each rule and each of its settings, the clusters that each passage probes."""
    ranks, degrees = distances.argsort(axis=1).argsort(axis=1), memberships(distances, _FUZZINESS)
    return {
        "nearest": {count: ranks < count for count in NEAREST_COUNTS},
        "membership above": {least: (ranks == 0) | (degrees > least) for least in LEAST_MEMBERSHIPS},
    }
