"""Fits the harmony network, the weights by which evidence adds up, and the chance curve, to real searches."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.neural_network import MLPClassifier

from melstream.fitting.examples import sketch, songs_on_one_loop
from melstream.fitting.networks import fit_network
from melstream.matching.agreement import FEATURE_COUNT
from melstream.matching.chance import alert_bits, rivals
from melstream.matching.weights import Weights, evidence_weights
from melstream.melody import Melody
from melstream.melody.network import shipped_network
from melstream.search import Catalogue, Model
from melstream.search.line_evidence import LineEvidence, match_lines
from melstream.search.ranking import joint_bits

MISSES_PER_FALSE_ALERT = 4.0
"""The weights trade one wrongly flagged upload in a hundred against this many missed versions in a hundred."""

_SAME_SONG_BITS = 55.0
"""Above this from lines alone, a pair labelled as unrelated is mostly one song under two titles."""
_FEWEST_EXAMPLES = 50
_FEWEST_IN_TAIL = 10
_SOFTNESS_BITS = 2.5
_DECIDED_BITS = 100.0
_TAIL_SHARES = np.geomspace(0.3, 0.02, 12)
# Covers alone would have the search all but ignore inner parts, where a short lift may still be hidden.
_BOUNDS = {
    "least_salience": (0.02, 0.3),
    "salience_bits": (0.5, 1.5),
    "trust_exponent": (0.0, 0.06),
    "bass_share": (0.6, 1.0),
    "concurrent_share": (0.3, 1.0),
    "harmony_scale": (2.0, 7.0),
    "harmony_bits": (10.0, 40.0),
}


class Search(NamedTuple):
    """What one search found. Its candidates are the works that lines were aligned with, and then the others."""

    lines: LineEvidence
    line_bits: NDArray[np.float64]
    is_source: NDArray[np.bool_]
    has_source: bool
    arranged: bool
    harmonised: NDArray[np.int64]
    """The candidates that have a column of `features`."""
    features: NDArray[np.float32]


def searches(works: Mapping[str, Melody], cases: Sequence[tuple[Melody, set[str]]]) -> Iterator[Search]:
    """Each labelled query's search, and for more unrelated pairs each work's among the others."""
    catalogue, names = Catalogue.of(works.values(), Model.initial()), np.array(list(works))
    for melody, sources in cases:
        yield _search(catalogue, melody, np.isin(names, [*sources]))
    akin = {name: sources for _, sources in cases for name in sources}
    for name, melody in works.items():
        yield _search(catalogue, melody, np.zeros(len(names), np.bool_), ~np.isin(names, [*akin.get(name, [name])]))


def invented_searches(works: Mapping[str, Melody], cases: Sequence[tuple[Melody, set[str]]]) -> Iterator[Search]:
    """Searches for sketches of the labelled queries, and for songs that share only a stock backing."""
    rng, leads = np.random.default_rng(0), [melody.lines[0] for melody in works.values()]
    catalogue, names = Catalogue.of(works.values(), Model.initial()), np.array(list(works))
    for melody, sources in cases:
        if len(melody.lines) > 1:
            yield _search(catalogue, sketch(rng, melody), np.isin(names, [*sources]))
    pairs = [songs_on_one_loop(rng, leads[first : first + 2]) for first in range(0, len(leads) - 1, 5)]
    catalogue = Catalogue.of((source for source, _ in pairs), Model.initial())
    for number, (_, query) in enumerate(pairs):
        yield _search(catalogue, query, np.zeros(len(pairs), np.bool_), np.arange(len(pairs)) == number)


def _search(
    catalogue: Catalogue, melody: Melody, is_source: NDArray[np.bool_], among: NDArray[np.bool_] | None = None
) -> Search:
    query, _, matchings, harmonies, _ = catalogue.findings(melody, among=among)
    aligned = matchings.slots.tolist()
    slots = aligned + sorted(harmonies.keys() - aligned)
    return Search(
        matchings.found,
        np.pad(matchings.scores, (0, len(slots) - len(aligned)), constant_values=-np.inf),
        is_source[slots],
        bool(is_source.any()),
        query.harmony is not None,
        np.array([slots.index(slot) for slot in harmonies], np.int64),
        np.array([passage.features for passage in harmonies.values()], np.float32).reshape(-1, FEATURE_COUNT).T,
    )


def fit_harmony(path: Path, found: Sequence[Search]) -> str:
    features = np.hstack([search.features for search in found]).T
    truth = np.concatenate([search.is_source[search.harmonised] for search in found])
    trusted = truth | (np.concatenate([search.line_bits[search.harmonised] for search in found]) < _SAME_SONG_BITS)
    if min(truth.sum(), (trusted & ~truth).sum()) < _FEWEST_EXAMPLES:
        return f"{path.name}: kept, because too few pairs have harmony"
    model = MLPClassifier((12,), alpha=10, solver="lbfgs", max_iter=300, random_state=0)
    return fit_network(path, features[trusted], truth[trusted], model)


def fit_weights(path: Path, found: Sequence[Search], works: int) -> str:
    """Minimise a smoothed count of misses and false alerts. It is bounded, so wrong labels cannot pull on it."""
    start, bar_bits = evidence_weights(), alert_bits(rivals(works, np.zeros(0)))
    versions = sum(search.has_source for search in found)
    if versions < _FEWEST_EXAMPLES:
        return f"{path.name}: weights kept, because only {versions} queries have a source"
    # A search whose outcome no weights could change is left out, to save time.
    open_cases = [
        (search, log_odds)
        for search, log_odds in zip(found, map(_log_odds, found), strict=True)
        if any(bar_bits / 2 < bits < _DECIDED_BITS for bits in _best_bits(search, log_odds, start))
    ]
    lows, highs = np.array(list(_BOUNDS.values())).T

    def weights_at(point: NDArray[np.float64]) -> Weights:
        return start._replace(**dict(zip(_BOUNDS, (lows + point * (highs - lows)).round(4).tolist(), strict=True)))

    def cost(point: NDArray[np.float64]) -> float:
        weights = weights_at(point)
        bits = np.array([_best_bits(search, log_odds, weights) for search, log_odds in open_cases]).reshape(-1, 2)
        caught, wrong = expit((bits - bar_bits) / _SOFTNESS_BITS).sum(axis=0)
        return float(100 * (MISSES_PER_FALSE_ALERT * wrong / len(found) - caught / versions))

    first = (np.array([getattr(start, name) for name in _BOUNDS]) - lows) / (highs - lows)
    options = {"eps": 0.01, "maxfun": 120}
    weights = weights_at(minimize(cost, first, method="L-BFGS-B", bounds=[(0, 1)] * len(first), options=options).x)
    return _write(path, weights, *_BOUNDS)


def fit_curve(path: Path, found: Sequence[Search], works: int) -> str:
    """A straight line through the logarithm of the share of searches whose best unrelated work reaches each score.

    Lone tunes give the whole curve, and arrangements their own slope.
    """
    weights, changes = evidence_weights(), dict[str, float]()
    for arranged, names in ((False, ("bits_per_halving", "certain_bits")), (True, ("arranged_bits_per_halving",))):
        chosen = (search for search in found if search.arranged == arranged)
        best = np.array([_best_bits(search, _log_odds(search), weights)[1] for search in chosen])
        best = best[best < _SAME_SONG_BITS]
        if np.count_nonzero(np.isfinite(best)) * _TAIL_SHARES[-1] >= _FEWEST_IN_TAIL:
            halvings = np.log2(works / -np.log1p(-_TAIL_SHARES))
            line = np.polyfit(halvings, np.quantile(best, 1 - _TAIL_SHARES), 1).round(2).tolist()
            changes |= dict(zip(names, line, strict=False))
    if not changes:
        return f"{path.name}: curve kept, because too few searches found an unrelated work"
    return _write(path, weights._replace(**changes), *changes)


def _log_odds(search: Search) -> NDArray[np.float64]:
    log_odds = np.full(len(search.line_bits), -np.inf)
    log_odds[search.harmonised] = shipped_network("harmony").log_odds(np.ascontiguousarray(search.features))
    return log_odds


def _best_bits(search: Search, log_odds: NDArray[np.float64], weights: Weights) -> tuple[float, float]:
    """The score of the best source, and of the best other work."""
    line_bits, aligned = search.line_bits.copy(), match_lines(search.lines, weights).scores
    line_bits[: len(aligned)] = aligned
    bits, _ = joint_bits(line_bits, log_odds, weights.harmony_bits, weights.harmony_scale)
    return bits[search.is_source].max(initial=-np.inf), bits[~search.is_source].max(initial=-np.inf)


def _write(path: Path, weights: Weights, *changed: str) -> str:
    path.write_text(json.dumps(weights._asdict(), indent=2) + "\n")
    return f"{path.name}: " + ", ".join(f"{name} {getattr(weights, name):g}" for name in changed)
