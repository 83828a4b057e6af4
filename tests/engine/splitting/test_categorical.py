"""The categorical split strategies against brute force."""

import brute_force
import numpy as np
import pytest
from engine_cases import (
    MISSING_MODES,
    evaluate_condition,
    get_conditions,
    iter_node_samples,
    list_criterion_cases,
    make_problem,
)

from triarbor.engine import CRITERIA, MAX_EXHAUSTIVE_CATEGORIES
from triarbor.engine.records import UNDECIDED
from triarbor.model.layout import MULTIWAY, STOP_AT_NODE, SUBSET

MULTICLASS_CASES = [case for case in list_criterion_cases(3, 9) if case[1]]


def make_categorical_problem(criterion, n_classes, is_weighted, missing_mode, category_count, code_step=1, n_rows=300):
    """Return a problem with one feature, whose codes are multiples of `code_step`. A regression target is positive."""
    problem = make_problem(0, n_classes, is_weighted, missing_mode, n_rows, criterion, [category_count])
    y = problem.y if n_classes else np.abs(problem.y) + np.random.default_rng(0).uniform(0.1, 0.2, n_rows)
    return problem._replace(X=problem.X[:, -1:] * code_step, y=y, n_categories=(category_count * code_step,))


def compute_penalty(problem, y, weights, category_count):
    if problem.n_categories[0] <= MAX_EXHAUSTIVE_CATEGORIES:
        return 0.0
    return (category_count - 1) * brute_force.compute_impurity(problem.criterion, y, weights) / len(y)


def find_best_gain(problem, rows, weights, tries_every_subset, **size_limits):
    """Return the highest penalized gain of any subset, or of the prefixes of the order by mean target."""
    is_scored = problem.learn_missing_direction | ~np.isnan(problem.X[rows, 0])
    _, codes = np.unique(problem.X[rows[is_scored], 0], return_inverse=True)  # NaN is one category
    y = problem.y[rows[is_scored]]
    category_count = len(set(codes))
    if category_count < 2:
        return -np.inf
    if tries_every_subset:
        left_masks = (np.arange(1 << (category_count - 1))[:, None] >> codes) & 1 == 1
    else:
        means = np.bincount(codes, weights[is_scored] * y) / np.bincount(codes, weights[is_scored])
        left_masks = means[codes] <= means[:, None]
    gains = brute_force.compute_binary_gains(problem.criterion, y, weights[is_scored], left_masks, **size_limits)
    return gains.max() - compute_penalty(problem, problem.y[rows], weights, category_count)


def assert_gain_matches_the_branches(problem, tree, node_id, rows, weights):
    (condition,) = get_conditions(tree, node_id)
    categories = tree.categories[condition["first_category"] :][: condition["n_categories"]]
    values = problem.X[rows, 0]
    assert condition["kind"] == SUBSET
    assert np.isnan(condition["threshold"])
    assert categories["code"].tolist() == np.unique(values[~np.isnan(values)]).tolist()
    assert categories["branch"][0] == 0

    branches = evaluate_condition(tree, condition, problem.X[rows])
    category_count = len(categories)
    if problem.learn_missing_direction and np.isnan(values).any():
        branches[branches == UNDECIDED] = tree.nodes["default_branch"][node_id]
        category_count += 1
    gain = brute_force.compute_gain(problem.criterion, problem.y[rows], weights, [branches == 0, branches == 1])
    assert condition["gain"] == pytest.approx(gain - compute_penalty(problem, problem.y[rows], weights, category_count))


def assert_best_subsets(problem, tries_every_subset, **size_limits):
    tree = problem.grow_tree(min_candidate_gain=0.0, **size_limits)
    assert tree.node_count > 1
    gains = tree.get_primary_field("gain", 0)
    for node_id, rows, weights in iter_node_samples(
        tree, problem.X, np.arange(len(problem.y)), problem.weights_or_ones
    ):
        expected_gain = find_best_gain(problem, rows, weights, tries_every_subset, **size_limits)
        assert gains[node_id] == pytest.approx(max(expected_gain, 0), abs=1e-8)
        if not tree.is_leaf[node_id]:
            assert_gain_matches_the_branches(problem, tree, node_id, rows, weights)


@pytest.mark.parametrize("code_step", [1, 400, 20_000])  # dense codes, and sparse ones of two and four bytes
@pytest.mark.parametrize("missing_mode", MISSING_MODES)
@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(2, 8))
def test_every_node_has_the_best_subset_of_few_categories(criterion, n_classes, missing_mode, code_step):
    for is_weighted in (False, True):
        problem = make_categorical_problem(criterion, n_classes, is_weighted, missing_mode, 7, code_step)
        assert_best_subsets(problem, tries_every_subset=not CRITERIA[criterion].uses_median)


