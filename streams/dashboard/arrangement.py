"""Every part of a work, to draw and play around a match, and the parts in which a matched passage lies."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from melstream.matching.describing import ALL_PARTS
from melstream.matching.results import Span
from melstream.melody import Line
from melstream.midi import Part
from melstream.midi.records import DEFAULT_LEVEL
from melstream.midi.score import CHORD_SPREAD_BEATS
from streams.dashboard.exhibit import Exhibit, notes_of

MOST_NOTES = 60_000
MOST_PARTS = 128
"""Past either limit a browser would stall, so the work is shown by its melody lines alone."""

_DECIMALS = 3
_LEAST_SHARE = 0.1  # of a passage's notes; fewer are doubled by chance


class RollPart(msgspec.Struct, frozen=True):
    """What one player plays. Each list has one entry per note."""

    label: str
    program: int
    drums: bool
    silent: bool
    pitches: list[int]
    onsets_beats: list[float]
    durations_beats: list[float]
    velocities: list[int]


class Arrangement(msgspec.Struct, frozen=True):
    parts: list[RollPart]
    matched_parts: list[list[int]]
    """For each passage, the places in `parts` of those that play it."""


def arrangement_of(exhibit: Exhibit, spans: Sequence[Span]) -> Arrangement | None:
    """None if the work's file is not at hand, or is too large to show."""
    parts = exhibit.parts
    if not 0 < len(parts) <= MOST_PARTS or sum(len(part.notes) for part in parts) > MOST_NOTES:
        return None
    return Arrangement(
        list(map(_roll_part, parts)), [parts_playing(parts, notes_of(exhibit.melody, span)) for span in spans]
    )


def parts_playing(parts: Sequence[Part], passage: Line) -> list[int]:
    """The fewest parts that between them play the passage. A line may pass from one instrument to another."""
    pitches, onsets_beats = passage.pitches, passage.onsets_beats
    plays = np.array([_plays(part, pitches, onsets_beats) for part in parts]).reshape(len(parts), len(pitches))
    if passage.part == ALL_PARTS:
        return [place for place, part in enumerate(parts) if plays[place].any() and not part.silent]
    # Of parts in unison, take the one that the line is named after, or else one that can be heard.
    preference = np.array([0.5 * (part.label in passage.part) + 0.25 * (not part.silent) for part in parts])
    chosen: list[int] = []
    while (counts := plays.sum(axis=1)).max(initial=0) > _LEAST_SHARE * len(pitches):
        chosen.append(int((counts + preference).argmax()))
        plays &= ~plays[chosen[-1]]
    return sorted(chosen)


def velocities_as_mixed(part: Part) -> NDArray[np.int64]:
    """Each note's velocity with the part's volume folded in. A silent part gets an even one, to be playable."""
    if part.silent:
        return np.full(len(part.notes), DEFAULT_LEVEL)
    return (part.notes["velocity"].astype(np.int64) * part.notes["level"] // DEFAULT_LEVEL).clip(1, 127)


def _plays(part: Part, pitches: NDArray[np.uint8], onsets_beats: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether the part strikes each of these pitches at about that onset."""
    if part.drums or not len(pitches):
        return np.zeros(len(pitches), bool)
    # One axis for both: each pitch has a stretch of it that is longer than the work.
    stride_beats = max(part.notes["start"][-1], onsets_beats[-1]) + 1
    struck = np.sort(part.notes["pitch"] * stride_beats + part.notes["start"])
    wanted = pitches * stride_beats + onsets_beats
    return struck.searchsorted(wanted - CHORD_SPREAD_BEATS) < struck.searchsorted(wanted + CHORD_SPREAD_BEATS, "right")


def _roll_part(part: Part) -> RollPart:
    notes = part.notes
    return RollPart(
        label=part.label,
        program=part.program,
        drums=part.drums,
        silent=part.silent,
        pitches=notes["pitch"].tolist(),
        onsets_beats=notes["start"].round(_DECIMALS).tolist(),
        durations_beats=(notes["end"] - notes["start"]).round(_DECIMALS).tolist(),
        velocities=velocities_as_mixed(part).tolist(),
    )
