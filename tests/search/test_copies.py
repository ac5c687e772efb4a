"""Each way of copying a tune is caught, and nothing else is flagged beside it."""

import random
from dataclasses import replace

import pytest

from melstream.tunes import TUNES, Note, Track, joined, retimed, transposed, write_midi
from tests import music
from tests.search.helpers import catalogue_of, flagged, read, with_wrong_notes

WORKS = [music.melody(seed, 120) for seed in range(40)]
SOURCE, HOST = WORKS[7], music.melody("host", 150)


@pytest.fixture(scope="module", params=["passage", "none"])
def catalogue(request):
    return catalogue_of(*WORKS, routing=request.param)


def split_notes(notes):
    halved = (replace(note, duration_beats=note.duration_beats / 2) for note in notes)
    return tuple(
        piece
        for index, half in enumerate(halved)
        for piece in (
            [half, replace(half, onset_beats=half.onset_beats + half.duration_beats)] if index % 4 == 0 else [half]
        )
    )


def disguised(notes):
    rng, changed = random.Random(1), []
    for note in notes:
        if rng.random() > 0.07:
            changed.append([replace(note, duration_beats=note.duration_beats * rng.choice([1, 1, 1, 1, 0.5, 1.5]))])
        if rng.random() < 0.07:
            changed.append([replace(note, pitch=note.pitch + 2, duration_beats=0.5)])
    return joined(*changed)


def junk(count):
    rng = random.Random(2)
    return joined(*([Note(rng.randint(50, 90), 0, rng.choice([0.25, 0.5, 1]))] for _ in range(count)))


COPIES = {
    "transposed": transposed(SOURCE, -5),
    "half time": retimed(SOURCE, stretch=2),
    "double time": retimed(SOURCE, stretch=0.5),
    "wrong notes": with_wrong_notes(SOURCE, 0.2),
    "notes split": split_notes(SOURCE),
    "notes merged": tuple(note for index, note in enumerate(SOURCE) if index % 4),
    "32 notes lifted": music.lifted(SOURCE, HOST),
    "16 notes lifted": music.lifted(SOURCE, HOST, count=16),
    "lifted and disguised": joined(HOST[:50], transposed(disguised(SOURCE[30:62]), 4), HOST[50:]),
    "band": music.band(SOURCE),
    "piano": music.piano(SOURCE),
    "inner part": write_midi([Track(transposed(HOST, 12)), Track(SOURCE, 1), Track(music.bass(SOURCE), 2, 33)]),
    "octaves": music.in_octaves(SOURCE),
    "split by phrase": write_midi(music.split(SOURCE, 8)),
    "split by note": write_midi(music.split(SOURCE, 1)),
    "live": music.played_live(SOURCE),
    "live piano": music.played_live(music.piano(SOURCE)),
    "after silence": retimed(SOURCE, start_beats=5000),
    "after junk": joined(junk(3000), SOURCE),
}


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_is_flagged_against_its_source_alone(catalogue, kind):
    assert flagged(catalogue, COPIES[kind]) == [7]


def test_a_medley_names_every_source_even_past_top(catalogue):
    medley = joined(*(transposed(WORKS[number][20:60], number % 5) for number in range(0, 36, 3)))
    assert flagged(catalogue, medley, top=3) == list(range(0, 36, 3))


def test_unrelated_melodies_are_clear_and_near_misses_fill_the_list(catalogue):
    for seed in range(100, 130):
        hits = catalogue.search(read(music.melody(seed)), top=5)
        assert [hit.flagged for hit in hits] == [False] * 5
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


@pytest.mark.parametrize("slug", TUNES)
def test_a_real_tune_is_caught_in_another_key_and_resembles_no_other(slug):
    catalogue = catalogue_of(*(tune.notes for tune in TUNES.values()))
    assert flagged(catalogue, transposed(TUNES[slug].notes, 3)) == [list(TUNES).index(slug)]


def test_a_lift_is_located_in_both_works_and_explained(catalogue):
    query = read(music.midi(music.lifted(SOURCE, HOST, start=10, count=32, at=20, semitones=3), 180))
    match = catalogue.search(query)[0].describe(query, read(SOURCE))
    [passage] = match.passages
    assert passage.query.first_note == pytest.approx(20, abs=2)
    assert passage.query.last_note == pytest.approx(51, abs=2)
    assert passage.source.first_note == pytest.approx(10, abs=2)
    first = SOURCE[passage.source.first_note]
    assert (passage.source.start_bar, passage.source.start_seconds) == (
        first.onset_beats // 4 + 1,
        first.onset_beats / 2,
    )
    assert passage.transposition_semitones == 3
    assert passage.tempo_ratio == pytest.approx(1.5, abs=0.1)
    assert match.source_coverage == pytest.approx(32 / 120, abs=0.03)
    assert match.query_coverage == pytest.approx(32 / 182, abs=0.03)
    assert match.reason.startswith(f"{passage.notes} notes in one passage")
    assert all(words in match.reason for words in ("alike in pitch", "in rhythm", "by chance"))


def test_a_passage_repeated_in_the_copy_counts_once(catalogue):
    once, often = (joined(HOST[:30], *[SOURCE[10:42]] * times) for times in (1, 6))
    scores = [catalogue.search(read(notes))[0].score for notes in (once, often)]
    assert scores[1] == pytest.approx(scores[0], rel=0.1)


def test_reordered_sections_are_each_matched_to_their_own(catalogue):
    query = read(joined(SOURCE[80:], SOURCE[40:80], SOURCE[:40]))
    match = catalogue.search(query)[0].describe(query, read(SOURCE))
    assert [passage.source.first_note for passage in match.passages] == pytest.approx([80, 40, 0], abs=3)
    assert match.query_coverage > 0.95


def test_a_lone_line_of_wide_leaps_is_still_a_melody():
    assert flagged(catalogue_of(junk(60)), transposed(junk(60), 2)) == [0]


def test_a_copy_of_a_very_long_work_is_covered_from_end_to_end():
    source, query = read(music.song("long", 30_000)), read(music.song("long", 30_000, semitones=2))
    match = catalogue_of().compare(query, source).describe(query, source)
    assert match.flagged and match.query_coverage > 0.95
    assert sum(passage.notes for passage in match.passages) <= 30_000
