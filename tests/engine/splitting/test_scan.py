"""The choice among the thresholds of one feature: ties, the minimum gain, and the gain ratio."""

import brute_force
import numpy as np
import pytest
from engine_cases import make_numeric_problem, make_problem


@pytest.mark.parametrize("repeat_count", [1, 50])
def test_a_tie_goes_to_the_lowest_threshold(repeat_count):
    y = np.repeat([0, 1, 1, 0], repeat_count)
    tree = make_numeric_problem(np.arange(len(y)), y).grow_tree(max_depth=1)
    assert tree.threshold[0] == repeat_count - 0.5


def test_a_tie_sends_missing_values_left():
    tree = make_numeric_problem([1, 2, np.nan, np.nan], [0, 1, 0, 1], learn_missing_direction=True).grow_tree()
    assert (tree.threshold[0], tree.nodes["default_branch"][0]) == (1.5, 0)


def test_a_split_must_exceed_min_candidate_gain_unless_ties_are_accepted():
    problem = make_problem(0, 2, False, "complete")
    gain = problem.grow_tree(max_depth=1).conditions["gain"][0]
    assert problem.grow_tree(max_depth=1, min_candidate_gain=0.999 * gain).conditions["gain"][0] == pytest.approx(gain)
    assert problem.grow_tree(max_depth=1, min_candidate_gain=gain).node_count == 1
    assert problem.grow_tree(max_depth=1, min_candidate_gain=gain, accepts_tied_gain=True).node_count == 3


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_gain_ratio_counts_missing_values_as_a_branch(n_classes, is_weighted):
    problem = make_problem(0, n_classes, is_weighted, "ignored", 100, "entropy")
    weights = problem.weights_or_ones
    splits = []
    for feature, values in enumerate(problem.X.T):
        for split in brute_force.list_threshold_splits(
            "entropy", problem.X, problem.y, weights, feature, False, min_samples_leaf=3
        ):
            branches = np.where(np.isnan(values), 2, values > split.threshold)
            splits.append((split.gain / brute_force.compute_impurity("entropy", branches, weights), split))
    _, expected = max(splits, key=lambda item: item[0])

    tree = problem.grow_tree(
        max_depth=1,
        min_samples_leaf=3,
        n_best_features=0,
        compute_split_information=True,
        compare_by_gain_ratio=True,
        ranks_by_gain_ratio=True,
    )
    assert (tree.feature[0], tree.threshold[0]) == (expected.feature, expected.threshold)
    assert tree.conditions["gain"][0] == pytest.approx(expected.gain)
