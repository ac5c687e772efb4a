"""Fits the projection that makes signatures, and the centroids with which a new catalogue starts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from melstream.matching.frames import harmony_of
from melstream.matching.harmony import HarmonyQuery
from melstream.matching.lines import flatten, symbols_of
from melstream.matching.outline import lead_outline
from melstream.matching.roll import roll_of
from melstream.matching.signature import SIGNATURE_WIDTH, signatures_of, successions
from melstream.melody import Melody
from melstream.search.whole_clusters import shipped_centroids

_RIDGE = 3.0
_RIGHTLY_LABELLED_SHARE = 0.88
_EXCERPTS_PER_WORK = 3


def work_successions(works: Mapping[str, Melody]) -> dict[str, NDArray[np.float32]]:
    """By name, for the works that have harmony."""
    harmonies = ((name, harmony_of(roll)) for name, melody in works.items() if (roll := roll_of(melody)))
    return {name: successions(harmony, harmony.frames, 1)[0] for name, harmony in harmonies}


def fit_projection(
    path: Path, rows: Mapping[str, NDArray[np.float32]], cases: Sequence[tuple[Melody, set[str]]]
) -> str:
    """Linear discriminant analysis: the directions in which songs differ most, against how versions of one differ."""
    differences = np.array(
        [
            min(HarmonyQuery.of(harmony_of(roll)).successions - rows[source], key=lambda row: row @ row)
            for melody, sources in cases
            if (roll := roll_of(melody))
            for source in sorted(sources & rows.keys())
        ]
    )
    if len(differences) < SIGNATURE_WIDTH:
        return f"{path.name}: kept, because only {len(differences)} pairs of versions have harmony"
    distances = np.square(differences).sum(axis=1)
    differences = differences[distances <= np.quantile(distances, _RIGHTLY_LABELLED_SHARE)]
    within, songs = differences.T @ differences / len(differences), np.array(list(rows.values()))
    within += (_RIDGE * within.trace() / len(within) + 1e-9) * np.eye(len(within))
    ratios, axes = eigh(np.cov(songs.T), within, subset_by_index=[len(within) - SIGNATURE_WIDTH, len(within) - 1])
    projection = axes / np.maximum(ratios, 1e-6) ** 0.25
    projection /= np.abs(projection).max()
    np.save(path, np.vstack([projection, -songs.mean(axis=0) @ projection]).astype(np.float16))
    return f"{path.name}: {len(songs):,} works, {len(differences):,} pairs of versions"


def fit_centroids(path: Path, works: Mapping[str, Melody], rows: Mapping[str, NDArray[np.float32]]) -> str:
    """Only short tunes have outlines, so excerpts of the lead lines stand in for them."""
    rng, outlines = np.random.default_rng(0), []
    for melody in works.values():
        lead = melody.lines[0]
        for _ in range(_EXCERPTS_PER_WORK):
            places = np.arange(len(lead)) - rng.integers(max(len(lead) - 40, 1))
            lines = flatten([lead.only((places >= 0) & (places < 2 ** rng.uniform(4, 7.3)))])
            outlines.append(lead_outline(lines, symbols_of(lines)))
    usual = shipped_centroids()
    signatures = signatures_of(np.array(list(rows.values()))) if rows else usual.signatures[:0]
    with path.open("wb") as file:
        np.savez_compressed(file, **usual.refitted(np.array(outlines), signatures)._asdict())
    return f"{path.name}: {len(outlines):,} excerpts, {len(signatures):,} signatures"
