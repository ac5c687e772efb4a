"""Scores every clustering of whole songs against known tune families."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from melstream.evaluation.copies import EDITS, medley
from melstream.evaluation.detectors import build_catalogue
from melstream.evaluation.iris import FUZZY_METHODS
from melstream.evaluation.report import Cell, Finding, Table
from melstream.melody import Melody
from melstream.methods import validity
from melstream.methods.dtw_clusters import NOISE, DtwClusters
from melstream.methods.notes import Notes
from melstream.methods.song_clusters import MAX_K, SongClusters
from melstream.methods.spectral import split_families
from melstream.methods.spectral.graph import Graph

FUZZINESS = 1.1
"""m for song vectors. In their 256 dimensions the paper's 2 or 3 draws every centre to the mean."""

_MEASURES = {
    "Purity": validity.purity,
    "Inverse purity": validity.inverse_purity,
    "Entropy": validity.entropy,
    "F": validity.f_measure,
    "F2": validity.fn_measure,
}


def script_families(originals: Sequence[Melody], random: Generator) -> tuple[list[Melody], list[int]]:
    """Families of five: each of the first 20 originals and four copies. Returns the songs and their families."""
    families = [[original, *(edit(original, random) for _, edit in EDITS)] for original in originals[:MAX_K]]
    return [song for family in families for song in family], np.repeat(range(len(families)), len(EDITS) + 1).tolist()


def compare_clusterings(songs: Sequence[Melody], families: Sequence[Hashable], origin: str) -> Iterator[Finding]:
    """`families` names each song's family, and `origin` says where they come from."""
    firsts = [songs[families.index(family)] for family in dict.fromkeys(families)]
    medleys = [medley(one, other) for one, other in zip(firsts[::2], firsts[1::2], strict=False)]
    clusterings = _cluster_songs(songs, len(firsts)) | _cluster_alerts(songs, medleys)
    rows: list[list[Cell]] = []
    for name, labels in clusterings.items():
        table = validity.contingency_table(labels, families)
        rows.append([name, len(table), *(measure(table) for measure in _MEASURES.values())])
    yield Table(
        "families",
        f"{len(songs)} songs in {len(firsts)} {origin} tune families",
        f"The graph of alerts also holds {len(medleys)} medleys of two families each, which are not scored. A song "
        "with no alert, or that DBSCAN calls noise, is a cluster of its own. Lower entropy is better. F2 is the "
        "reconstructed Fn-Measure with a weight of 1: use it only to break ties in F.",
        ["Clustering", "Clusters", *_MEASURES],
        rows,
    )


def _cluster_songs(songs: Sequence[Melody], family_count: int) -> dict[str, Sequence[Hashable]]:
    notes = [Notes.from_melody(song) for song in songs]
    at_elbow, at_count = SongClusters.fit(notes), SongClusters.fit(notes, min(family_count, MAX_K))
    vectors, centres = np.array([at_count.vector(song) for song in notes]), at_count.centres.astype(np.float64)
    dbscan_labels = DtwClusters.fit(notes).labels.tolist()
    return {
        "K-means, K at the elbow": [at_elbow.assign(song) for song in notes],
        f"K-means, K = {len(centres)}": [at_count.assign(song) for song in notes],
        **{name: method(vectors, centres, FUZZINESS).labels.tolist() for name, method in FUZZY_METHODS.items()},
        "DBSCAN over DTW": [~song if label == NOISE else label for song, label in enumerate(dbscan_labels)],
    }


def _cluster_alerts(songs: Sequence[Melody], medleys: Sequence[Melody]) -> dict[str, Sequence[Hashable]]:
    works = [*songs, *medleys]
    catalogue = build_catalogue(works)
    hits = ((number, hit) for number, work in enumerate(works) for hit in catalogue.search(work, before=number))
    # Identical works are flagged however plain they are, so a score may be negative.
    alerts = [(number, hit.number, max(hit.score, 1.0)) for number, hit in hits if hit.flagged]
    later, earlier, scores = np.array(alerts).reshape(-1, 3).T
    components = Graph(len(works), later.astype(np.int64), earlier.astype(np.int64), scores).components()
    family_of = {work: family[0] for family in split_families(alerts) for work in family}
    return {
        "Alerts, connected components": components[: len(songs)].tolist(),
        "Alerts, normalized cut": [family_of.get(song, song) for song in range(len(songs))],
    }
