"""Clustering-Det's experiment: how well and how fast each method finds the source of scripted copies."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from melstream.evaluation.copies import LIFTED, PAPER_KINDS, Copy
from melstream.evaluation.detectors import UNSEEN, Detector, Scores, bmm_det, default_search, within_cluster
from melstream.evaluation.report import Cell, Finding, Plot, Table
from melstream.melody import Melody
from melstream.methods.bmm_det import AUTHORS_SWITCHES, Switches
from melstream.methods.dtw_clusters import DtwClusters
from melstream.methods.notes import Notes
from melstream.methods.song_clusters import SongClusters

Build = Callable[[Sequence[Melody]], Detector]

SETTINGS = {
    "Authors' settings": AUTHORS_SWITCHES,
    "RelativePitch off": Switches(relative_pitch=False),
    "RelativeDuration on, k = 0.5": Switches(duration_weight=0.5),
    "RelativeDuration off, k = 0.5": Switches(relative_duration=False, duration_weight=0.5),
    "NoteDistance off": Switches(note_distance=False),
    "Downbeat on": Switches(downbeat=True),
    "MaxMatch off": Switches(max_match=False),
}

_WARM_UP_SONGS = 3
_WARM_UP_COPIES = 8
_COMPILING_SECONDS = 0.25
"""A slower search is timed again, in case it was the first to need some kernel."""


@dataclass(frozen=True, slots=True)
class Trial:
    """One method's results. Each array has one entry for each copy."""

    ranks: NDArray[np.float64]
    source_seen: NDArray[np.bool_]
    seen_shares: NDArray[np.float64]
    seconds: NDArray[np.float64]
    fit_seconds: float


def rank_of(source: int, scores: Scores) -> float:
    """From 1. Works that tie, as all the unseen ones do, share the mean of their ranks."""
    return float((scores > scores[source]).sum() + ((scores == scores[source]).sum() + 1) / 2)


def run_trial(build: Build, originals: Sequence[Melody], copies: Sequence[Copy]) -> Trial:
    """Times are CPU seconds, after small runs that import and compile what the method needs."""
    build(originals[:_WARM_UP_SONGS])
    started = time.process_time()
    detect = build(originals)
    fit_seconds = time.process_time() - started
    for copy in copies[:: len(copies) // _WARM_UP_COPIES + 1]:
        detect(copy.melody)
    rows = []
    for copy in copies:
        scores, seconds = _timed(detect, copy.melody)
        if seconds > _COMPILING_SECONDS:
            scores, seconds = _timed(detect, copy.melody)
        seen = scores > UNSEEN
        rows.append((rank_of(copy.source, scores), seen[copy.source], seen.mean(), seconds))
    ranks, source_seen, seen_shares, times = np.array(rows).T
    return Trial(ranks, source_seen > 0, seen_shares, times, fit_seconds)


def compare_methods(originals: Sequence[Melody], copies: Sequence[Copy]) -> Iterator[Finding]:
    """The elbow plot, and every method's accuracy and time."""
    elbow = SongClusters.fit([Notes.from_melody(melody) for melody in originals]).elbow
    chosen = ([elbow.chosen_k], [elbow.errors[elbow.chosen_k - 1]])
    curves = {"K-means": (elbow.k_values, elbow.errors), f"elbow, K = {elbow.chosen_k}": chosen}
    yield Plot("elbow", f"The elbow for {len(originals)} songs", "K", "Sum of squared errors", curves)
    methods: dict[str, Build] = {
        "BMM-Det": bmm_det,
        "Clustering-Det, K at the elbow": _clustering_det,
        "Clustering-Det, K = 3": partial(_clustering_det, k=3),
        "Clustering-Det, K = 10": partial(_clustering_det, k=10),
        "DBSCAN over DTW": _dbscan_det,
        "melstream default": default_search,
    }
    trials = {name: run_trial(build, originals, copies) for name, build in methods.items()}
    kinds = np.array([copy.kind for copy in copies])
    paper, rows = kinds != LIFTED, []
    for name, trial in trials.items():
        seconds = trial.seconds[paper].sum()
        saved = 1 - seconds / trials["BMM-Det"].seconds[paper].sum()
        searched = None if methods[name] is default_search else trial.seen_shares[paper].mean()
        rows.append([name, *_quality(trial, paper), searched, trial.fit_seconds, seconds, f"{saved:.0%}"])
    yield Table(
        "methods",
        f"{len(originals)} originals and a copy of each",
        "Accuracy: the source ranks first. Average Index: its mean rank. Classified: the source is among the works "
        "searched or, for melstream, among its ten best. Times are CPU seconds. Saved: search time against BMM-Det's; "
        "the paper reports 64% at 200 songs.",
        ["Method", "Accuracy", "Average Index", "Classified", "Share searched", "Fit s", "Search s", "Saved"],
        rows,
    )
    yield Table(
        "kinds",
        "Accuracy by kind of copy",
        "Pitch, rhythm and notes are the paper's kinds. Lifted: 32 notes, transposed, inside an unrelated song.",
        ["Method", *PAPER_KINDS, LIFTED, "Lifted: Average Index", "Lifted: classified"],
        [
            [name, *(_quality(trial, kinds == kind)[0] for kind in PAPER_KINDS), *_quality(trial, ~paper)]
            for name, trial in trials.items()
        ],
    )


def compare_switches(originals: Sequence[Melody], copies: Sequence[Copy]) -> Iterator[Finding]:
    """Each of the five switches changed in turn, on the paper's kinds of copy."""
    copies = [copy for copy in copies if copy.kind != LIFTED]
    clusters = SongClusters.fit([Notes.from_melody(melody) for melody in originals])
    rows = []
    for name, switches in SETTINGS.items():
        row: list[Cell] = [name]
        for build in (
            partial(bmm_det, switches=switches),
            partial(_in_song_cluster, clusters=clusters, switches=switches),
        ):
            row += _quality(run_trial(build, originals, copies), np.ones(len(copies), bool))[:2]
        rows.append(row)
    yield Table(
        "switches",
        "The five switches",
        "The authors' k is 0, at which RelativeDuration changes nothing, so it is tried at k = 0.5.",
        ["Setting", "BMM-Det: Accuracy", "BMM-Det: Index", "Clustering-Det: Accuracy", "Clustering-Det: Index"],
        rows,
    )


def _timed(detect: Detector, query: Melody) -> tuple[Scores, float]:
    started = time.process_time()
    return detect(query), time.process_time() - started


def _quality(trial: Trial, chosen: NDArray[np.bool_]) -> list[Cell]:
    return [
        values[chosen].mean() if chosen.any() else None for values in (trial.ranks == 1, trial.ranks, trial.source_seen)
    ]


def _clustering_det(originals: Sequence[Melody], k: int | None = None) -> Detector:
    return _in_song_cluster(originals, SongClusters.fit([Notes.from_melody(melody) for melody in originals], k))


def _in_song_cluster(
    originals: Sequence[Melody], clusters: SongClusters, switches: Switches = AUTHORS_SWITCHES
) -> Detector:
    songs = [Notes.from_melody(melody) for melody in originals]
    return within_cluster(songs, clusters, [clusters.assign(song) for song in songs], switches)


def _dbscan_det(originals: Sequence[Melody]) -> Detector:
    clusters = DtwClusters.fit([Notes.from_melody(melody) for melody in originals])
    return within_cluster(clusters.songs, clusters, clusters.labels.tolist())
