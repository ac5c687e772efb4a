"""Ends a passage where one work rests for long and the other plays on. No listener hears that as one passage."""

import numpy as np

from melstream.compiling import kernel, prefetch
from melstream.matching.alignment import ALIGNMENT, Alignments
from melstream.matching.lines import STEPS_PER_DOUBLING, FlatLines

_LONGEST_UNSHARED_REST_BEATS = 12.0


@kernel
def split_at_rests(query: FlatLines, sources: FlatLines, alignments: Alignments) -> Alignments:
    (table, notes, source_notes), onsets, source_onsets = alignments, query.onsets_beats, sources.onsets_beats
    pieces, count = np.empty(len(notes), ALIGNMENT), 0
    for row in range(len(table)):
        prefetch(source_onsets, source_notes[table[row].first])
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
            pieces[count] = table[row]
            pieces[count].first, pieces[count].stop = first, pair
            count, first = count + 1, pair
    return Alignments(pieces[:count], notes, source_notes)
