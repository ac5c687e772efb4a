"""A passage in its arrangement, as a MIDI file that starts at the passage's first bar line."""

import io
from collections.abc import Iterator

import mido
import numpy as np
from numpy.typing import NDArray

from melstream.melody import Line
from melstream.midi import Part, Timeline
from melstream.midi.records import CHANNELS, DRUM_CHANNEL
from melstream.tunes import TICKS_PER_BEAT, Note, Track, write_track
from streams.dashboard.arrangement import parts_playing, velocities_as_mixed
from streams.dashboard.exhibit import Exhibit

_PITCHED_CHANNELS = [channel for channel in range(CHANNELS) if channel != DRUM_CHANNEL]
_SLOWEST_TEMPO_MICROSECONDS = 0xFFFFFF
_SLACK_BEATS = 0.05  # A note that barely overhangs the bar line is not heard in the bar.


def write_excerpt(exhibit: Exhibit, passage: Line, start_beats: float, end_beats: float) -> bytes:
    """The matched parts come first and are named so. A part that is silent in the file is kept only if it matched."""
    timeline = exhibit.melody.timeline
    start_beats = float(timeline.bar_starts_beats(start_beats)[-1])
    tracks = _tracks(exhibit, passage, start_beats, end_beats) or [_line_track(passage, start_beats)]
    conductor = mido.merge_tracks(_conductor(timeline, start_beats, end_beats))
    file = mido.MidiFile(ticks_per_beat=TICKS_PER_BEAT, tracks=[conductor, *map(write_track, tracks)])
    buffer = io.BytesIO()
    file.save(file=buffer)
    return buffer.getvalue()


def _tracks(exhibit: Exhibit, passage: Line, start_beats: float, end_beats: float) -> list[Track]:
    matched = parts_playing(exhibit.parts, passage)
    others = [place for place, part in enumerate(exhibit.parts) if place not in matched and not part.silent]
    tracks: list[Track] = []
    for place in matched + others:
        part = exhibit.parts[place]
        if notes := _notes_between(part, start_beats, end_beats):
            channel = DRUM_CHANNEL if part.drums else _channel_for(part.program, tracks)
            role = ("Matched, silent in the file: " if part.silent else "Matched: ") if place in matched else ""
            tracks.append(Track(notes, channel, part.program, role + part.label))
    return tracks


def _channel_for(program: int, tracks: list[Track]) -> int:
    """A channel of its own while there is one, and then that of the same instrument, or the last."""
    pitched = [track for track in tracks if track.channel != DRUM_CHANNEL]
    if len(pitched) < len(_PITCHED_CHANNELS):
        return _PITCHED_CHANNELS[len(pitched)]
    return next((track.channel for track in pitched if track.program == program), _PITCHED_CHANNELS[-1])


def _notes_between(part: Part, start_beats: float, end_beats: float) -> list[Note]:
    starts, ends = part.notes["start"], part.notes["end"]
    inside = ((starts >= start_beats) | (ends > start_beats + _SLACK_BEATS)) & (starts < end_beats)
    notes = part.notes[inside]
    starts, ends = (notes[edge].clip(start_beats, end_beats) - start_beats for edge in ("start", "end"))
    columns = notes["pitch"], starts, ends - starts, velocities_as_mixed(part)[inside]
    return list(map(Note, *(column.tolist() for column in columns)))


def _line_track(line: Line, start_beats: float) -> Track:
    """For a work whose file is not at hand."""
    columns = line.pitches, (line.onsets_beats - start_beats).clip(0), line.durations_beats, line.velocities
    return Track(list(map(Note, *(column.tolist() for column in columns))), name=f"Matched: {line.part}")


def _conductor(timeline: Timeline, start_beats: float, end_beats: float) -> list[list[mido.MetaMessage]]:
    tempos = [
        mido.MetaMessage("set_tempo", tempo=min(round(seconds * 1e6), _SLOWEST_TEMPO_MICROSECONDS), time=ticks)
        for ticks, seconds in _changes(timeline.tempos, start_beats, end_beats)
    ]
    metres = []
    for ticks, beats_per_bar in _changes(timeline.metres, start_beats, end_beats):
        unit = next((unit for unit in (4, 8, 16) if (beats_per_bar * unit / 4).is_integer()), 32)
        count = min(max(round(beats_per_bar * unit / 4), 1), 255)
        metres.append(mido.MetaMessage("time_signature", numerator=count, denominator=unit, time=ticks))
    return [tempos, metres]


def _changes(table: NDArray[np.float64], start_beats: float, end_beats: float) -> Iterator[tuple[int, float]]:
    """The value at the start and each later change, with the ticks since the one before."""
    rows = table[table[:, 0].searchsorted(start_beats, "right") - 1 : table[:, 0].searchsorted(end_beats)]
    ticks = np.rint((rows[:, 0] - start_beats).clip(0) * TICKS_PER_BEAT).astype(np.int64)
    return zip(np.diff(ticks, prepend=0).tolist(), rows[:, 1].tolist(), strict=True)
