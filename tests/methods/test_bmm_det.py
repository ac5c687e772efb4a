import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.optimize import linear_sum_assignment

from melstream.assignment import heaviest_assignment
from melstream.errors import RefusedFile
from melstream.melody import read_melody
from melstream.methods.bmm_det import BmmDet, Switches, match_segments
from melstream.methods.notes import Notes
from melstream.tunes import TUNES, parse_notes
from tests import music


def random_notes(seed, count):
    random = np.random.default_rng(seed)
    pitches = (60 + random.integers(-2, 3, count).cumsum() % 12).astype(np.uint8)
    return Notes(pitches, random.choice([0.5, 1.0, 1.5], count), random.random(count) < 0.3)


def describe_plainly(notes, switches):
    pitches, lengths = notes.pitches.tolist(), notes.lengths_beats.tolist()
    if switches.relative_pitch:
        pitches = [0] + [b - a for a, b in itertools.pairwise(pitches)]
    if switches.relative_duration:
        lengths = [1] + [b / a for a, b in itertools.pairwise(lengths)]
    emphases = [1.2 if switches.downbeat and downbeat else 1 for downbeat in notes.downbeats]
    return list(zip(pitches, lengths, emphases, strict=True))


def edit_plainly(one, other, switches):
    row = [0, *itertools.accumulate(emphasis for _, _, emphasis in other)]
    for pitch, length, emphasis in one:
        above, row = row, [row[0] + emphasis]
        for v, (other_pitch, other_length, other_emphasis) in enumerate(other):
            cost = abs(pitch - other_pitch) if switches.note_distance else pitch != other_pitch
            cost += switches.duration_weight * abs(length - other_length)
            row.append(
                min(above[v] + cost * emphasis * other_emphasis, above[v + 1] + emphasis, row[v] + other_emphasis)
            )
    return row[-1]


def score_plainly(query, source, switches):
    one, other = describe_plainly(query, switches), describe_plainly(source, switches)
    if not switches.max_match:
        return 1 / (1 + edit_plainly(one, other, switches))
    rows, columns = ([notes[start : start + 7] for start in range(0, len(notes), 6)] for notes in (one, other))
    weights = np.log1p(np.exp([[-edit_plainly(row, column, switches) for column in columns] for row in rows]))
    return sum(sorted(weights[linear_sum_assignment(weights, maximize=True)])[-10:])


@pytest.mark.parametrize("duration_weight", [0, 0.5])
@pytest.mark.parametrize("flags", list(itertools.product([True, False], repeat=5)))
def test_every_setting_of_the_switches_scores_as_the_definition_does(flags, duration_weight):
    switches = Switches(*flags, duration_weight)
    query, works = random_notes(0, 70), [random_notes(count, count) for count in (1, 6, 7, 8, 40, 85)]
    expected = [score_plainly(query, work, switches) for work in works]
    assert BmmDet(works, switches).scores(query) == pytest.approx(expected, abs=1e-5)


def test_a_transposed_copy_scores_ten_perfect_edges():
    original, copy = (Notes.from_melody(read_melody(music.song(1, 90, semitones))) for semitones in (0, 3))
    assert BmmDet([original]).scores(copy) == pytest.approx([10 * math.log(2)])


def test_a_score_does_not_depend_on_which_other_works_are_scored():
    works = [random_notes(seed, 20 + 7 * seed) for seed in range(60)]
    query, detector = random_notes(99, 50), BmmDet(works)
    scores = detector.scores(query)
    assert scores.tolist() == [BmmDet([work]).scores(query)[0] for work in works]
    assert detector.scores(query, [41, 3]).tolist() == scores[[41, 3]].tolist()


@pytest.mark.parametrize("query_notes", [60, 200])
def test_matched_segments_locate_a_lifted_passage_and_add_up_to_the_score(query_notes):
    source, query = random_notes(1, 120), random_notes(2, query_notes)
    query.pitches[11:31] = source.pitches[47:67] + 2
    matches = match_segments(query, source)
    assert [(match.query_notes, match.source_notes) for match in matches[:3]] == [
        (range(start, start + 7), range(start + 36, start + 43)) for start in (12, 18, 24)
    ]
    assert sum(match.weight for match in matches) == pytest.approx(BmmDet([source]).scores(query)[0])


def test_without_max_match_the_one_match_is_the_whole_pair():
    (match,) = match_segments(random_notes(1, 20), random_notes(1, 20), Switches(max_match=False))
    assert (match.query_notes, match.source_notes, match.weight) == (range(20), range(20), 1)


def test_a_note_is_on_a_downbeat_when_it_sounds_over_a_bar_line():
    notes = Notes.from_melody(read_melody(music.midi(parse_notes("C4:1 D4:2 E4:2 F4:3 G4:1 A4"))))
    assert notes.downbeats.tolist() == [True, False, True, False, True, False]


@pytest.mark.parametrize("switches", [Switches(), Switches(max_match=False)])
def test_empty_melodies_and_catalogues_score_nothing(switches):
    tune, empty = Notes.from_melody(read_melody(TUNES["ode-to-joy"].to_midi())), random_notes(0, 0)
    assert BmmDet([], switches).scores(tune).tolist() == []
    assert BmmDet([empty], switches).scores(tune).tolist() == [0]
    assert BmmDet([tune], switches).scores(empty).tolist() == [0]
    assert match_segments(tune, empty, switches) == []


def test_two_huge_melodies_are_refused():
    huge = random_notes(0, 20_000)
    with pytest.raises(RefusedFile, match="too long"):
        BmmDet([huge]).scores(huge)


def test_settings_that_cannot_be_met_are_named():
    with pytest.raises(ValueError, match="downbeat flags"):
        BmmDet([Notes(np.ones(3), np.ones(3))], Switches(downbeat=True))
    with pytest.raises(ValueError, match="duration weight"):
        Switches(duration_weight=-1)
    with pytest.raises(ValueError, match="one entry for each note"):
        Notes(np.ones(3), np.ones(2))


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 5), fill=st.nothing()))
def test_the_assignment_weighs_as_much_as_scipys(weights):
    weights = np.ascontiguousarray(weights if len(weights) <= weights.shape[1] else weights.T)
    columns = heaviest_assignment(weights)
    assert len(set(columns)) == len(weights)
    assert weights[range(len(weights)), columns].sum() == weights[linear_sum_assignment(weights, maximize=True)].sum()
