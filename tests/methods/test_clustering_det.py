import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melstream.methods.dtw_clusters import NOISE, DtwClusters, dtw_distance
from melstream.methods.elbow import Elbow, find_elbow
from melstream.methods.notes import Notes
from melstream.methods.song_clusters import SongClusters

STYLES = ([1, 1, -2], [7, -7], [0, 0, 0, 12, -12])


def notes_of(pitches):
    return Notes(np.array(pitches), np.ones(len(pitches)))


def song(style, seed):
    """The style's figure over and over, with one note in thirty astray."""
    astray = np.random.default_rng(seed).random(120) < 1 / 30
    return notes_of(60 + np.resize(STYLES[style], 120).cumsum() + astray)


SONGS = [song(style, 10 * style + seed) for style in range(3) for seed in range(10)]


@pytest.fixture(scope="module")
def clusters():
    return SongClusters.fit(SONGS)


def test_the_elbow_is_where_the_second_difference_is_largest():
    assert find_elbow([1, 2, 3, 4, 5], [100, 60, 20, 18, 17]) == Elbow((1, 2, 3, 4, 5), (100, 60, 20, 18, 17), 3)
    assert find_elbow([64, 128, 256, 512], [90, 40, 30, 25]).chosen_k == 128


@pytest.mark.parametrize("errors", [[5], [5, 1], [0, 0, 0], [3, 2, 1], [9, 8, 1]])
def test_a_curve_without_a_bend_gives_its_first_k(errors):
    assert find_elbow(range(1, len(errors) + 1), errors).chosen_k == 1


@pytest.mark.parametrize(("k_values", "errors"), [([], []), ([1, 2], [1]), ([2, 1], [1, 2]), ([1], [np.nan])])
def test_a_malformed_curve_is_refused(k_values, errors):
    with pytest.raises(ValueError, match=r"K|finite"):
        find_elbow(k_values, errors)


def test_three_styles_make_three_clusters_that_new_songs_join(clusters):
    assert clusters.elbow.k_values == tuple(range(1, 21))
    assert clusters.elbow.chosen_k == 3
    labels = np.array([clusters.assign(member) for member in SONGS]).reshape(3, 10)
    assert sorted(labels[:, 0]) == [0, 1, 2]
    assert ([clusters.assign(song(style, 99)) for style in range(3)] == labels.T).all()


def test_a_change_of_key_and_tempo_leaves_the_vector_alone(clusters):
    changed = Notes(SONGS[0].pitches + 5, SONGS[0].lengths_beats * 2)
    assert clusters.vector(changed).tolist() == clusters.vector(SONGS[0]).tolist()


def test_clusters_are_stored_as_plain_arrays(clusters):
    file = io.BytesIO()
    np.savez(file, **clusters.to_arrays())
    loaded = SongClusters.from_arrays(np.load(io.BytesIO(file.getvalue())))
    assert loaded.elbow == clusters.elbow
    assert list(map(loaded.assign, SONGS)) == list(map(clusters.assign, SONGS))


def test_downbeats_and_velocities_may_be_missing_on_either_side(clusters):
    full = [Notes(each.pitches, each.lengths_beats, np.arange(120) % 4 == 0, np.full(120, 90)) for each in SONGS]
    assert list(map(clusters.assign, full)) == list(map(clusters.assign, SONGS))
    fitted_in_full = SongClusters.fit(full, k=3)
    assert fitted_in_full.patterns.shape[1] == clusters.patterns.shape[1] + 2
    assert list(map(fitted_in_full.assign, SONGS)) == list(map(fitted_in_full.assign, full))


@pytest.mark.parametrize("songs", [[], [notes_of([])], [notes_of([60])], SONGS[:1], SONGS[:1] * 30])
def test_too_few_distinct_songs_make_one_cluster(songs):
    fitted = SongClusters.fit(songs, k=5)
    assert fitted.elbow.chosen_k == 1
    assert fitted.assign(SONGS[20]) == fitted.assign(notes_of([])) == 0


PITCHES = st.lists(st.integers(50, 70), min_size=1, max_size=40)


@given(PITCHES, PITCHES)
def test_dtw_agrees_with_the_textbook_recurrence(one, other):
    costs = np.full((len(one) + 1, len(other) + 1), np.inf)
    costs[0, 0] = 0
    for u, a in enumerate(np.diff(one, prepend=one[0])):
        for v, b in enumerate(np.diff(other, prepend=other[0])):
            costs[u + 1, v + 1] = abs(a - b) + min(costs[u, v], costs[u, v + 1], costs[u + 1, v])
    assert dtw_distance(notes_of(one), notes_of(other)) == pytest.approx(2 * costs[-1, -1] / (len(one) + len(other)))


def test_dbscan_groups_the_styles_and_leaves_a_stranger_as_noise():
    stranger = notes_of(np.resize([30, 90], 120))
    fitted = DtwClusters.fit([*SONGS, stranger], radius=0.5)
    assert fitted.labels.tolist() == [0] * 10 + [1] * 10 + [2] * 10 + [NOISE]
    assert fitted.assign(song(1, 99)) == 1


def test_dbscan_takes_one_song_or_identical_songs_but_not_none():
    assert DtwClusters.fit(SONGS[:1]).labels.tolist() == [NOISE]
    assert DtwClusters.fit(SONGS[:1] * 4).labels.tolist() == [0] * 4
    with pytest.raises(ValueError, match="at least one song"):
        DtwClusters.fit([])
