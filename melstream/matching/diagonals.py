"""Seeds found with no index, by laying a query against a line at every offset."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, wide
from melstream.matching.lines import FlatLines, line_symbols
from melstream.matching.query import Query, Seeds
from melstream.matching.surprise import LEVELS_PER_BIT

_SEEDS_PER_LINE = 4
_LOOK_BACK_NOTES = 16
_OTHER_INTERVAL_LEVELS = -5
_OTHER_RATIO_LEVELS = -3


def diagonal_seeds(query: Query, sources: FlatLines, lines: NDArray[np.int64]) -> Seeds:
    """For each of these source lines, the peaks of the few offsets with the best run of equal intervals and ratios."""
    surprise = query.surprise
    interval_levels = ((surprise.levels.pitch - LEVELS_PER_BIT / 2) * surprise.novelty).astype(np.int32)
    ratio_levels = (0.6 * surprise.levels.rhythm * surprise.novelty).astype(np.int32)
    return _diagonal_seeds(query.lines.pitches, *query.symbols, interval_levels, ratio_levels, sources, lines)


@kernel
def _diagonal_seeds(
    pitches: NDArray[np.uint8],
    intervals: NDArray[np.uint8],
    ratios: NDArray[np.uint8],
    interval_levels: NDArray[np.int32],
    ratio_levels: NDArray[np.int32],
    sources: FlatLines,
    lines: NDArray[np.int64],
) -> Seeds:
    seeds = np.empty((len(lines) * _SEEDS_PER_LINE, 3), np.int64)
    count, rows = 0, len(intervals)
    for line in lines:
        start, stop = sources.line_starts[line], sources.line_starts[line + 1]
        line_intervals, line_ratios = line_symbols(
            sources.pitches[start:stop], sources.gaps[start:stop], np.array([0, stop - start])
        )
        running, peaks = np.zeros(rows + stop - start, np.int32), np.zeros(rows + stop - start, np.int32)
        peak_rows = np.zeros(rows + stop - start, np.int32)
        for row in range(1, rows):
            interval, ratio, same_interval, same_ratio = (
                intervals[row],
                ratios[row],
                interval_levels[row],
                ratio_levels[row],
            )
            # Slices from 0 let the compiler see that no index is negative, and so vectorise the loop.
            run, peak, peak_row = running[rows - row :], peaks[rows - row :], peak_rows[rows - row :]
            for column in range(stop - start):
                agrees = line_intervals[column] == interval
                gain = same_interval if agrees else np.int32(_OTHER_INTERVAL_LEVELS)
                gain += same_ratio if line_ratios[column] == ratio else np.int32(_OTHER_RATIO_LEVELS)
                level = max(np.int32(run[column] + gain), np.int32(0))
                rises = agrees & (level > peak[column])
                run[column] = level
                peak_row[column] = row if rises else peak_row[column]
                peak[column] = level if rises else peak[column]
        for _ in range(_SEEDS_PER_LINE):
            best = peaks.argmax()
            if peaks[best] == 0:
                break
            peaks[best] = 0
            # The peak may lie past the passage's end, in another key, so the seed goes to the longest run before it.
            offset, longest, length = start + best - rows, 0, 0
            for note in range(peak_rows[best], max(peak_rows[best] - _LOOK_BACK_NOTES, start - offset, 0), -1):
                length = length + 1 if intervals[note] == line_intervals[note + offset - start] else 0
                if length > longest:
                    longest, seeds[count, 0], seeds[count, 1] = length, note, note + offset
                    seeds[count, 2] = wide(pitches[note]) - wide(sources.pitches[note + offset])
            count += longest > 0
    return seeds[:count]
