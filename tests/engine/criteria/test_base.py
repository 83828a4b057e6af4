"""Every criterion's methods against its definition. They run uncompiled, on NumPy arrays."""

from typing import NamedTuple

import brute_force
import numpy as np
import pytest
from engine_cases import list_criterion_cases, make_problem

from triarbor.engine.criteria.agreement import Agreement
from triarbor.engine.criteria.base import Criterion, SplitSums, compute_total_impurity
from triarbor.engine.criteria.newton import Newton
from triarbor.engine.criteria.registry import CRITERIA

N_SAMPLES = 80
TOLERANCE = 1e-8
SUMMED_CRITERIA = [name for name, spec in CRITERIA.items() if not spec.uses_median]  # whose statistic is a sum
N_CLASSES_BY_CRITERION = dict(list_criterion_cases(2))

pytestmark = pytest.mark.filterwarnings("ignore:(divide by zero|invalid value):RuntimeWarning")  # as in compiled code


class Node(NamedTuple):
    """Samples in the order of a feature, with what each adds to a sums vector."""

    criterion: Criterion
    y: np.ndarray
    weights: np.ndarray
    statistics: np.ndarray
    squares: np.ndarray

    def sum_splits(self, left_masks):
        right_masks = ~left_masks
        return SplitSums(
            left_masks @ self.statistics,
            left_masks @ self.weights,
            right_masks @ self.statistics,
            right_masks @ self.weights,
        )


def make_node(name, seed, is_weighted, has_missing=False):
    """With `has_missing`, the node has further samples, so that a regression target is not centered on its mean."""
    n_classes = 2 if name == "agreement" else N_CLASSES_BY_CRITERION[name]
    problem = make_problem(seed, n_classes, is_weighted, "complete", N_SAMPLES, None if n_classes else name)
    order = problem.X.sum(axis=1).argsort()
    y = problem.y[order]
    weights = problem.weights_or_ones[order]
    if name == "agreement":
        return Node(Agreement(), y, weights, weights * (1 - 2 * y), 0 * weights)
    criterion_class = CRITERIA[name].import_class()
    if n_classes:
        return Node(criterion_class(), y, weights, weights * y, 0 * weights)
    center = np.average(y, weights=weights) + 0.7 * has_missing
    return Node(criterion_class(center), y, weights, weights * (y - center), weights * (y - center) ** 2)


def make_prefix_masks(left_counts):
    return np.arange(N_SAMPLES) < np.array(left_counts)[:, None]


@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", SUMMED_CRITERIA)
def test_score_minus_unsplit_score_equals_the_gain(name, is_weighted, has_missing):
    for seed in range(3):
        node = make_node(name, seed, is_weighted, has_missing)
        left_masks = make_prefix_masks(range(1, N_SAMPLES))
        unsplit_score = node.criterion.compute_child_score(node.statistics.sum(), node.weights.sum())
        actual = node.criterion.compute_split_score(node.sum_splits(left_masks)) - unsplit_score
        expected = brute_force.compute_binary_gains(name, node.y, node.weights, left_masks)
        np.testing.assert_allclose(actual, expected, atol=TOLERANCE)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_agreement_is_the_weight_that_follows_the_primary_split_in_the_better_direction(is_weighted):
    node = make_node("agreement", 0, is_weighted)
    left_masks = make_prefix_masks(range(1, N_SAMPLES))
    agreeing_weights = (left_masks == (node.y == 0)) @ node.weights
    expected = np.maximum(agreeing_weights, node.weights.sum() - agreeing_weights)
    np.testing.assert_allclose(node.criterion.compute_split_score(node.sum_splits(left_masks)), expected)


@pytest.mark.parametrize("l2_regularization", [0, 2.5])
def test_newton_score_is_the_gradient_sum_times_the_step(l2_regularization):
    criterion = Newton(l2_regularization)
    expected_scores = [9 / (2 + l2_regularization), 25 / (4 + l2_regularization)]
    assert criterion.compute_child_score(np.array([3, -5]), np.array([2, 4])) == pytest.approx(expected_scores)
    assert criterion.compute_split_score(SplitSums(3, 2, -5, 4)) == pytest.approx(sum(expected_scores))


@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", [*SUMMED_CRITERIA, "agreement"])
def test_block_bound_covers_every_subset_of_the_block(name, is_weighted, has_missing):
    rng = np.random.default_rng(0)
    for seed in range(3):
        node = make_node(name, seed, is_weighted, has_missing)
        criterion = node.criterion
        best_score = criterion.compute_split_score(node.sum_splits(make_prefix_masks(range(1, N_SAMPLES)))).max()
        blocks = [np.sort(rng.choice(np.arange(1, N_SAMPLES), 2, replace=False)) for _ in range(30)]
        blocks += [(start, start + size) for size in (1, 2, 6) for start in range(1, N_SAMPLES - size)]
        n_skippable_blocks = 0
        for start, stop in blocks:
            size = stop - start
            if size <= 8:
                subsets = (np.arange(1 << size)[:, None] >> np.arange(size)) & 1 == 1
            else:  # the extreme subsets are prefixes of the orders by target
                ranks = node.y[start:stop].argsort().argsort()
                subsets = np.vstack([order < np.arange(size + 1)[:, None] for order in (ranks, size - 1 - ranks)])
            left_masks = make_prefix_masks([start] * len(subsets))
            left_masks[:, start:stop] = subsets
            before, after = (node.sum_splits(make_prefix_masks([left_count])) for left_count in (start, stop))
            (bound,) = criterion.bound_block_score(before, after, node.squares[start:stop].sum())
            assert bound >= criterion.compute_split_score(node.sum_splits(left_masks)).max() - TOLERANCE
            n_skippable_blocks += bound < best_score
        assert n_skippable_blocks >= 10


def test_the_default_block_bound_is_infinite():
    split = SplitSums(*np.ones((4, 4)))
    assert (Criterion().bound_block_score(split, split, np.ones(4)) == np.inf).all()


@pytest.mark.parametrize("class_weights", [[7, 0], [0, 4], [3, 9], [0.1, 0, 4.2, 1.7, 0.6, 3, 2.2, 5]])
@pytest.mark.parametrize("name", [name for name, n_classes in N_CLASSES_BY_CRITERION.items() if n_classes])
def test_total_impurity_equals_its_definition(name, class_weights):
    class_weights = np.array(class_weights, float)
    expected = brute_force.compute_impurity(name, np.arange(len(class_weights)), class_weights)
    assert compute_total_impurity(CRITERIA[name].import_class()(), class_weights) == pytest.approx(expected)
