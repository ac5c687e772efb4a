"""Tunes so unlike one another that no order of arrival and no refit makes one look like a copy of another.

Among a thousand merely random tunes a few do, and a fault would get the blame.
"""

import functools
import itertools
import random

from melstream.melody import read_melody
from melstream.search import Catalogue, Model
from melstream.tunes import Note, transposed
from tests import music

PITCHES = range(55, 91)
DURATIONS_BEATS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3)
LEAST_CHANCE_MATCHES = 2


@functools.cache
def _composed():
    return Catalogue(Model.initial())


@functools.cache
def notes(name, length):
    catalogue, rng = _composed(), random.Random(name)
    while True:
        durations = rng.choices(DURATIONS_BEATS, k=length)
        tune = tuple(map(Note, rng.choices(PITCHES, k=length), itertools.accumulate([0, *durations]), durations))
        melody = read_melody(music.midi(tune))
        if all(hit.chance_matches > LEAST_CHANCE_MATCHES for hit in catalogue.search(melody)):
            catalogue.add(len(catalogue) + 1, melody)
            return tune


def song(name, length=40, semitones=0):
    """The same name in another key is a copy."""
    return music.midi(transposed(notes(name, length), semitones))
