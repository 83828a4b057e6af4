"""Every node's surrogate splits against brute force."""

import numpy as np
import pytest
from engine_cases import (
    assert_best_thresholds,
    evaluate_condition,
    get_conditions,
    iter_node_samples,
    make_numeric_problem,
    make_problem,
)

from triarbor.engine.records import UNDECIDED
from triarbor.model.layout import GREATER, LESS_EQUAL

MIN_BRANCH_SIZE = 2


def find_max_agreeing_weight(values, branches, weights, is_categorical):
    """Return the highest weight that one split of `values` sends to its element of `branches`, or 0 for no split."""
    is_known = ~np.isnan(values)
    values, branches, weights = values[is_known], branches[is_known], weights[is_known]
    distinct_values, codes = np.unique(values, return_inverse=True)
    if is_categorical:
        right_masks = (np.bincount(codes, weights * (2 * branches - 1)) > 0)[None, codes]
    else:
        right_masks = np.vstack([values > distinct_values[:, None], values <= distinct_values[:, None]])
    is_allowed = np.minimum(right_masks.sum(axis=1), (~right_masks).sum(axis=1)) >= MIN_BRANCH_SIZE
    return ((right_masks[is_allowed] == branches) @ weights).max(initial=0)


def assert_best_surrogates(problem, tree, node_id, rows, weights, max_surrogates):
    primary, *surrogates = get_conditions(tree, node_id)
    branches = evaluate_condition(tree, primary, problem.X[rows])
    is_routed = branches != UNDECIDED
    X, branches, weights = problem.X[rows[is_routed]], branches[is_routed], weights[is_routed]
    branch_weights = np.bincount(branches, weights)
    if not is_routed.all():
        assert tree.nodes["default_branch"][node_id] == branch_weights.argmax()

    agreeing_weights = [
        find_max_agreeing_weight(values, branches, weights, category_count is not None)
        for values, category_count in zip(X.T, problem.n_categories, strict=True)
    ]
    expected_features = [
        feature
        for feature in np.argsort(-np.round(agreeing_weights, 8), kind="stable")
        if feature != primary["feature"] and agreeing_weights[feature] > branch_weights.max() + 1e-8
    ]
    assert [surrogate["feature"] for surrogate in surrogates] == expected_features[:max_surrogates]
    for surrogate in surrogates:
        agreeing_weight = agreeing_weights[surrogate["feature"]]
        adjusted_agreement = (agreeing_weight - branch_weights.max()) / branch_weights.min()
        assert weights @ (evaluate_condition(tree, surrogate, X) == branches) == pytest.approx(agreeing_weight)
        assert surrogate["agreement"] == pytest.approx(agreeing_weight / weights.sum())
        assert surrogate["gain"] == pytest.approx(primary["gain"] * adjusted_agreement)


def make_correlated_problem(n_classes, is_weighted, n_categories=()):
    problem = make_problem(0, n_classes, is_weighted, "ignored", 500, n_categories=n_categories)
    problem.X[:, 2] += problem.X[:, 0]
    problem.X[:, 4] -= problem.X[:, 0]
    problem.X[::7, 0] = np.nan
    return problem


@pytest.mark.parametrize("max_surrogates", [1, 2, 6])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4, None])
def test_every_node_has_the_surrogates_with_the_highest_agreement(n_classes, is_weighted, max_surrogates):
    # Without weights, the votes of a category can be tied.
    problem = make_correlated_problem(n_classes, is_weighted, n_categories=[5, 90] if is_weighted else [])
    tree = problem.grow_tree(max_surrogates=max_surrogates, max_depth=7)
    assert {LESS_EQUAL, GREATER} <= set(tree.conditions["kind"])
    for node_id, rows, weights in iter_node_samples(tree, problem.X, np.arange(500), problem.weights_or_ones):
        if not tree.is_leaf[node_id]:
            assert_best_surrogates(problem, tree, node_id, rows, weights, max_surrogates)


@pytest.mark.parametrize("n_classes", [4, None])
def test_the_samples_that_surrogates_route_count_in_the_splits_of_the_children(n_classes):
    problem = make_correlated_problem(n_classes, True)
    assert_best_thresholds(problem, problem.grow_tree(max_surrogates=3))


def test_an_excluded_feature_is_no_surrogate():
    x = np.arange(20)
    problem = make_numeric_problem(np.column_stack([x, -x, x]), x // 10)
    assert problem.grow_tree(max_surrogates=5).conditions["kind"].tolist() == [LESS_EQUAL, GREATER, LESS_EQUAL]
    assert problem.grow_tree(max_surrogates=5, excluded_surrogates=(1,)).conditions["feature"].tolist() == [0, 2]


def test_surrogates_can_be_omitted_if_the_primary_feature_has_no_missing_value():
    x = np.arange(20)
    problem = make_numeric_problem(np.column_stack([x, x]), x // 10)
    assert len(problem.grow_tree(max_depth=1, max_surrogates=1, omits_unused_surrogates=True).conditions) == 1
    problem.X[0] = np.nan
    assert len(problem.grow_tree(max_depth=1, max_surrogates=1, omits_unused_surrogates=True).conditions) == 2


@pytest.mark.parametrize(("y", "expected_branch"), [([1, 1, 1, 0, 0, 0], 0), ([0, 0, 0, 1, 1, 1], 1)])
def test_a_tied_category_goes_to_the_child_with_the_higher_mean(y, expected_branch):
    X = np.column_stack([np.arange(6), [0, 0, 2, 2, 1, 1]])
    tree = make_numeric_problem(X, y)._replace(n_categories=(None, 3)).grow_tree(max_surrogates=1)
    assert tree.categories["branch"].tolist() == [0, 1, expected_branch]
