"""Seeded, invented music: unrelated melodies, and the ways that people copy and arrange them."""

import random
from dataclasses import replace

from melstream.tunes import Note, Track, end_beats, joined, transposed, write_midi

SCALES = [(0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 3, 5, 7, 9, 10), (0, 2, 4, 5, 7, 9, 10)]
STEP_WEIGHTS = {-4: 2, -3: 4, -2: 9, -1: 14, 0: 4, 1: 13, 2: 9, 3: 5, 4: 3, 5: 1}
RHYTHMS = [(1, 1), (0.5, 0.5, 1), (1, 0.5, 0.5), (1.5, 0.5), (0.5, 1, 0.5), (0.5,) * 4, (0.75, 0.25, 1), (2,)]


def melody(seed, length=None):
    """A tune in one key, of 60 to 300 notes unless `length` says otherwise. Different seeds are unrelated."""
    rng = random.Random(f"melody {seed}")
    length = length or rng.randint(60, 300)
    scale, tonic = rng.choice(SCALES), rng.randint(60, 67)
    notes, degree, onset = [], rng.randint(0, 7), 0.0
    while len(notes) < length:
        for duration in rng.choice(RHYTHMS):
            steps = [step for step in STEP_WEIGHTS if -1 <= degree + step <= 9]
            degree += rng.choices(steps, [STEP_WEIGHTS[step] for step in steps])[0]
            notes.append(Note(tonic + 12 * (degree // 7) + scale[degree % 7], onset, duration))
            onset += duration
    return tuple(notes[:length])


def notes_of(line):
    """A line that was read from a file, as notes that can be written again."""
    return tuple(map(Note, line.pitches.tolist(), line.onsets_beats.tolist(), line.durations_beats.tolist()))


def midi(notes, beats_per_minute=120):
    """The notes as a file with one part."""
    return write_midi([Track(notes)], beats_per_minute)


def song(seed, length=None, semitones=0):
    """`melody(seed, length)` as a file. The same seed in another key is a transposed copy."""
    return midi(transposed(melody(seed, length), semitones))


def lifted(source, host, start=10, count=32, at=20, semitones=3):
    """The host with `count` of the source's notes, from index `start`, put in before its note `at`."""
    return joined(host[:at], transposed(source[start : start + count], semitones), host[at:])


def played_live(notes, seed=0):
    """The notes as played without a click: off the grid, drifting in tempo, uneven in touch."""
    rng = random.Random(f"live {seed}")
    beat_times, pace = [rng.uniform(1, 4)], rng.uniform(0.85, 1.25)
    for _ in range(int(end_beats(notes)) + 1):
        beat_times.append(beat_times[-1] + pace * rng.uniform(0.95, 1.05))

    def clock(beats):
        whole = int(beats)
        return beat_times[whole] + (beats - whole) * (beat_times[whole + 1] - beat_times[whole])

    return tuple(
        Note(
            note.pitch,
            clock(note.onset_beats) + rng.uniform(-0.03, 0.03),
            note.duration_beats * pace * rng.uniform(0.8, 1.05),
            min(127, note.velocity + rng.randint(-8, 8)),
        )
        for note in notes
    )


def _harmony(tune, below):
    """For each bar of four beats, its start and the triad under `below` that shares most with the tune."""
    for start in range(0, int(end_beats(tune)), 4):
        sung = [note.pitch % 12 for note in tune if start <= note.onset_beats < start + 4]
        triads = [(root, root + third, root + 7) for root in range(below - 19, below - 7) for third in (4, 3)]
        yield start, max(triads, key=lambda triad: sum(sung.count(pitch % 12) for pitch in triad))


def _lowest(tune):
    return min(note.pitch for note in tune)


def chords(tune, velocity=70):
    """Block chords under the tune, two to a bar."""
    bars = _harmony(tune, _lowest(tune) - 2)
    return tuple(Note(pitch, start + beat, 2, velocity) for start, triad in bars for beat in (0, 2) for pitch in triad)


def arpeggios(tune, velocity=70):
    """An Alberti figure under the tune, in half beats."""
    bars = _harmony(tune, _lowest(tune) - 2)
    return tuple(
        Note(triad[(0, 2, 1, 2)[step % 4]], start + step / 2, 0.5, velocity)
        for start, triad in bars
        for step in range(8)
    )


def bass(tune):
    """Roots and fifths, one to a beat."""
    return tuple(
        Note(triad[2 * (beat % 2)], start + beat, 1) for start, triad in _harmony(tune, 50) for beat in range(4)
    )


def drums(tune):
    hits = range(2 * int(end_beats(tune)))
    hats = [Note(42, hit / 2, 0.1) for hit in hits]
    return (*hats, *(Note(38 if hit % 4 else 36, hit / 2, 0.1) for hit in hits[::2]))


def backing(tune):
    """Drums, bass, chords and a high arpeggio, on channels 9 to 12."""
    return [
        Track(drums(tune), channel=9),
        Track(bass(tune), channel=10, program=33),
        Track(chords(tune), channel=11, program=48),
        Track(transposed(arpeggios(tune), 36), channel=12, program=27),
    ]


def band(tune):
    """A file in which the tune is one of five unnamed tracks, and not the highest."""
    tracks = backing(tune)
    return write_midi([*tracks[:2], Track(tune, program=65), *tracks[2:]])


def piano(tune, accompaniment=arpeggios):
    """The tune and its accompaniment as the notes of one part. Pass them to `midi` or `played_live`."""
    return tuple(sorted((*tune, *accompaniment(tune)), key=lambda note: note.onset_beats))


def in_octaves(tune):
    """The tune and its lower octave as the notes of one part."""
    return tuple(doubled for note in tune for doubled in (note, replace(note, pitch=note.pitch - 12)))


def split(tune, notes_per_turn, players=2):
    """Tracks for instruments that take turns at the tune. Pass them to `write_midi`."""
    return [
        Track(
            [note for index, note in enumerate(tune) if index // notes_per_turn % players == player],
            channel=player,
            program=(73, 40, 56, 71)[player],
        )
        for player in range(players)
    ]
