"""Well-known public-domain tunes, and a way to write notes as MIDI, for the demo and the tests."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import mido

TICKS_PER_BEAT = 480

_PITCH_CLASSES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}


@dataclass(frozen=True, slots=True)
class Note:
    pitch: int
    onset_beats: float
    duration_beats: float
    velocity: int = 90


@dataclass(frozen=True, slots=True)
class Track:
    notes: Sequence[Note]
    channel: int = 0
    """Counted from 0, so drums are on 9."""
    program: int = 0
    name: str = ""


@dataclass(frozen=True, slots=True)
class Tune:
    title: str
    composer: str
    notes: tuple[Note, ...]
    beats_per_bar: int = 4
    beats_per_minute: float = 110

    def to_midi(self) -> bytes:
        return write_midi([Track(self.notes)], self.beats_per_minute, self.beats_per_bar)


def transposed(notes: Iterable[Note], semitones: int) -> tuple[Note, ...]:
    return tuple(replace(note, pitch=note.pitch + semitones) for note in notes)


def retimed(notes: Sequence[Note], start_beats: float = 0.0, stretch: float = 1.0) -> tuple[Note, ...]:
    """The notes with the first moved to `start_beats`, and every length multiplied by `stretch`."""
    return tuple(
        replace(
            note,
            onset_beats=start_beats + (note.onset_beats - notes[0].onset_beats) * stretch,
            duration_beats=note.duration_beats * stretch,
        )
        for note in notes
    )


def end_beats(notes: Iterable[Note]) -> float:
    return max((note.onset_beats + note.duration_beats for note in notes), default=0.0)


def joined(*passages: Sequence[Note]) -> tuple[Note, ...]:
    """The passages one after another, from beat 0."""
    notes: tuple[Note, ...] = ()
    for passage in passages:
        notes += retimed(passage, end_beats(notes))
    return notes


def write_midi(tracks: Iterable[Track], beats_per_minute: float = 120, beats_per_bar: int = 4) -> bytes:
    """A format 1 file: a track for tempo and metre, then the given ones."""
    conductor = [
        mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(beats_per_minute)),
        mido.MetaMessage("time_signature", numerator=beats_per_bar, denominator=4),
    ]
    buffer = io.BytesIO()
    midi_tracks = [mido.MidiTrack(conductor), *map(write_track, tracks)]
    mido.MidiFile(ticks_per_beat=TICKS_PER_BEAT, tracks=midi_tracks).save(file=buffer)
    return buffer.getvalue()


def write_track(track: Track) -> mido.MidiTrack:
    events = []
    for note in track.notes:
        start = round(note.onset_beats * TICKS_PER_BEAT)
        end = max(start + 1, round((note.onset_beats + note.duration_beats) * TICKS_PER_BEAT))
        events += [(start, "note_on", note.pitch, note.velocity), (end, "note_off", note.pitch, 0)]
    messages = mido.MidiTrack([mido.Message("program_change", channel=track.channel, program=track.program)])
    if track.name:
        # UTF-8 by way of mido's default, since its choice of charset is a global that threads would share.
        messages.name = track.name.encode().decode("latin-1")
    previous = 0
    for tick, kind, pitch, velocity in sorted(events):
        messages.append(mido.Message(kind, channel=track.channel, note=pitch, velocity=velocity, time=tick - previous))
        previous = tick
    return messages


def parse_notes(text: str) -> tuple[Note, ...]:
    """Notes written like `C4:1 F#4 r:.5 Bb4`: a name or a rest, then its beats unless they stay the same."""
    notes = []
    onset_beats, duration_beats = 0.0, 1.0
    for word in text.split():
        name, _, length = word.partition(":")
        duration_beats = float(length) if length else duration_beats
        if name != "r":
            pitch = 12 * (int(name[-1]) + 1) + _PITCH_CLASSES[name[0]] + name.count("#") - name.count("b")
            notes.append(Note(pitch, onset_beats, duration_beats))
        onset_beats += duration_beats
    return tuple(notes)


TUNES = {
    "ode-to-joy": Tune(
        "Ode to Joy",
        "Ludwig van Beethoven",
        parse_notes("""
            F#4:1 F#4 G4 A4 A4 G4 F#4 E4 D4 D4 E4 F#4 F#4:1.5 E4:.5 E4:2
            F#4:1 F#4 G4 A4 A4 G4 F#4 E4 D4 D4 E4 F#4 E4:1.5 D4:.5 D4:2
            E4:1 E4 F#4 D4 E4 F#4:.5 G4 F#4:1 D4 E4 F#4:.5 G4 F#4:1 E4 D4 E4 A3 F#4:2
            F#4:1 G4 A4 A4 G4 F#4 E4 D4 D4 E4 F#4 E4:1.5 D4:.5 D4:2"""),
    ),
    "greensleeves": Tune(
        "Greensleeves",
        "Traditional English",
        parse_notes("""
            r:2 E4:1 G4:2 A4:1 B4:1.5 C5:.5 B4:1 A4:2 F#4:1 D4:1.5 E4:.5 F#4:1
            G4:2 E4:1 E4:1.5 D#4:.5 E4:1 F#4:2 D#4:1 B3:2 E4:1
            G4:2 A4:1 B4:1.5 C5:.5 B4:1 A4:2 F#4:1 D4:1.5 E4:.5 F#4:1
            G4:1.5 F#4:.5 E4:1 D#4:1.5 C#4:.5 D#4:1 E4:3 E4
            D5 D5:1.5 C#5:.5 B4:1 A4:2 F#4:1 D4:1.5 E4:.5 F#4:1 G4:2 E4:1 E4:1.5 D#4:.5 E4:1 F#4:2 D#4:1 B3:3
            D5 D5:1.5 C#5:.5 B4:1 A4:2 F#4:1 D4:1.5 E4:.5 F#4:1 G4:1.5 F#4:.5 E4:1 D#4:1.5 C#4:.5 D#4:1 E4:3"""),
        beats_per_bar=3,
        beats_per_minute=140,
    ),
    "auld-lang-syne": Tune(
        "Auld Lang Syne",
        "Traditional Scottish",
        parse_notes("""
            r:3 C4:1 F4:1.5 E4:.5 F4:1 A4 G4:1.5 F4:.5 G4:1 A4 F4:1.5 F4:.5 A4:1 C5 D5:3
            D5:1 C5:1.5 A4:.5 A4:1 F4 G4:1.5 F4:.5 G4:1 A4:.5 G4 F4:1.5 D4:.5 D4:1 C4 F4:3
            D5:1 C5:1.5 A4:.5 A4:1 F4 G4:1.5 F4:.5 G4:1 D5 C5:1.5 A4:.5 A4:1 C5 D5:3
            F5:1 C5:1.5 A4:.5 A4:1 F4 G4:1.5 F4:.5 G4:1 A4:.5 G4 F4:1.5 D4:.5 D4:1 C4 F4:3"""),
        beats_per_minute=96,
    ),
    "oh-susanna": Tune(
        "Oh! Susanna",
        "Stephen Foster",
        parse_notes("""
            r:3 C4:.5 D4 E4:1 G4 G4:1.5 A4:.5 G4:1 E4 C4:1.5 D4:.5 E4:1 E4 D4 C4 D4:3
            C4:.5 D4 E4:1 G4 G4:1.5 A4:.5 G4:1 E4 C4:1.5 D4:.5 E4:1 E4 D4 D4 C4:4
            F4:2 F4 A4:1 A4:2 A4:1 G4 G4 E4 C4 D4:3
            C4:.5 D4 E4:1 G4 G4:1.5 A4:.5 G4:1 E4 C4:1.5 D4:.5 E4:1 E4 D4 D4 C4:3"""),
        beats_per_minute=170,
    ),
    "minuet-in-g": Tune(
        "Minuet in G",
        "Christian Petzold",
        parse_notes("""
            D5:1 G4:.5 A4 B4 C5 D5:1 G4 G4 E5 C5:.5 D5 E5 F#5 G5:1 G4 G4
            C5 D5:.5 C5 B4 A4 B4:1 C5:.5 B4 A4 G4 F#4:1 G4:.5 A4 B4 G4 A4:3
            D5:1 G4:.5 A4 B4 C5 D5:1 G4 G4 E5 C5:.5 D5 E5 F#5 G5:1 G4 G4
            C5 D5:.5 C5 B4 A4 B4:1 C5:.5 B4 A4 G4 A4:1 B4:.5 A4 G4 F#4 G4:3"""),
        beats_per_bar=3,
    ),
    "fur-elise": Tune(
        "Für Elise",
        "Ludwig van Beethoven",
        parse_notes("""
            r:2 E5:.5 D#5 E5 D#5 E5 B4 D5 C5 A4:1 r:.5 C4 E4 A4 B4:1 r:.5 E4 G#4 B4 C5:1 r:.5 E4
            E5 D#5 E5 D#5 E5 B4 D5 C5 A4:1 r:.5 C4 E4 A4 B4:1 r:.5 E4 C5 B4 A4:1 r:.5
            B4 C5 D5 E5:1.5 G4:.5 F5 E5 D5:1.5 F4:.5 E5 D5 C5:1.5 E4:.5 D5 C5 B4:3"""),
        beats_per_bar=3,
        beats_per_minute=130,
    ),
    "korobeiniki": Tune(
        "Korobeiniki",
        "Traditional Russian",
        parse_notes("""
            E5:1 B4:.5 C5 D5:1 C5:.5 B4 A4:1 A4:.5 C5 E5:1 D5:.5 C5 B4:1.5 C5:.5 D5:1 E5 C5 A4 A4:2
            D5:1.5 F5:.5 A5:1 G5:.5 F5 E5:1.5 C5:.5 E5:1 D5:.5 C5 B4:1 B4:.5 C5 D5:1 E5 C5 A4 A4:2
            D5:1.5 F5:.5 A5:1 G5:.5 F5 E5:1.5 C5:.5 E5:1 D5:.5 C5 B4:1 B4:.5 C5 D5:1 E5 C5 A4 A4:2"""),
        beats_per_minute=140,
    ),
    "silent-night": Tune(
        "Silent Night",
        "Franz Xaver Gruber",
        parse_notes("""
            G4:1.5 A4:.5 G4:1 E4:3 G4:1.5 A4:.5 G4:1 E4:3 D5:2 D5:1 B4:3 C5:2 C5:1 G4:3
            A4:2 A4:1 C5:1.5 B4:.5 A4:1 G4:1.5 A4:.5 G4:1 E4:3 A4:2 A4:1 C5:1.5 B4:.5 A4:1 G4:1.5 A4:.5 G4:1 E4:3
            D5:2 D5:1 F5:1.5 D5:.5 B4:1 C5:3 E5 C5:1.5 G4:.5 E4:1 G4:1.5 F4:.5 D4:1 C4:6"""),
        beats_per_bar=3,
        beats_per_minute=96,
    ),
    "londonderry-air": Tune(
        "Londonderry Air",
        "Traditional Irish",
        parse_notes("""
            r:2.5 B3:.5 C4 D4 E4:1.5 D4:.5 E4 A4 G4 E4 D4 C4 A3:1 r:.5 C4 E4 F4 G4:1.5 A4:.5 G4 E4 C4 E4 D4:2 r:.5
            B3 C4 D4 E4:1.5 D4:.5 E4 A4 G4 E4 D4 C4 A3:1 r:.5 B3 C4 D4 E4:1.5 F4:.5 E4 D4 C4 D4 C4:2 r:.5
            G4 A4 B4 C5:1.5 B4:.5 B4 A4 G4 A4 G4 E4 C4:1 r:.5 G4 A4 B4 C5:1.5 B4:.5 B4 A4 G4 E4 D4:2"""),
        beats_per_minute=66,
    ),
}
