"""The samples that the children of a split receive. `iter_node_samples` checks their counts and weights."""

import brute_force
import numpy as np
import pytest
from engine_cases import assert_best_thresholds, iter_node_samples, make_numeric_problem, make_problem

from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("categorical_strategy", ["multiway", "multiclass_subset"])
def test_fractional_instances_conserve_the_weight_of_each_row(categorical_strategy, is_weighted, n_threads):
    problem = make_problem(0, 3, is_weighted, "ignored", 2_000, "entropy", n_categories=[4, 6])
    tree = problem.grow_tree(
        n_threads=n_threads,
        categorical_strategy=categorical_strategy,
        default_branch=DISTRIBUTE_FRACTIONALLY,
        min_weight_leaf=10.0,
    )
    assert tree.n_node_samples[tree.is_leaf].sum() > 3_000
    leaf_weight_by_row = np.zeros(2_000)
    for node_id, rows, weights in iter_node_samples(tree, problem.X, np.arange(2_000), problem.weights_or_ones):
        np.testing.assert_allclose(tree.value[node_id], np.bincount(problem.y[rows], weights, minlength=3))
        expected_impurity = brute_force.compute_impurity("entropy", problem.y[rows], weights)
        assert tree.nodes["total_impurity"][node_id] == pytest.approx(expected_impurity, abs=1e-9)
        leaf_weight_by_row[rows] += weights * tree.is_leaf[node_id]
    np.testing.assert_allclose(leaf_weight_by_row, problem.weights_or_ones)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_nodes_with_fractional_instances_have_the_best_thresholds(n_classes):
    problem = make_problem(1, n_classes, False, "ignored", 300, "entropy")
    tree = problem.grow_tree(default_branch=DISTRIBUTE_FRACTIONALLY, min_weight_leaf=3.14159)
    assert_best_thresholds(problem, tree, min_weight_leaf=3.14159)


@pytest.mark.parametrize(("right_weight", "expected_branch"), [(1.0, 0), (2.0, 0), (2.1, 1)])
@pytest.mark.parametrize("has_missing", [False, True])
def test_the_default_branch_has_the_larger_known_weight_or_is_the_first(has_missing, right_weight, expected_branch):
    problem = make_numeric_problem([0, 0, 1, np.nan], [0, 0, 1, 1], weights=np.array([1, 1, right_weight, 5]))
    tree = problem.grow_tree(np.arange(3 + has_missing))
    assert tree.nodes["default_branch"][0] == expected_branch
    assert tree.n_node_samples[1 + expected_branch] == [2, 1][expected_branch] + has_missing


def test_a_multiway_split_can_send_missing_values_to_the_majority_branch():
    """The weights of all branches are summed, which needs a buffer for more than two."""
    codes = np.append(np.arange(20_000), [1, np.nan])
    problem = make_numeric_problem(codes, np.arange(len(codes)) % 2)._replace(n_categories=(20_000,))
    tree = problem.grow_tree(categorical_strategy="multiway")
    assert tree.nodes["default_branch"][0] == 1
    assert tree.n_node_samples[1:].tolist() == [1, 3] + [1] * 19_998
