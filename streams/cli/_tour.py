"""The uploads of `melstream demo`: public-domain tunes, then copies of them made in different ways."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from melstream.tunes import TUNES, Note, Track, joined, retimed, transposed, write_midi
from streams.contract.records import Metadata

_ORIGINALS = ("greensleeves", "auld-lang-syne", "minuet-in-g", "korobeiniki", "londonderry-air", "fur-elise")


@dataclass(frozen=True)
class Stop:
    id: str
    data: bytes
    metadata: Metadata
    story: str


def tour() -> list[Stop]:
    greensleeves, auld_lang_syne, minuet, korobeiniki, londonderry, elise = (TUNES[slug].notes for slug in _ORIGINALS)
    host = TUNES["oh-susanna"].notes
    return [
        *map(_original, _ORIGINALS),
        _copy(
            "Green Fields",
            "Greensleeves, a fourth higher and faster",
            write_midi([Track(transposed(greensleeves, 5))], beats_per_minute=176, beats_per_bar=3),
        ),
        _original("ode-to-joy"),
        _copy(
            "Road Song",
            "32 notes of the Londonderry Air, set inside another tune",
            write_midi([Track(joined(host[:25], transposed(londonderry[:32], 2), host[25:]))]),
        ),
        _copy(
            "Old Friends",
            "Auld Lang Syne, with changed notes and loose timing",
            write_midi([Track(_disguised(transposed(auld_lang_syne, -2)))], beats_per_minute=108),
        ),
        _original("silent-night"),
        _copy(
            "Falling Blocks",
            "Korobeiniki at half speed, over a bass line",
            write_midi(_arranged(retimed(transposed(korobeiniki, 3), stretch=2)), beats_per_minute=150),
        ),
        _copy(
            "Recital Medley",
            "the Minuet in G, then Für Elise",
            write_midi([Track(joined(transposed(minuet[:32], 2), elise))], beats_per_bar=3),
        ),
        Stop(
            "ode-to-joy-in-c",
            write_midi([Track(transposed(TUNES["ode-to-joy"].notes, -2))]),
            Metadata(TUNES["ode-to-joy"].composer, "Ode to Joy in C"),
            "a new version by the same owner",
        ),
        _copy("Liner Notes", "a file that is not MIDI", b"Recorded live, in one take.\n"),
    ]


def _original(slug: str) -> Stop:
    tune = TUNES[slug]
    return Stop(slug, tune.to_midi(), Metadata(tune.composer, tune.title), "an original")


def _copy(title: str, story: str, data: bytes) -> Stop:
    return Stop(title.lower().replace(" ", "-"), data, Metadata("Demo uploader", title), story)


def _disguised(notes: Sequence[Note]) -> list[Note]:
    """Every eleventh note a tone higher, and each a little late."""
    chance = random.Random(0)
    return [
        replace(
            note,
            pitch=note.pitch + 2 * (index % 11 == 10),
            onset_beats=note.onset_beats + chance.uniform(0, 0.06),
            duration_beats=note.duration_beats * 0.85,
        )
        for index, note in enumerate(notes)
    ]


def _arranged(notes: Sequence[Note]) -> list[Track]:
    bass = [
        Note(36 + note.pitch % 12 + 12 * (beat % 2), note.onset_beats + beat, 0.9, velocity=70)
        for note in notes
        if note.onset_beats % 4 == 0
        for beat in range(4)
    ]
    return [Track(bass, channel=0, program=33), Track(notes, channel=1, program=80)]
