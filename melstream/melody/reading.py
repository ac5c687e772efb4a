"""From a file's bytes to its melody lines."""

import heapq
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
from melstream.melody.voices import Voice, main_voice, other_voices, tuneful_stretch
from melstream.midi import Score
from melstream.midi.records import CHANNELS, Records

EXTRACTOR_VERSION = 2
"""Rises whenever the same file would give other lines, so that stored works are extracted again."""
MAX_PARTS = 1024
"""Of more parts than this, those with the fewest notes are passed over."""

_SHORTEST_NOTE_BEATS = 1 / 64
_MOST_TRACKS_NAMED = 4


def read_melody(data: bytes) -> Melody:
    """The melody lines of a file, lead first. Raises `RefusedFile`, whose message names the cause."""
    return melody_of(read_score(data))


def melody_of(score: Score) -> Melody:
    """The melody lines of a score, lead first."""
    if score.members:
        return join_members([melody_of(member) for member in score.members], score.timeline)
    parts = _parts(score)
    voices = [main_voice(part) for part in parts]
    best = max(range(len(parts)), key=lambda index: voices[index].rank)
    if len(voices) > 1:
        voices += [*joined_voices(voices), *filter(None, map(tuneful_stretch, voices))]
    if voices[best].role:
        voices += other_voices(parts[best])
    lines = tuple(_to_line(voice, salience) for voice, salience in choose_voices(voices))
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
    return parts if len(parts) <= MAX_PARTS else heapq.nlargest(MAX_PARTS, parts, key=len)


def _to_line(voice: Voice, salience: float) -> Line:
    count = len(voice.notes)
    pitches, velocities = np.empty(count, np.uint8), np.empty(count, np.uint8)
    onsets_beats, durations_beats = np.empty(count), np.empty(count, np.float32)
    one_track, one_channel = _unpack(voice.notes, pitches, onsets_beats, durations_beats, velocities)
    if one_track:
        places = [f"track {voice.notes['track'].item(0) + 1}"]
    else:
        tracks = [str(track + 1) for track in sorted(set(voice.notes["track"].tolist()))]
        places = [f"tracks {' and '.join(tracks)}" if len(tracks) <= _MOST_TRACKS_NAMED else f"{len(tracks)} tracks"]
    if one_channel:
        places.append(f"channel {voice.notes['channel'].item(0) % CHANNELS + 1}")
    if voice.role:
        places.append(voice.role)
    return Line(pitches, onsets_beats, durations_beats, velocities, ", ".join(places), salience)


@kernel
def _unpack(
    notes: Records,
    pitches: NDArray[np.uint8],
    onsets_beats: NDArray[np.float64],
    durations_beats: NDArray[np.float32],
    velocities: NDArray[np.uint8],
) -> tuple[bool, bool]:
    """Fill in a line's arrays, ending each note by the next. Returns whether it keeps to one track, and one channel."""
    one_track = one_channel = True
    for index in range(len(notes)):
        note = notes[index]
        duration = max(note["end"] - note["start"], _SHORTEST_NOTE_BEATS)
        if index + 1 < len(notes):
            duration = min(duration, notes[index + 1]["start"] - note["start"])
        pitches[index], velocities[index] = note["pitch"], note["velocity"]
        onsets_beats[index], durations_beats[index] = note["start"], duration
        one_track &= note["track"] == notes[0]["track"]
        one_channel &= note["channel"] == notes[0]["channel"]
    return one_track, one_channel
