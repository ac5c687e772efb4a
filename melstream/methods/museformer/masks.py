"""Who may attend to whom. `bars` gives the bar of each music token along its last axis; True means may attend.

The columns of both masks are the music tokens, followed by one summary for each bar.
"""

import numpy as np
from numpy.typing import NDArray

STRUCTURE_RELATED_BARS = (1, 2, 4, 8, 12, 16, 24, 32)
"""How many bars back the bars lie that a token sees note by note."""


def summarisation_mask(bars: NDArray[np.int64]) -> NDArray[np.bool_]:
    """One row for each bar's summary, which sees its own bar and itself."""
    summaries = np.arange(bars.max() + 1)
    column_bars = np.concatenate((bars, np.broadcast_to(summaries, (*bars.shape[:-1], len(summaries)))), axis=-1)
    return column_bars[..., None, :] == summaries[:, None]


def aggregation_mask(bars: NDArray[np.int64], first_row: int = 0) -> NDArray[np.bool_]:
    """One row for each music token from `first_row` on.

    A token sees its own bar up to itself, all of each structure-related bar, and the summaries of the other
    earlier bars.
    """
    summaries = np.arange(bars.max() + 1)
    bars_back = summaries[:, None] - summaries
    in_detail = np.isin(bars_back, (0, *STRUCTURE_RELATED_BARS))
    in_summary = (bars_back > 0) & ~in_detail
    row_bars, count = bars[..., first_row:], bars.shape[-1]
    by_sequence = zip(
        in_detail[row_bars].reshape(-1, count - first_row, len(summaries)), bars.reshape(-1, count), strict=True
    )
    music = np.array([rows[:, columns] for rows, columns in by_sequence]).reshape(*row_bars.shape, count)
    return np.concatenate((music & np.tri(count - first_row, count, first_row, bool), in_summary[row_bars]), axis=-1)
