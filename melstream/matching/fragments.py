"""A tune that was cut up and put back in another order is a row of exact fragments, each too short to count alone."""

import numpy as np

from melstream.compiling import kernel
from melstream.matching.alignment import Alignments
from melstream.matching.evidence import AlignmentWeights
from melstream.matching.lines import FlatLines

_FEWEST_NOTES = 4
_LEAST_EXACT_SHARE = 0.85
_WIDEST_JOINT_NOTES = 3
_JOINT_BITS = 1.0


@kernel
def price_fragments(sources: FlatLines, alignments: Alignments, evidence: AlignmentWeights) -> None:
    """Lower the price of each exact passage that adjoins a stronger one in the query, in the same key and tempo.

    Its place in the query is then given, so it pays only for its place in the source.
    """
    table, notes, _ = alignments
    exact, count = np.empty(len(table), np.int64), 0
    for row in range(len(table)):
        first, stop, same = evidence.table[row].first, evidence.table[row].stop, 0
        for pair in range(first, stop):
            same += evidence.same_pitch[pair] & evidence.same_rhythm[pair]
        exact[count] = row
        count += stop - first >= _FEWEST_NOTES and same >= _LEAST_EXACT_SHARE * (notes[stop - 1] - notes[first] + 1)
    line_first = 0
    for place in range(count):
        ours, weight = table[exact[place]], evidence.table[exact[place]]
        line_first = line_first if ours.source_line == table[exact[line_first]].source_line else place
        for other in exact[line_first : min(line_first + 256, count)]:
            theirs, stronger = table[other], evidence.table[other]
            if theirs.source_line != ours.source_line:
                break
            alike = theirs.query_line == ours.query_line and theirs.semitones == ours.semitones
            if alike and abs(theirs.tempo - ours.tempo) <= 1 and stronger.bits > weight.bits:
                joint = max(
                    notes[weight.first] - notes[stronger.stop - 1], notes[stronger.first] - notes[weight.stop - 1]
                )
                if abs(joint - 1) <= _WIDEST_JOINT_NOTES:
                    source_notes = sources.line_starts[ours.source_line + 1] - sources.line_starts[ours.source_line]
                    weight.place_bits = min(weight.place_bits, np.log2(source_notes) + _JOINT_BITS)
