"""Works that resemble a query as a whole: in outline, or note for note."""

import numpy as np

from melstream.matching.outline import lead_outline, outline_distances
from melstream.matching.query import Query
from melstream.search.routers import Scope
from melstream.search.works import Works, fingerprint

_NEAREST_OUTLINES = 32
_MOST_IDENTICAL = 4
_MOST_STEPS_APART = 2
_LEAST_SHARE_IN_TIME = 0.9


def near_outlines(query: Query, works: Works, scope: Scope) -> dict[int, int]:
    """The slots of the works whose outlines are nearest to the query's, with their squared distances."""
    outline = lead_outline(query.lines, query.symbols)
    if not outline.any():
        return {}
    distances = outline_distances(outline, works["outlines"][: scope.stop_slot])
    near = scope.admitted(np.flatnonzero(distances < 0.8 * np.square(outline, dtype=np.int32).sum()))
    if len(near) > _NEAREST_OUTLINES:
        # Among equally near works the earliest win.
        near = near[
            np.argpartition(distances[near].astype(np.int64) << 32 | near, _NEAREST_OUTLINES)[:_NEAREST_OUTLINES]
        ]
    return dict(zip(near.tolist(), distances[near].tolist(), strict=True))


def identical_slots(query: Query, works: Works, scope: Scope) -> list[int]:
    """The earliest works whose lead line has the query's pitches and, at some one tempo, its rhythm."""
    gaps = query.lines.gaps[1 : query.lines.line_starts[1]].astype(np.int16)
    slots: list[int] = []
    for slot in scope.admitted(np.flatnonzero(works["fingerprints"] == fingerprint(query.lines))).tolist():
        steps = gaps - works["gaps"][works.first_note(slot) + 1 :][: len(gaps)]
        if len(gaps) and (np.abs(steps - np.median(steps)) <= _MOST_STEPS_APART).mean() >= _LEAST_SHARE_IN_TIME:
            slots.append(slot)
        if len(slots) == _MOST_IDENTICAL:
            break
    return slots
