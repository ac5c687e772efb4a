import pytest

from melstream.methods.validity import contingency_table, entropy, f_measure, fn_measure, inverse_purity, purity

SCATTERED = [[3, 1, 1], [1, 3, 1], [1, 1, 3]]
PAIRED = [[3, 2, 0], [0, 3, 2], [2, 0, 3]]
MEASURES = (purity, inverse_purity, f_measure, entropy, fn_measure)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (SCATTERED, [0.6, 0.6, 0.6, 1.371, 0.8]),
        (PAIRED, [0.6, 0.6, 0.6, 0.971, 1.0]),
        ([[5, 0], [0, 5]], [1, 1, 1, 0, 1]),
        ([[6, 2]], [0.75, 1, 0.743, 0.811, 0.743]),
        ([[1]], [1, 1, 1, 0, 1]),
        ([[4, 0], [0, 0]], [1, 1, 1, 0, 1]),
    ],
)
def test_tables_get_their_check_values(table, expected):
    assert [measure(table) for measure in MEASURES] == pytest.approx(expected, abs=5e-4)


def test_later_ranks_are_weighted_as_asked():
    assert [f_measure(table, rank=2) for table in (SCATTERED, PAIRED)] == pytest.approx([0.2, 0.4])
    assert fn_measure(SCATTERED, weights=(0.5, 0.25, 1)) == pytest.approx(0.6 + 0.1 + 0.05)


def test_splitting_every_class_scores_above_a_perfect_clustering():
    assert fn_measure([[3, 0], [2, 0], [0, 3], [0, 2]]) == pytest.approx(1.32, abs=0.005)


def test_labels_of_any_kind_are_counted():
    assert contingency_table([7, 7, -1, 7], "abba").tolist() == [[2, 1], [0, 1]]


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("table", [[], [[0, 0]], [[1, -1]], [1, 2], [[float("nan")]]])
def test_what_is_not_a_table_of_counts_is_refused(measure, table):
    with pytest.raises(ValueError, match="matrix of counts"):
        measure(table)


def test_unequal_numbers_of_labels_are_refused():
    with pytest.raises(ValueError, match="one cluster and one class"):
        contingency_table([1, 2], [1])
