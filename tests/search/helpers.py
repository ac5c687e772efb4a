import random
from dataclasses import replace

from melstream.melody import read_melody
from melstream.search import Catalogue, Model
from melstream.tunes import Note
from tests import music


def read(notes):
    return read_melody(notes if isinstance(notes, bytes) else music.midi(notes))


def catalogue_of(*works, routing="passage"):
    """The works, as notes or files, numbered from 0."""
    catalogue = Catalogue(Model.initial(routing))
    for number, work in enumerate(works):
        catalogue.add(number, read(work))
    return catalogue


def flagged(catalogue, query, **options):
    return sorted(hit.number for hit in catalogue.search(read(query), **options) if hit.flagged)


def evenly(pitches, beats=0.5):
    return tuple(Note(pitch, index * beats, beats) for index, pitch in enumerate(pitches))


def with_wrong_notes(notes, share, seed=0):
    rng = random.Random(seed)
    return tuple(
        replace(note, pitch=note.pitch + rng.choice([-2, -1, 1, 2])) if rng.random() < share else note for note in notes
    )
