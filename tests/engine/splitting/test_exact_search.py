"""Every node's threshold against brute force.

The method of search depends on the node's size and on the range of its codes. A tree on 300 rows has nodes of every
size from there down to 2. Its features have few values (histogram) or many (coarse bins, radix sort, small sort), and
drawing the rows from a larger table widens the codes and their range.
"""

import numpy as np
import pytest
from engine_cases import MISSING_MODES, assert_best_thresholds, list_criterion_cases, make_problem

from triarbor.engine.splitting.sample_sums import MAX_STORED_SAMPLES

pytestmark = pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(2, 4, 21))


@pytest.mark.parametrize("missing_mode", MISSING_MODES)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_every_node_has_the_best_threshold(criterion, n_classes, is_weighted, missing_mode):
    problem = make_problem(0, n_classes, is_weighted, missing_mode, 300, criterion)
    tree = problem.grow_tree()
    assert tree.node_count > 50
    assert_best_thresholds(problem, tree)


@pytest.mark.parametrize(("n_rows", "missing_mode"), [(250, "learned"), (5_000, "ignored"), (90_000, "learned")])
def test_codes_of_one_two_and_four_bytes(criterion, n_classes, n_rows, missing_mode):
    problem = make_problem(1, n_classes, True, missing_mode, n_rows, criterion)
    rows = np.sort(np.random.default_rng(0).choice(n_rows, 220, replace=False))
    assert_best_thresholds(problem, problem.grow_tree(rows, max_depth=5), rows, max_depth=5)


@pytest.mark.parametrize("missing_mode", ["ignored", "learned"])
@pytest.mark.parametrize("size_limits", [{"min_samples_leaf": 9}, {"min_samples_leaf": 110}, {"min_weight_leaf": 37.5}])
def test_both_children_satisfy_the_size_limits(criterion, n_classes, size_limits, missing_mode):
    problem = make_problem(2, n_classes, True, missing_mode, 300, criterion)
    tree = problem.grow_tree(**size_limits)
    assert tree.node_count > 1
    assert_best_thresholds(problem, tree, **size_limits)


@pytest.mark.parametrize("missing_mode", ["ignored", "learned"])
def test_each_feature_of_a_large_node_has_the_best_threshold(criterion, n_classes, missing_mode):
    """A large node has many samples per coarse bin."""
    problem = make_problem(3, n_classes, missing_mode == "learned", missing_mode, 1_200, criterion)
    for feature in range(4):
        feature_problem = problem._replace(X=problem.X[:, [feature]], n_categories=(None,))
        assert_best_thresholds(feature_problem, feature_problem.grow_tree(max_depth=1), max_depth=1)


@pytest.mark.parametrize("outlier_rank", [0, 1, 150, 298, 299])
def test_a_single_outlier_is_found_within_a_coarse_bin(criterion, n_classes, outlier_rank):
    problem = make_problem(4, n_classes, False, "complete", 300, criterion)
    y = np.ones_like(problem.y)
    y[problem.X[:, 0].argsort()[outlier_rank]] = 0 if n_classes else 50
    problem = problem._replace(y=y)
    assert_best_thresholds(problem, problem.grow_tree(max_depth=2), max_depth=2)


@pytest.mark.parametrize("missing_mode", MISSING_MODES)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_node_too_large_to_store_its_sums_splits_like_its_weighted_distinct_rows(
    criterion, n_classes, is_weighted, missing_mode
):
    problem = make_problem(5, n_classes, is_weighted, missing_mode, 700, criterion)
    n_copies = MAX_STORED_SAMPLES // 700 + 2
    rows = np.tile(np.arange(700), n_copies)
    weights = problem.weights[rows] if is_weighted else None
    repeated_problem = problem._replace(X=problem.X[rows], y=problem.y[rows], weights=weights)
    actual = repeated_problem.grow_tree(max_depth=2).conditions
    expected = problem.grow_tree(max_depth=2).conditions
    np.testing.assert_array_equal(actual[["feature", "threshold"]], expected[["feature", "threshold"]])
    np.testing.assert_allclose(actual["gain"], n_copies * expected["gain"], rtol=1e-8)
