"""The methods under comparison, behind one interface: built from the originals, each then scores them for a query."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from melstream.melody import Melody
from melstream.methods.bmm_det import AUTHORS_SWITCHES, BmmDet, Switches
from melstream.methods.notes import Notes
from melstream.search import Catalogue, Model

Scores = NDArray[np.float64]
"""One for each original; `UNSEEN` where the method did not compare or did not list it."""
Detector = Callable[[Melody], Scores]

UNSEEN = -np.inf


class Clusters(Protocol):
    def assign(self, song: Notes) -> int: ...


def bmm_det(originals: Sequence[Melody], switches: Switches = AUTHORS_SWITCHES) -> Detector:
    """BMM-Det against every original."""
    scorer = BmmDet(map(Notes.from_melody, originals), switches)
    return lambda query: scorer.scores(Notes.from_melody(query))


def within_cluster(
    originals: Sequence[Notes], clusters: Clusters, labels: Sequence[int], switches: Switches = AUTHORS_SWITCHES
) -> Detector:
    """BMM-Det against the originals in the query's cluster."""
    scorer, label_array = BmmDet(originals, switches), np.array(labels)

    def detect(query: Melody) -> Scores:
        notes, scores = Notes.from_melody(query), np.full(len(originals), UNSEEN)
        members = np.flatnonzero(label_array == clusters.assign(notes))
        scores[members] = scorer.scores(notes, members)
        return scores

    return detect


def default_search(originals: Sequence[Melody]) -> Detector:
    """melstream's own search, which lists its ten best."""
    catalogue = build_catalogue(originals)

    def detect(query: Melody) -> Scores:
        scores = np.full(len(originals), UNSEEN)
        for hit in catalogue.search(query):
            scores[hit.number] = hit.score
        return scores

    return detect


def build_catalogue(works: Sequence[Melody]) -> Catalogue:
    """The works, numbered from 0, as a monitor holds them after a refit."""
    catalogue = Catalogue.of(works, Model.initial())
    return catalogue.with_model(catalogue.refit())
