"""The searches of a single node, from its samples and from histograms, agree with a brute-force search."""

import pickle
from typing import NamedTuple

import brute_force
import numpy as np
import pytest

from triarbor.engine import (
    COUNT_OFFSET,
    OCCUPANCY_COLUMN,
    SQUARES_OFFSET,
    STATISTIC_OFFSET,
    WEIGHT_OFFSET,
    AggregatedNode,
    ExactNode,
    GrowthPolicy,
    PrimarySearch,
    RootSamples,
    SplitConstraints,
    Target,
    TargetSpec,
    build_feature_index,
    compute_node_statistics,
    merge_node_statistics,
)
from triarbor.engine.preprocessing.thresholds import UNROUNDED
from triarbor.utils.parallel import Executor

N_ROWS = 300
N_FEATURES = 4
N_CATEGORIES = [None] * N_FEATURES


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    target_spec: TargetSpec
    policy: GrowthPolicy

    def list_splits(self, feature):
        learns_direction = self.policy.constraints.learn_missing_direction
        criterion = self.target_spec.criterion_name
        return brute_force.list_threshold_splits(criterion, self.X, self.y, self.weights, feature, learns_direction)

    def make_exact_node(self):
        features = build_feature_index(self.X, N_CATEGORIES, Executor(), np.full(N_FEATURES, UNROUNDED, np.int8))
        root = RootSamples(np.arange(N_ROWS), self.weights)
        return ExactNode(features, Target(self.target_spec, self.y), self.policy, root)

    def compute_statistics(self):
        """Merge the statistics of three subsets of the rows, one of which is empty."""
        subsets = np.split(np.arange(N_ROWS), [100, 100])
        return merge_node_statistics(
            [compute_node_statistics(self.target_spec, self.y[rows], self.weights[rows]) for rows in subsets]
        )

    def make_histogram_search(self):
        return PrimarySearch(self.compute_statistics(), self.target_spec, self.policy, N_CATEGORIES)

    def build_histogram(self, search, feature, bin_thresholds):
        """Sum the rows into bins with the inclusive upper limits `bin_thresholds`, and one for missing values."""
        bins = bin_thresholds.searchsorted(self.X[:, feature])  # NaN sorts last
        histogram = np.zeros((len(bin_thresholds) + 1, search.node.n_sums + 1))
        if self.target_spec.n_classes:
            np.add.at(histogram, (bins, search.get_class_offsets()[self.y]), self.weights)
        else:
            residuals = self.y - search.center
            np.add.at(histogram[:, STATISTIC_OFFSET], bins, self.weights * residuals)
            np.add.at(histogram[:, SQUARES_OFFSET], bins, self.weights * residuals**2)
        histogram[:, WEIGHT_OFFSET] = np.bincount(bins, self.weights, len(histogram))
        histogram[:, COUNT_OFFSET] = np.bincount(bins, minlength=len(histogram))
        histogram[:, OCCUPANCY_COLUMN] = histogram[:, COUNT_OFFSET]
        return histogram


@pytest.fixture(
    params=[
        TargetSpec("gini", 2),
        TargetSpec("entropy", 2),
        TargetSpec("gini", 5),
        TargetSpec("squared_error", None),
        TargetSpec("poisson", None),
    ],
    ids=lambda spec: f"{spec.criterion_name}-{spec.n_classes}",
)
def target_spec(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["ignored", "learned"])
def problem(request, target_spec):
    """Weighted rows whose features have distinct, tied and few values. All but the first have missing values."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_ROWS, N_FEATURES))
    X[:, 1] = np.round(X[:, 1], 1)
    X[:, 3] = np.round(X[:, 3])
    y = np.exp((X.sum(axis=1) + rng.normal(size=N_ROWS)) / 4)
    if target_spec.n_classes:
        y = y.argsort().argsort() * target_spec.n_classes // N_ROWS
    X[:, 1:][rng.random((N_ROWS, N_FEATURES - 1)) < 0.15] = np.nan
    constraints = SplitConstraints(learn_missing_direction=request.param)
    policy = GrowthPolicy(categorical_strategy="ordered_subset", constraints=constraints)
    return Problem(X, y, rng.uniform(0.5, 3, N_ROWS), target_spec, policy)


def test_exact_node_finds_and_routes_the_best_split_of_every_feature(problem):
    node = problem.make_exact_node()
    expected_splits = [brute_force.select_best_split(problem.list_splits(feature)) for feature in range(N_FEATURES)]
    assert node.search_result.best_feature == brute_force.select_best_split(expected_splits).feature
    for split, expected in zip(node.search_result.splits, expected_splits, strict=True):
        actual, branches = node.route_samples(split)
        assert actual.gain == pytest.approx(expected.gain)
        assert actual.threshold == expected.threshold
        values = problem.X[node.sample_indices, split.feature]
        np.testing.assert_array_equal(branches < 0, np.isnan(values))
        np.testing.assert_array_equal(branches == 1, values > expected.threshold)


def test_pure_node_has_no_splits(problem):
    node = problem._replace(y=np.ones_like(problem.y)).make_exact_node()
    assert not node.is_splittable
    assert node.search_result.splits == []
    assert node.search_result.best_feature is None


def test_aggregated_node_has_the_totals_of_its_rows(problem):
    statistics = problem.compute_statistics()
    actual = AggregatedNode(statistics, problem.target_spec, problem.policy, N_CATEGORIES).make_leaf()
    expected = problem.make_exact_node().make_leaf()
    assert actual.nodes[0].item() == pytest.approx(expected.nodes[0].item())
    np.testing.assert_allclose(actual.value, expected.value)


def test_histogram_of_distinct_values_gives_the_best_split(problem):
    search = problem.make_histogram_search()
    splits = []
    for feature, values in enumerate(problem.X.T):
        distinct_values = np.unique(values[~np.isnan(values)])
        actual = search.find_split(feature, problem.build_histogram(search, feature, distinct_values))
        expected = brute_force.select_best_split(problem.list_splits(feature))
        assert distinct_values[actual.candidate["left_code"]] == expected.max_left_value
        assert actual.gain == pytest.approx(expected.gain)
        splits.append(pickle.loads(pickle.dumps(actual)))
    expected_gains = sorted((split.gain for split in splits), reverse=True)[:2]
    assert [split.gain for split in search.rank_splits(splits, n_best=2)] == expected_gains


def test_bin_bounds_are_at_least_the_brute_force_gains(problem):
    search = problem.make_histogram_search()
    bin_thresholds = np.append(np.linspace(-1.5, 1.5, 15), np.inf)
    for feature in range(N_FEATURES):
        histogram = problem.build_histogram(search, feature, bin_thresholds)
        bounds = search.bound_gains(histogram)
        np.testing.assert_array_equal(np.isfinite(bounds), histogram[:-1, OCCUPANCY_COLUMN] > 0)
        for split in problem.list_splits(feature):
            assert bounds[bin_thresholds.searchsorted(split.max_left_value)] >= split.gain - 1e-9
