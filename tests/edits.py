"""Edits that a sequencer makes in one click. Each takes a tune's notes, and returns those of one part."""

import random
from dataclasses import replace
from itertools import groupby, pairwise

from melstream.tunes import Note


def _pieces(note, steps, beats):
    """The note's time filled with short notes, whose pitches go round these steps from its own."""
    count = max(int(note.duration_beats / beats + 0.5), 1)
    length = note.duration_beats / count
    return [
        Note(note.pitch + steps[index % len(steps)], note.onset_beats + index * length, 0.9 * length, note.velocity)
        for index in range(count)
    ]


def _each(change):
    return lambda tune: sorted((new for note in tune for new in change(note)), key=lambda note: note.onset_beats)


def _filled(steps, beats):
    return _each(lambda note: _pieces(note, steps, beats))


def _divided(steps):
    return _each(lambda note: _pieces(note, steps, note.duration_beats / len(steps)))


def _echoed(beats, *shares):
    return _each(
        lambda note: [
            replace(note, onset_beats=note.onset_beats + count * beats, velocity=int(note.velocity * share))
            for count, share in enumerate((1, *shares))
        ]
    )


def _pedalled(side, semitones):
    def edit(tune):
        pedal = side(note.pitch for note in tune) + semitones
        return _each(lambda note: _pieces(note, (0, pedal - note.pitch), note.duration_beats / 2))(tune)

    return edit


def _graced(note):
    grace = Note(note.pitch + 2, note.onset_beats, 0.06, note.velocity)
    return [grace, Note(note.pitch, note.onset_beats + 0.07, max(note.duration_beats - 0.07, 0.05), note.velocity)]


def _octave_leaps(tune):
    rng = random.Random(0)
    return [replace(note, pitch=note.pitch + rng.choice([-12, 0, 12])) for note in tune]


def _passing_notes(tune):
    """A note half way to the next, in pitch and in time."""
    steps = [(later.pitch - note.pitch) // 2 or 2 for note, later in pairwise(tune)]
    pairs = zip(tune, steps, strict=False)
    return [new for note, step in pairs for new in _pieces(note, (0, step), note.duration_beats / 2)]


def _shuffled_bars(tune):
    bars = [(bar, list(notes)) for bar, notes in groupby(tune, key=lambda note: note.onset_beats // 4)]
    random.Random(0).shuffle(bars)
    return [
        replace(note, onset_beats=note.onset_beats + 4 * (place - bar))
        for place, (bar, notes) in enumerate(bars)
        for note in notes
    ]


EDITS = {
    "trills": _filled((0, 2), 0.125),
    "trills from above": _filled((1, 0), 0.125),
    "mordents": _divided((0, -1, 0)),
    "turns": _divided((2, 0, -1, 0)),
    "grace notes": _each(_graced),
    "tremolo": _filled((0,), 0.125),
    "struck twice": _divided((0, 0)),
    "octave tremolo": _filled((0, 12), 0.125),
    "echo": _echoed(0.375, 0.6),
    "echoes on the beat": _echoed(0.5, 0.7, 0.5),
    "echo as loud": _echoed(0.75, 1),
    "arpeggios below": _filled((0, -8, -5), 0.2),
    "arpeggios above": _filled((0, 4, 7), 0.2),
    "arpeggios up and down": _filled((0, 4, 7, 12, 7, 4), 0.125),
    "pedal below": _pedalled(min, -5),
    "pedal above": _pedalled(max, 3),
    "pedal within": _pedalled(min, 7),
    "passing notes": _passing_notes,
    "octave leaps": _octave_leaps,
    "shuffled bars": _shuffled_bars,
}
