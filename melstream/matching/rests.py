"""Ends a passage where one work rests for long and the other plays on. No listener hears that as one passage."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.matching.alignment import Alignments
from melstream.matching.lines import STEPS_PER_DOUBLING, FlatLines

_LONGEST_UNSHARED_REST_BEATS = 12.0


def split_at_rests(query: FlatLines, sources: FlatLines, alignments: Alignments) -> Alignments:
    rows, firsts, stops = _pieces(query.onsets_beats, sources.onsets_beats, alignments)
    if len(rows) == len(alignments.table):
        return alignments
    table = alignments.table.take(rows)
    table["first"], table["stop"] = firsts, stops
    return alignments._replace(table=table)


@kernel
def _pieces(
    onsets: NDArray[np.float32], source_onsets: NDArray[np.float32], alignments: Alignments
) -> NDArray[np.int64]:
    """A column for each piece: its alignment's row, its first pair, and the pair after its last."""
    table, notes, source_notes = alignments
    pieces, count = np.empty((3, len(notes)), np.int64), 0
    for row in range(len(table)):
        first, stretch = table[row].first, 2 ** (table[row].tempo / STEPS_PER_DOUBLING)
        for pair in range(first + 1, table[row].stop + 1):
            if pair < table[row].stop:
                beats = onsets[notes[pair]] - onsets[notes[pair - 1]]
                source_beats = source_onsets[source_notes[pair]] - source_onsets[source_notes[pair - 1]]
                if (
                    abs(beats - stretch * source_beats)
                    <= _LONGEST_UNSHARED_REST_BEATS * max(stretch, 1.0) + 0.1 * beats
                ):
                    continue
            pieces[0, count], pieces[1, count], pieces[2, count] = row, first, pair
            count, first = count + 1, pair
    return pieces[:, :count]
