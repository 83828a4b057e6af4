"""The choice among the features of one node."""

import numpy as np
import pytest
from engine_cases import assert_identical_trees, list_criterion_cases, make_numeric_problem, make_problem


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_a_tie_goes_to_the_first_feature(n_threads):
    """The reversed copies have the same gains, except for rounding errors."""
    problem = make_problem(0, None, True, "complete", 3_000)
    X = problem.X[:, :1] * [1, -1, 2, -2, 3, -3]
    tree = make_numeric_problem(X, problem.y, None, problem.weights).grow_tree(n_threads=n_threads, max_depth=6)
    assert set(tree.conditions["feature"]) == {0}


def test_a_later_feature_must_win_by_more_than_the_tolerance():
    X = np.column_stack([[0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1]])
    problem = make_numeric_problem(X, [0, 0, 1, 1, 1, 1])  # the gains are 4 / 3 and 8 / 3, which is the impurity
    assert problem.grow_tree(impurity_tolerance=0.49).feature[0] == 1
    assert problem.grow_tree(impurity_tolerance=0.51).feature[0] == 0


@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(2, 4))
def test_skipping_dominated_features_does_not_change_the_tree(criterion, n_classes):
    """Which features are dominated depends on the threads' timing, so not even a gain's last bit may depend on it."""
    problem = make_problem(0, n_classes, True, "learned", 4_000, criterion, n_categories=[6, 30])
    assert_identical_trees(problem.grow_tree(), problem.grow_tree(n_best_features=0))
