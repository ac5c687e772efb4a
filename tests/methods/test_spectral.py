import itertools
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from melstream.methods.spectral import fiedler_cut, join_tied, minimum_cut, normalized_cut, split_families

CUTS = (minimum_cut, fiedler_cut, normalized_cut)
TRIANGLES = [(0, 1, 1), (0, 2, 1), (1, 2, 1), (3, 4, 1), (3, 5, 1), (4, 5, 1)]
CHECK_EDGES = [*TRIANGLES, (2, 3, 0.5), (5, 6, 0.1)]
SOURCES_OF = {
    "every earlier version": lambda version: range(version),
    "the first three": lambda version: range(min(version, 3)),
    "the first and the latest three": lambda version: {0, *range(max(0, version - 3), version)},
    "the first and any three": lambda version: {0, *random.Random(version).sample(range(version), min(version, 3))},
}

pytestmark = pytest.mark.filterwarnings("error")


def matrix(edges, nodes):
    weights = np.zeros((nodes, nodes))
    for one, other, weight in edges:
        weights[one, other] = weights[other, one] = weight
    return weights


def family(tune, size, sources_of=range):
    weights = random.Random(size)
    return [
        ((tune, version), (tune, source), weights.uniform(40, 200))
        for version in range(1, size)
        for source in sources_of(version)
    ]


def tunes_by_family(edges):
    return sorted(sorted({tune for tune, _ in members}) for members in split_families(edges))


def test_the_minimum_cut_and_the_unnormalised_vector_cut_off_the_stray_node():
    exact, relaxed = minimum_cut(matrix(CHECK_EDGES, 7)), fiedler_cut(matrix(CHECK_EDGES, 7))
    assert exact.side_b == relaxed.side_b == (6,)
    assert (exact.weight, exact.normalized_weight, relaxed.eigenvalue) == pytest.approx((0.1, 1.0076, 0.1023), abs=1e-4)


def test_the_normalized_cut_parts_the_triangles():
    cut = normalized_cut(matrix(CHECK_EDGES, 7))
    assert cut.side_b == (3, 4, 5, 6)
    assert (cut.weight, cut.normalized_weight, cut.eigenvalue) == pytest.approx((0.5, 0.1515, 0.1247), abs=1e-4)
    assert split_families(CHECK_EDGES) == [[3, 4, 5, 6], [0, 1, 2]]


@given(arrays(float, (6, 6), elements=st.integers(0, 3), fill=st.nothing()))
def test_the_minimum_cut_is_the_lightest_of_all_splits(halves):
    weights = np.triu(halves) + np.triu(halves).T
    sides = (np.array((False, *side)) for side in itertools.product([False, True], repeat=5) if any(side))
    assert minimum_cut(weights).weight == min(weights[side][:, ~side].sum() for side in sides)


@pytest.mark.parametrize("cut", CUTS)
def test_a_disconnected_graph_is_split_for_nothing(cut):
    assert cut(matrix(TRIANGLES, 6)).side_b == (3, 4, 5)
    for graph in (matrix(TRIANGLES, 7), np.zeros((2, 2))):
        assert cut(graph).side_b
        assert cut(graph).weight == cut(graph).normalized_weight == 0


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize(
    ("graph", "cause"),
    [([[0]], "two nodes"), ([[0, 1]], "square"), ([[0, 1], [2, 0]], "symmetric"), ([[0, -1], [-1, 0]], "negative")],
)
def test_what_is_not_a_graph_is_refused(cut, graph, cause):
    with pytest.raises(ValueError, match=cause):
        cut(graph)


@pytest.mark.parametrize("sources_of", SOURCES_OF.values(), ids=SOURCES_OF)
@pytest.mark.parametrize("size", [2, 3, 5, 30, 250])
class TestFamilies:
    def test_one_family_stays_whole(self, size, sources_of):
        assert tunes_by_family(family("a", size, sources_of)) == [["a"]]

    @pytest.mark.parametrize("medleys", [1, 2])
    def test_medleys_do_not_weld_two_families(self, size, sources_of, medleys):
        links = itertools.product(range(medleys), "ab", range(min(size, 4)))
        edges = [(("medley", medley), (tune, version), 80) for medley, tune, version in links]
        edges += family("medley", medleys) + family("a", size, sources_of) + family("b", size, sources_of)
        families = [Counter(tune for tune, _ in members) for members in split_families(edges)]
        assert not any(versions["a"] and versions["b"] for versions in families)
        # Two medleys and the one late version that they both name may make a small family of their own.
        assert all(max(versions[tune] for versions in families) >= size - (medleys - 1) for tune in "ab")


def test_a_source_and_copies_that_resemble_only_it_are_one_family():
    assert tunes_by_family(family("a", 40, lambda _: [0])) == [["a"]]


def test_a_tie_brings_a_fragment_back_but_a_stray_one_does_not_join_two_large_families():
    fragment_tie, stray_tie = (("a", 0), ("fragment", 0), 35), (("a", 1), ("b", 1), 35)
    edges = [*family("a", 12), *family("b", 12), *family("fragment", 2), fragment_tie, stray_tie]
    families = split_families(edges)
    assert len(families) == 3

    joined = join_tied(families, edges, [fragment_tie, stray_tie])

    assert [{tune for tune, _ in members} for members in joined] == [{"a", "fragment"}, {"b"}]


def test_families_chained_by_chance_alerts_come_apart():
    edges = [edge for tune in range(500) for edge in family(tune, 5)]
    edges += [((tune, 0), (tune + 1, 1), 30) for tune in range(499)]
    assert tunes_by_family(edges) == [[tune] for tune in range(500)]


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12), st.floats(0.01, 1000))))
def test_every_work_is_in_exactly_one_family(edges):
    members = [work for members in split_families(edges) for work in members]
    assert sorted(members) == sorted({work for edge in edges for work in edge[:2]})


@pytest.mark.parametrize("weight", [0, -1, float("nan"), float("inf")])
def test_an_impossible_weight_is_refused(weight):
    with pytest.raises(ValueError, match="positive and finite"):
        split_families([("a", "b", weight)])
