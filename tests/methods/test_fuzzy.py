import numpy as np
import pytest
from sklearn.datasets import load_iris

from melstream.evaluation.iris import correct_by_species
from melstream.methods.fuzzy import fcm, fpcm, ifcm, intuitive_memberships, pcm, pfcm

METHODS = (fcm, pcm, fpcm, pfcm, ifcm)
IRIS = load_iris()

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("method", "correct"), [(fcm, [50, 47, 38]), (fpcm, [50, 47, 38]), (pfcm, [50, 45, 41]), (ifcm, [50, 46, 41])]
)
def test_iris_gets_its_check_values(method, correct):
    clusters = method(IRIS.data, 3)
    assert clusters.converged
    assert correct_by_species(clusters.labels, IRIS.target) == correct


def test_pcm_merges_two_of_the_iris_centres():
    centres = pcm(IRIS.data, 3).centres
    gaps = sorted(np.linalg.norm(centres - np.roll(centres, 1, axis=0), axis=1))
    assert gaps[0] < 0.1 < 3 < gaps[1]


def test_intuitive_memberships_get_their_check_values():
    weights = intuitive_memberships(np.array([[0.7, 0.2, 0.1], [1, 0, 0]]), eta=2)
    assert weights == pytest.approx(np.array([[0.3528, 0.0108, 0.0024], [1, 0, 0]]))


def test_outliers_move_ifcm_far_less_than_fcm():
    directions = np.random.default_rng(0).standard_normal((15, 4))
    outliers = IRIS.data.mean(axis=0) + 30 * directions / np.linalg.norm(directions, axis=1, keepdims=True)

    def movement(method):
        clean, noisy = (method(points, 3).centres for points in (IRIS.data, np.vstack((IRIS.data, outliers))))
        return np.linalg.norm(clean[:, None] - noisy, axis=2).min(axis=1).mean()

    assert movement(ifcm) < 0.05 < 0.2 < movement(fcm)


def test_stopping_early_is_reported():
    assert not fcm(IRIS.data, 3, max_iterations=2).converged


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("points", [[[2.0, 3.0]], [[2.0, 3.0]] * 5])
def test_one_point_or_identical_points_are_their_own_centre(method, points):
    clusters = method(points, 1)
    assert clusters.centres == pytest.approx(np.array([[2, 3]]))
    assert np.isfinite(clusters.degrees).all()


@pytest.mark.parametrize("method", METHODS)
def test_as_many_clusters_as_points_gives_each_point_its_own(method):
    assert sorted(method([[0.0], [1.0], [5.0]], 3).labels) == [0, 1, 2]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("points", "k", "m", "cause"),
    [
        ([[1.0], [2.0]], 3, 2, "distinct points"),
        ([[1.0], [2.0]], 0, 2, "distinct points"),
        ([[1.0]] * 4, 2, 2, "distinct points"),
        ([[1.0], [np.nan]], 1, 2, "finite"),
        ([[1.0], [2.0]], np.ones((2, 2)), 2, "as many columns"),
        ([], 1, 2, "matrix"),
        ([[1.0], [2.0]], 2, 1, "above 1"),
    ],
)
def test_impossible_requests_name_their_cause(method, points, k, m, cause):
    with pytest.raises(ValueError, match=cause):
        method(points, k, m)
