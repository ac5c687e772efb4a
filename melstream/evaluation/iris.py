"""The fuzzy-clustering paper's table of errors on Fisher's Iris data, beside ours."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix

from melstream.evaluation.report import Cell, Table
from melstream.methods import fuzzy

FUZZY_METHODS: dict[str, Callable[..., fuzzy.FuzzyClusters]] = {
    "FCM": fuzzy.fcm,
    "PCM": fuzzy.pcm,
    "FPCM": fuzzy.fpcm,
    "PFCM": fuzzy.pfcm,
    "IFCM (reconstructed)": fuzzy.ifcm,
}

_PUBLISHED_CORRECT = ([50, 47, 38], [50, 47, 39], [50, 47, 38], [50, 45, 41], [50, 45, 44])


def iris_table() -> Table:
    points, species = load_iris(return_X_y=True)
    rows = []
    for (name, method), published in zip(FUZZY_METHODS.items(), _PUBLISHED_CORRECT, strict=True):
        row: list[Cell] = [name]
        for correct in (published, correct_by_species(method(points, 3).labels, species)):
            row += [len(points) - sum(correct), "/".join(map(str, correct))]
        rows.append(row)
    return Table(
        "iris",
        "Fuzzy clustering of Iris",
        "The paper's figures are from Kim et al. (2009). Correct counts are for each species, of 50.",
        ["Method", "Paper's errors", "Paper's correct", "Errors", "Correct"],
        rows,
    )


def correct_by_species(labels: NDArray[np.intp], species: NDArray[np.intp]) -> list[int]:
    """How many of each species are in its cluster, under the best matching of clusters to species."""
    table = confusion_matrix(species, labels)
    return table[linear_sum_assignment(table, maximize=True)].tolist()
