"""From a file's bytes to its melody lines."""

from itertools import pairwise

import numpy as np

from melstream.melody.model import Line, Melody
from melstream.midi import read_score


def read_melody(data: bytes) -> Melody:
    """The melody lines of a MIDI file, lead first. Raises `RefusedFile`, whose message names the cause."""
    score = read_score(data)
    lines = []
    for first, last in pairwise(score.part_bounds.tolist()):
        if first == last:
            continue
        notes = score.notes[first:last]
        order = np.lexsort((-notes["pitch"], notes["start"]))
        top = notes[order[np.diff(notes["start"][order], prepend=-1.0) > 0]]
        salience = len(top) / len(notes) * min(1.0, top["pitch"].mean() / 60) ** 3 * min(1.0, len(top) / 30)
        lines.append(
            Line(
                top["pitch"].astype(np.uint8),
                top["start"].copy(),
                (top["end"] - top["start"]).astype(np.float32),
                top["velocity"].astype(np.uint8),
                f"track {top['track'][0] + 1}",
                float(salience),
            )
        )
    return Melody(tuple(sorted(lines, key=lambda line: -line.salience)[:4]), score.timeline)
