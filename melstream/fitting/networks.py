"""Trains one of the small networks, and writes it in the form that the package reads."""

import json
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier


def fit_network(path: Path, features: NDArray[np.float32], truth: NDArray[np.bool_], model: MLPClassifier) -> str:
    """Train on standardised features, a row an example, and save with the standardising folded into the weights."""
    mean, spread = features.mean(0, dtype=float), features.std(0, dtype=float) + 1e-9
    scaled = ((features - mean) / spread).astype(np.float32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(scaled, truth)
    weights = model.coefs_[0].T / spread
    rows = np.column_stack([weights, model.intercepts_[0] - weights @ mean, model.coefs_[1]])
    lines = ",\n".join(json.dumps(row) for row in rows.round(5).tolist())
    path.write_text(f'{{"bias": {model.intercepts_[1][0]:.5f}, "units": [\n{lines}\n]}}\n')
    return f"{path.name}: {len(truth):,} examples, {model.score(scaled, truth):.3f} of them fitted"
