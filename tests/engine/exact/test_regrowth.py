"""Deriving the tree for a larger `min_samples_leaf`."""

import numpy as np
import pytest
from engine_cases import list_criterion_cases, make_problem

from triarbor.engine import RootSamples, regrow_subtrees
from triarbor.utils.parallel import Executor


@pytest.mark.parametrize("min_samples_leaf", [1, 2, 15, 400])
@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(3))
def test_a_regrown_tree_equals_a_new_one(criterion, n_classes, min_samples_leaf):
    problem = make_problem(0, n_classes, True, "complete", 900, criterion)
    rows = np.flatnonzero(np.arange(900) % 4)
    actual = regrow_subtrees(
        problem.grow_tree(rows),
        problem.X,
        problem.build_index(),
        problem.make_target(),
        problem.make_policy(min_samples_leaf=min_samples_leaf),
        RootSamples(rows, problem.weights),
        Executor(),
    ).to_breadth_first()
    expected = problem.grow_tree(rows, min_samples_leaf=min_samples_leaf)
    np.testing.assert_array_equal(actual.feature, expected.feature)
    np.testing.assert_array_equal(actual.threshold, expected.threshold)
    np.testing.assert_array_equal(actual.value, expected.value)
