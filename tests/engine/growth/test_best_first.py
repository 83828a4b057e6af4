"""Growth with `max_splits` against pruning the full tree."""

import numpy as np
import pytest
from engine_cases import assert_identical_trees, list_criterion_cases, make_problem

from triarbor.engine import prune_best_first


@pytest.mark.parametrize("options", [{}, {"max_features": 2}, {"max_surrogates": 2, "max_depth": 6}], ids=str)
@pytest.mark.parametrize("is_weighted", [False, True])  # without weights, many gains are tied
@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(2, 4))
def test_best_first_growth_equals_pruning_the_full_tree(criterion, n_classes, is_weighted, options):
    problem = make_problem(0, n_classes, is_weighted, "ignored", 600, criterion, n_categories=[6])
    full_tree = problem.grow_tree(**options)
    for max_splits in (1, 2, 9, 40, 90, 10_000):
        actual = problem.grow_tree(max_splits=max_splits, **options)
        assert actual.n_leaves == min(max_splits + 1, full_tree.n_leaves)
        expected = prune_best_first(full_tree, max_splits)
        np.testing.assert_array_equal(actual.nodes["n_children"], expected.nodes["n_children"])
        assert_identical_trees(actual, expected)
