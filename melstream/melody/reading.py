"""From a file's bytes to its melody lines."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.formats import read_score
from melstream.melody.choosing import choose_voices
from melstream.melody.chords import group_chords
from melstream.melody.ensemble import empty_ensemble, ensemble_of
from melstream.melody.joining import joined_voices
from melstream.melody.medley import join_members
from melstream.melody.model import Line, Melody
from melstream.melody.naming import line_names
from melstream.melody.voices import Voice, main_voice, other_voices, reduced_voices
from melstream.midi import Score
from melstream.midi.records import Records

EXTRACTOR_VERSION = 2
"""Rises whenever the same file would give other lines, so that stored works are extracted again."""
MANY_PARTS = 1024
"""In a file with more parts than this, those too short to hold a tune are passed over."""

_FEWEST_NOTES = 14
_SHORTEST_NOTE_BEATS = 1 / 64


def read_melody(data: bytes) -> Melody:
    """The melody lines of a file, lead first. Raises `RefusedFile`, whose message names the cause."""
    return melody_of(read_score(data))


def melody_of(score: Score) -> Melody:
    """The melody lines of a score, lead first."""
    if score.members:
        return join_members([melody_of(member) for member in score.members], score.timeline)
    parts = [group_chords(notes) for notes in _parts(score)]
    mains = [main_voice(part) for part in parts]
    best = max(range(len(parts)), key=lambda index: mains[index].rank)
    voices = mains + joined_voices(mains) if len(mains) > 1 else mains.copy()
    for index, part in enumerate(parts):
        voices += reduced_voices(part, mains[index], leads=index == best)
    if mains[best].role:
        voices += other_voices(parts[best].notes)
    chosen = choose_voices(voices)
    names = line_names(score, [voice for voice, _ in chosen])
    lines = tuple(_to_line(voice, name, salience) for (voice, salience), name in zip(chosen, names, strict=True))
    alone = len(score.notes) == len(lines[0])
    return Melody(lines, score.timeline, empty_ensemble() if alone else ensemble_of(score.notes))


def _parts(score: Score) -> list[Records]:
    notes = score.notes
    parts = [notes[first:last] for first, last in pairwise(score.part_bounds.tolist()) if first < last]
    if len(parts) > 1 and notes["track"].item(0) == notes["track"].item(-1):
        # A lone track that plays one note at a time is one part, whatever channels it uses.
        together = notes.take(notes["start"].argsort(kind="stable"))
        chords = group_chords(together)
        if chords.layered_share == 0 and len(chords.skyline) == len(together):
            return [together]
    return parts if len(parts) <= MANY_PARTS else [part for part in parts if len(part) >= _FEWEST_NOTES] or parts[:1]


def _to_line(voice: Voice, name: str, salience: float) -> Line:
    count = len(voice.notes)
    pitches, velocities = np.empty(count, np.uint8), np.empty(count, np.uint8)
    onsets_beats, durations_beats = np.empty(count), np.empty(count, np.float32)
    _unpack(voice.notes, pitches, onsets_beats, durations_beats, velocities)
    return Line(pitches, onsets_beats, durations_beats, velocities, name, salience)


@kernel
def _unpack(
    notes: Records,
    pitches: NDArray[np.uint8],
    onsets_beats: NDArray[np.float64],
    durations_beats: NDArray[np.float32],
    velocities: NDArray[np.uint8],
) -> None:
    """Fill in a line's arrays, ending each note by the next."""
    for index in range(len(notes)):
        note = notes[index]
        duration = max(note["end"] - note["start"], _SHORTEST_NOTE_BEATS)
        if index + 1 < len(notes):
            duration = min(duration, notes[index + 1]["start"] - note["start"])
        pitches[index], velocities[index] = note["pitch"], note["velocity"]
        onsets_beats[index], durations_beats[index] = note["start"], duration
