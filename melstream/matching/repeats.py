"""Where a line repeats itself. A chorus sung four times is one piece of evidence, not four."""

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel, unsigned, wide

LONGEST_RUN_NOTES = 32
_SHORTEST_RUN_NOTES = 4
_SLOTS = 4096


@kernel
def repeat_lengths(intervals: NDArray[np.uint8], line_starts: NDArray[np.int64]) -> NDArray[np.uint8]:
    """For each note, how many intervals up to it restate an earlier part of its line, in any key."""
    lengths = np.zeros(len(intervals), np.uint8)
    last_seen = np.zeros(_SLOTS, np.int32)
    for line in range(len(line_starts) - 1):
        start = line_starts[line]
        run = original = last_four = 0
        for note in range(start + 1, line_starts[line + 1]):
            original += 1
            goes_on = run > 0 and intervals[unsigned(original)] == intervals[unsigned(note)]
            run = min(run + 1, LONGEST_RUN_NOTES) if goes_on else 0
            last_four = (last_four << 5 | intervals[note]) & 0xFFFFF
            slot = last_four * 2654435761 >> 20 & _SLOTS - 1
            earlier, last_seen[slot] = wide(last_seen[slot]), note
            shared, most = 0, min(LONGEST_RUN_NOTES, earlier - start) if run < LONGEST_RUN_NOTES else 0
            while shared < most and intervals[unsigned(earlier - shared)] == intervals[unsigned(note - shared)]:
                shared += 1
            if shared > run and shared >= _SHORTEST_RUN_NOTES:
                run, original = shared, earlier
            lengths[note] = run
    return lengths
