import re

import numpy as np
import pytest
from msgspec.structs import replace

from melstream.matching.results import Match
from melstream.melody import Line, Melody, Timeline, read_melody
from melstream.search import Catalogue, Model
from melstream.tunes import TUNES, retimed, transposed
from streams.dashboard import figures
from streams.dashboard.anchors import find_anchors
from streams.dashboard.evidence import render_evidence
from streams.dashboard.exhibit import Exhibit
from streams.dashboard.rolls import roll_of
from tests import music

NO_MATCH = Match(0.0, False, 100.0, 0.0, 0.0, "No passage is shared.", ())


def melody_of(pitches, onsets_beats, timeline=None):
    count = len(pitches)
    lengths, velocities = np.full(count, 0.5, np.float32), np.full(count, 90, np.uint8)
    line = Line(np.array(pitches, np.uint8), np.array(onsets_beats, float), lengths, velocities, "track 1", 1.0)
    return Melody((line,), timeline or Timeline())


def note_places(path):
    """The left edge and the middle height of each note."""
    notes = np.array(re.findall(r"M(\S+) ([^h]+)h[^v]+v([^h]+)", path), float)
    return np.column_stack((notes[:, 0], notes[:, 1] + notes[:, 2] / 2))


@pytest.fixture(scope="module")
def slow_high_copy():
    notes = TUNES["greensleeves"].notes
    source = read_melody(music.midi(notes))
    query = read_melody(music.midi(retimed(transposed(notes, 7), 16, stretch=2)))
    return query, source, Catalogue(Model.initial()).compare(query, source).describe(query, source)


def test_the_overlay_puts_each_note_of_a_copy_on_its_source(slow_high_copy):
    query, source, match = slow_high_copy

    ((_, under, over),) = figures.overlay(query, source, match.passages[0], 120)

    assert note_places(over) == pytest.approx(note_places(under), abs=0.2)


def test_a_copy_with_a_pause_put_in_is_pinned_to_its_source_on_both_sides_of_it():
    notes = music.melody(7, 120)
    paused = [*notes[:60], *retimed(notes[60:], notes[60].onset_beats + 1.5)]
    query, source = read_melody(music.midi(paused)), read_melody(music.midi(notes))
    (passage,) = Catalogue(Model.initial()).compare(query, source).describe(query, source).passages

    anchors = find_anchors(query, source, passage)

    moved = np.interp(source.lines[0].onsets_beats, anchors.source_beats, anchors.query_beats)
    assert np.count_nonzero(abs(moved - query.lines[0].onsets_beats) > 0.01) <= 8


@pytest.mark.parametrize("stray", ["first", "last"])
def test_pins_do_not_hang_on_a_stray_note_at_either_end_of_the_passage(stray):
    notes = music.melody(3, 40)
    source = read_melody(music.midi(notes))
    (passage,) = Catalogue(Model.initial()).compare(source, source).describe(source, source).passages
    onsets_beats = np.array([note.onset_beats for note in notes]) + 200
    onsets_beats[{"first": 0, "last": -1}[stray]] += {"first": -150, "last": 150}[stray]
    query = melody_of([note.pitch for note in notes], onsets_beats)

    anchors = find_anchors(query, source, replace(passage, tempo_ratio=0.2))

    moved = np.interp(source.lines[0].onsets_beats, anchors.source_beats, anchors.query_beats)
    assert moved == pytest.approx(source.lines[0].onsets_beats + 200)


def test_evidence_for_two_files_gives_key_and_tempo_but_names_neither_as_earlier(slow_high_copy):
    query, source, match = slow_high_copy

    page = render_evidence(Exhibit(query, "new.mid"), Exhibit(source, "old.mid"), match)

    text = " ".join(re.sub(r"<[^>]+>", "", page.partition("<body>")[2]).split())
    assert "new.mid compared with old.mid" in text
    assert "A is 7 semitones higher, at 0.50 times" in text
    assert "passes no legal judgement" in text
    assert "Time of arrival" not in text
    assert not re.search(r"<script|<link|<img|url\(|src=|href=", page)


@pytest.mark.parametrize("count", [1, 200_000])
def test_evidence_stays_small_for_a_work_of_any_length(count):
    work = Exhibit(melody_of(np.random.default_rng(0).integers(60, 72, count), np.arange(count) / 2), "work")

    page = render_evidence(work, work, NO_MATCH)

    assert "No passage matches." in page
    assert len(page) < 600_000


def test_evidence_draws_an_overlay_of_every_passage(slow_high_copy):
    query, source, match = slow_high_copy
    passages = tuple(replace(match.passages[0], evidence_bits=bits) for bits in range(40))

    page = render_evidence(Exhibit(query, "a"), Exhibit(source, "b"), replace(match, passages=passages))

    assert "Passage 40 of 40" in page
    assert page.count("Overlay of the passage") == 40


def test_a_rolls_clock_follows_every_change_of_tempo():
    timeline = Timeline(tempos=np.array([[0.0, 0.5], [4.0, 1.0]]))

    roll = roll_of(melody_of([60, 62, 64], [0, 4, 8], timeline))

    assert (roll.clock_beats, roll.clock_seconds) == ([0, 4, 5], [0, 2, 3])
    assert (roll.end_beats, roll.bar_starts_beats) == (8.5, [0, 4, 8])
