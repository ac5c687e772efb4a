"""The Kuhn-Munkres assignment by shortest augmenting paths, callable from other kernels."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel


@kernel
def heaviest_assignment(weights: NDArray[np.float64]) -> NDArray[np.int64]:
    """The column of each row in a matching of the greatest total weight. There may be no more rows than columns."""
    rows, columns = weights.shape
    column_of, row_of = np.full(rows, -1), np.full(columns, -1)
    row_prices, column_prices = np.zeros(rows), np.zeros(columns)
    distances, reached_from = np.empty(columns), np.empty(columns, np.int64)
    barred, visited = np.zeros(columns), np.empty(columns, np.int64)
    for new_row in range(rows):
        distances[:] = np.inf
        row, nearest, visits, travelled = new_row, 0, 0, 0.0
        while row >= 0:
            # Visited columns are barred by an infinite toll, not by a branch, so that this loop is vectorised.
            base, row_weights = travelled - row_prices[row], weights[row]
            for column in range(columns):
                distance = base - row_weights[column] - column_prices[column] + barred[column]
                shorter = distance < distances[column]
                reached_from[column] = row if shorter else reached_from[column]
                distances[column] = distance if shorter else distances[column]
            travelled = np.inf
            for column in range(columns):
                distance = distances[column] + barred[column]
                if distance <= travelled and (distance < travelled or row_of[column] < 0):
                    travelled, nearest = distance, column
            barred[nearest], visited[visits] = np.inf, nearest
            visits += 1
            row = row_of[nearest]
        row_prices[new_row] += travelled
        for column in visited[:visits]:
            barred[column] = 0.0
            if column != nearest:
                row_prices[row_of[column]] += travelled - distances[column]
                column_prices[column] -= travelled - distances[column]
        while nearest >= 0:
            row = reached_from[nearest]
            row_of[nearest] = row
            nearest, column_of[row] = column_of[row], nearest
    return column_of
