"""Seeded problems for tests that call the engine directly, and checks of the trees that it grows."""

from typing import NamedTuple, get_args

import brute_force
import numpy as np
import pytest

from triarbor.engine import (
    CRITERIA,
    ClassCriterionName,
    GrowthPolicy,
    RootSamples,
    SplitConstraints,
    Target,
    TargetSpec,
    build_feature_index,
    grow_trees,
)
from triarbor.engine.preprocessing.thresholds import UNROUNDED
from triarbor.engine.records import RELATIVE_GAIN_TOLERANCE, UNDECIDED
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY, GREATER, LESS_EQUAL
from triarbor.utils.parallel import Executor

MISSING_MODES = ["complete", "ignored", "learned"]
THREAD_COUNTS = [2, 5]  # each is compared with one thread


def list_criterion_cases(*class_counts):
    """Return (criterion, n_classes) for every registered criterion. `n_classes` is None for regression."""
    return [
        (criterion, n_classes)
        for criterion in CRITERIA
        for n_classes in (class_counts if criterion in get_args(ClassCriterionName) else [None])
    ]


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    n_classes: int | None
    learn_missing_direction: bool
    criterion: str
    n_categories: tuple[int | None, ...]  # None for a numeric feature

    @property
    def weights_or_ones(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def build_index(self):
        return build_feature_index(self.X, self.n_categories, Executor(), np.full(self.X.shape[1], UNROUNDED, np.int8))

    def make_target(self):
        return Target(TargetSpec(self.criterion, self.n_classes), self.y)

    def make_policy(self, **options):
        """Return a policy for binary splits. `options` are fields of `GrowthPolicy` or of `SplitConstraints`."""
        constraints = {name: options.pop(name) for name in SplitConstraints._fields if name in options}
        options.setdefault(
            "categorical_strategy", "multiclass_subset" if (self.n_classes or 0) > 2 else "ordered_subset"
        )
        return GrowthPolicy(
            constraints=SplitConstraints(learn_missing_direction=self.learn_missing_direction, **constraints), **options
        )

    def grow_tree(self, rows=None, n_threads=1, **options):
        """Grow a tree on `rows`, or on all rows, with `make_policy(**options)`."""
        root = RootSamples(np.arange(len(self.y)) if rows is None else rows, self.weights)
        with Executor(n_threads) as executor:
            return grow_trees(self.build_index(), self.make_target(), self.make_policy(**options), [root], executor)[0]

    def list_splits(self, feature):
        """Return every split on `feature`, by brute force."""
        return brute_force.list_threshold_splits(
            self.criterion, self.X, self.y, self.weights_or_ones, feature, self.learn_missing_direction
        )


def _make_target_values(rng, signal, n_classes, criterion):
    if n_classes:
        return signal.argsort().argsort() * n_classes // len(signal)
    if CRITERIA[criterion].requires_nonnegative_target:
        return rng.poisson(np.exp(signal / 2)).astype(float)
    return signal


def make_problem(seed, n_classes, is_weighted, missing_mode, n_rows=300, criterion=None, n_categories=()):
    """Return five features with distinct, tied and few values, one more per `n_categories`, and a target.

    `n_classes` is None for regression. The first feature has no missing values.
    """
    criterion = criterion or ("gini" if n_classes else "squared_error")
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    X[:, 1] = np.round(X[:, 1], 1)
    X[:, 3] = np.round(X[:, 3])
    signal = X @ rng.uniform(0.5, 1, 5) + rng.normal(size=n_rows)
    for category_count in n_categories:
        codes = rng.integers(0, category_count, n_rows)
        signal += rng.normal(size=category_count)[codes]
        X = np.column_stack([X, codes])
    y = _make_target_values(rng, signal, n_classes, criterion)
    if missing_mode != "complete":
        X[:, 1:][rng.random((n_rows, X.shape[1] - 1)) < 0.15] = np.nan
    weights = rng.uniform(0.5, 3, n_rows) if is_weighted else None
    return Problem(X, y, weights, n_classes, missing_mode == "learned", criterion, (None,) * 5 + tuple(n_categories))


def make_numeric_problem(X, y, n_classes=2, weights=None, learn_missing_direction=False):
    X = np.array(X, float).reshape(len(y), -1)
    criterion = "gini" if n_classes else "squared_error"
    return Problem(X, np.array(y), weights, n_classes, learn_missing_direction, criterion, (None,) * X.shape[1])


def get_conditions(tree, node_id):
    node = tree.nodes[node_id]
    return tree.conditions[node["first_condition"] :][: node["n_conditions"]]


def evaluate_condition(tree, condition, X):
    """Return the branch that `condition` gives each row of `X`, or UNDECIDED."""
    values = X[:, condition["feature"]]
    if condition["kind"] in (LESS_EQUAL, GREATER):
        branches = (values > condition["threshold"]) != (condition["kind"] == GREATER)
        return np.where(np.isnan(values), UNDECIDED, branches)
    branches = np.full(len(X), UNDECIDED)
    for code, branch in tree.categories[condition["first_category"] :][: condition["n_categories"]].tolist():
        branches[values == code] = branch
    return branches


def iter_node_samples(tree, X, rows, weights):
    """Yield (node_id, rows, weights) for each node, after checking its `n_samples` and `weight`.

    `weights` has one element per row of `X`. The rows are routed in NumPy, by the stored conditions.
    """
    pending = [(0, rows, weights[rows])]
    while pending:
        node_id, rows, weights = pending.pop()
        node = tree.nodes[node_id]
        assert node["n_samples"] == len(rows)
        assert node["weight"] == pytest.approx(weights.sum())
        yield node_id, rows, weights

        branches = np.full(len(rows), UNDECIDED)
        for condition in get_conditions(tree, node_id):
            branches = np.where(branches == UNDECIDED, evaluate_condition(tree, condition, X[rows]), branches)
        branches[branches == UNDECIDED] = node["default_branch"]
        is_fractional = branches == DISTRIBUTE_FRACTIONALLY
        for branch, child_id in enumerate(tree.children(node_id)):
            fraction = weights[branches == branch].sum() / weights[~is_fractional].sum()
            mask = (branches == branch) | is_fractional
            pending.append((child_id, rows[mask], (weights * np.where(is_fractional, fraction, 1))[mask]))


def assert_best_thresholds(problem, tree, rows=None, max_depth=np.inf, **size_limits):
    """Assert that each node has the first of the best splits, and that no impure leaf above `max_depth` has one."""
    rows = np.arange(len(problem.y)) if rows is None else rows
    for node_id, node_rows, weights in iter_node_samples(tree, problem.X, rows, problem.weights_or_ones):
        X = problem.X[node_rows]
        y = problem.y[node_rows]
        impurity = brute_force.compute_impurity(problem.criterion, y, weights)
        assert tree.nodes["total_impurity"][node_id] == pytest.approx(impurity, abs=1e-9)
        splits = []
        if len(set(y)) > 1 and tree.depths[node_id] < max_depth:
            for feature in range(X.shape[1]):
                splits += brute_force.list_threshold_splits(
                    problem.criterion, X, y, weights, feature, problem.learn_missing_direction, **size_limits
                )
        assert tree.is_leaf[node_id] == (not splits)
        if splits:
            expected = brute_force.select_best_split(splits, RELATIVE_GAIN_TOLERANCE * impurity)
            actual = get_conditions(tree, node_id)[0]
            assert actual["gain"] == pytest.approx(expected.gain, abs=1e-9)
            assert (actual["feature"], actual["threshold"]) == (expected.feature, expected.threshold)
            if expected.missing_branch is not None:
                assert tree.nodes["default_branch"][node_id] == expected.missing_branch


def assert_identical_trees(actual, expected):
    """Assert that two `Tree` objects are equal, without any tolerance."""
    for array_name in ("nodes", "conditions", "categories"):
        for field in getattr(expected, array_name).dtype.names:
            np.testing.assert_array_equal(
                getattr(actual, array_name)[field], getattr(expected, array_name)[field], field
            )
    np.testing.assert_array_equal(actual.value, expected.value)