@pytest.mark.parametrize("size_limits", [{}, {"min_samples_leaf": 60}, {"min_weight_leaf": 100.0}])
@pytest.mark.parametrize(("criterion", "n_classes"), MULTICLASS_CASES)
def test_the_largest_exhaustive_search_respects_size_limits(criterion, n_classes, size_limits):
    problem = make_categorical_problem(criterion, n_classes, True, "ignored", MAX_EXHAUSTIVE_CATEGORIES)
    assert_best_subsets(problem, tries_every_subset=True, **size_limits)


@pytest.mark.parametrize("missing_mode", ["ignored", "learned"])
@pytest.mark.parametrize("category_count", [20, 150])
@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(2))
def test_every_node_has_the_best_prefix_of_many_categories(criterion, n_classes, category_count, missing_mode):
    problem = make_categorical_problem(criterion, n_classes, True, missing_mode, category_count, n_rows=3_000)
    if not n_classes:  # so that the gain exceeds the penalty
        problem = problem._replace(y=problem.y + np.nan_to_num(problem.X[:, 0]) % 3)
    assert_best_subsets(problem, tries_every_subset=False)


@pytest.mark.parametrize(("criterion", "n_classes"), MULTICLASS_CASES)
def test_a_multiclass_subset_of_many_categories_has_its_gain_penalized(criterion, n_classes):
    problem = make_categorical_problem(criterion, n_classes, True, "learned", 20, n_rows=3_000)
    tree = problem.grow_tree()
    assert tree.node_count > 1
    for node_id, rows, weights in iter_node_samples(tree, problem.X, np.arange(3_000), problem.weights):
        if not tree.is_leaf[node_id]:
            assert_gain_matches_the_branches(problem, tree, node_id, rows, weights)


def test_the_principal_axis_separates_two_groups_of_many_categories():
    problem = make_categorical_problem("gini", 4, False, "complete", 40, n_rows=2_000)
    groups = problem.X[:, 0].astype(int) % 2
    tree = problem._replace(y=2 * groups + np.arange(2_000) % 2).grow_tree(max_depth=1)
    np.testing.assert_array_equal(tree.categories["branch"], np.arange(40) % 2)


@pytest.mark.parametrize("code_step", [1, 400])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("criterion", "n_classes"), [case for case in list_criterion_cases(2, 8) if case[1]])
def test_multiway_gain_equals_brute_force(criterion, n_classes, is_weighted, code_step):
    problem = make_categorical_problem(criterion, n_classes, is_weighted, "complete", 7, code_step)
    tree = problem.grow_tree(categorical_strategy="multiway", default_branch=STOP_AT_NODE)
    branch_masks = [problem.X[:, 0] == code * code_step for code in range(7)]
    expected_gain = brute_force.compute_gain(criterion, problem.y, problem.weights_or_ones, branch_masks)
    assert tree.conditions[["kind", "gain"]].tolist() == [(MULTIWAY, pytest.approx(expected_gain))]
    assert tree.categories.tolist() == [(code * code_step, code) for code in range(7)]
    assert tree.n_node_samples[1:].tolist() == [mask.sum() for mask in branch_masks]


def test_a_multiway_split_needs_min_samples_in_all_branches_and_min_weight_in_two():
    problem = make_categorical_problem("entropy", 2, True, "complete", 7)
    codes = problem.X[:, 0].astype(int)
    min_count = np.bincount(codes).min()
    second_largest_weight = np.sort(np.bincount(codes, problem.weights))[-2]

    def count_leaves(**size_limits):
        return problem.grow_tree(categorical_strategy="multiway", default_branch=STOP_AT_NODE, **size_limits).n_leaves

    assert count_leaves(min_samples_leaf=min_count) == 7
    assert count_leaves(min_samples_leaf=min_count + 1) == 1
    assert count_leaves(min_weight_leaf=second_largest_weight - 1e-6) == 7
    assert count_leaves(min_weight_leaf=second_largest_weight + 1e-6) == 1


@pytest.mark.parametrize("criterion", [criterion for criterion, n_classes in list_criterion_cases() if not n_classes])
def test_targets_whose_squares_underflow_give_valid_subsets(criterion):
    """The categories are ordered by their mean residual over the node's standard deviation, which can be 0 / 0."""
    problem = make_categorical_problem(criterion, None, False, "complete", 9)
    problem = problem._replace(y=(problem.X[:, 0] % 3 + 1) * 2.0**-700)
    tree = problem.grow_tree()
    for node_id, rows, _ in iter_node_samples(tree, problem.X, np.arange(300), problem.weights_or_ones):
        if tree.is_leaf[node_id]:
            assert tree.nodes["total_impurity"][node_id] == 0
            assert tree.value[node_id, 0] == pytest.approx(problem.y[rows].mean(), rel=1e-9, abs=0)
