"""Growing a batch of a forest's trees."""

import numpy as np
import pytest
from engine_cases import THREAD_COUNTS, assert_identical_trees, list_criterion_cases, make_problem
from support import make_estimator_table

from triarbor import RandomForestClassifier, RandomForestRegressor
from triarbor.engine import Stratum, draw_rows, grow_forest_trees, make_row_draw
from triarbor.utils.parallel import Executor

N_ROWS = 300


def make_bootstrap_draw():
    return make_row_draw([Stratum(np.arange(N_ROWS), N_ROWS)], True, N_ROWS, seed=7)


def grow_batch(problem, tree_indices, balances_classes=False, **options):
    arguments = (problem.build_index(), problem.make_target(), problem.make_policy(**options), make_bootstrap_draw())
    return grow_forest_trees(*arguments, problem.weights, balances_classes, tree_indices, Executor()).list_trees()


def get_drawn_weights(problem, tree_index):
    draw = make_bootstrap_draw()
    draw_rows(draw, tree_index)
    return draw.counts * problem.weights_or_ones


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(3))
def test_each_tree_equals_a_single_tree_weighted_by_its_draw(criterion, n_classes, is_weighted):
    problem = make_problem(0, n_classes, is_weighted, "learned", N_ROWS, criterion, n_categories=[6])
    for tree_index, tree in enumerate(grow_batch(problem, range(2, 5)), 2):
        weights = get_drawn_weights(problem, tree_index)
        assert_identical_trees(tree, problem._replace(weights=weights).grow_tree(np.flatnonzero(weights)))


def test_a_tree_does_not_depend_on_its_batch():
    problem = make_problem(0, 3, True, "ignored", N_ROWS, n_categories=[6])
    options = {"max_features": 2, "max_surrogates": 1}
    for tree_index, expected in enumerate(grow_batch(problem, range(4), **options)):
        assert_identical_trees(*grow_batch(problem, range(tree_index, tree_index + 1), **options), expected)


def test_weight_limits_are_fractions_of_the_weight_of_each_tree():
    problem = make_problem(0, 2, True, "complete", N_ROWS)
    trees = grow_batch(problem, range(3), is_scale_invariant=True, min_weight_leaf=0.02, min_gain_to_split=0.004)
    for tree_index, tree in enumerate(trees):
        weights = get_drawn_weights(problem, tree_index)
        expected = problem._replace(weights=weights).grow_tree(
            np.flatnonzero(weights), min_weight_leaf=0.02 * weights.sum(), min_gain_to_split=0.004 * weights.sum()
        )
        assert_identical_trees(tree, expected)


def test_balancing_gives_the_classes_that_occur_equal_weights():
    problem = make_problem(0, 3, True, "complete", N_ROWS)._replace(n_classes=4)
    for tree_index, tree in enumerate(grow_batch(problem, range(3), balances_classes=True)):
        total_weight = get_drawn_weights(problem, tree_index).sum()
        np.testing.assert_allclose(tree.value[0], np.array([1, 1, 1, 0]) * total_weight / 3)


@pytest.mark.parametrize(
    ("estimator", "parameters"),
    [
        (RandomForestClassifier, {"class_weight": "balanced_subsample"}),
        (RandomForestClassifier, {"algorithm": "c45"}),
        (RandomForestRegressor, {"max_leaf_nodes": 50}),
    ],
)
def test_a_forest_does_not_depend_on_the_thread_count(submitted_tasks, estimator, parameters):
    X, y = make_estimator_table(estimator, 0, n_rows=1_000, missing_fraction=0.1)
    expected = estimator(n_estimators=11, n_jobs=1, **parameters).fit(X, y)
    for n_threads in THREAD_COUNTS:
        submitted_tasks.clear()
        actual = estimator(n_estimators=11, n_jobs=n_threads, **parameters).fit(X, y)
        assert submitted_tasks
        for actual_model, expected_model in zip(actual.estimators_, expected.estimators_, strict=True):
            assert_identical_trees(actual_model.tree_, expected_model.tree_)
