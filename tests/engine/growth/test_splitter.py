"""The features that each node samples."""

import numpy as np
import pytest
from engine_cases import assert_identical_trees, make_numeric_problem, make_problem


@pytest.mark.parametrize("max_features", [1, 3, 70])
def test_each_node_samples_features_uniformly(max_features):
    """All features are equal, so the first that a node samples wins."""
    x = np.arange(8_000)
    problem = make_numeric_problem(np.tile(x[:, None], 70), x, n_classes=None)
    counts = np.bincount(problem.grow_tree(max_features=max_features).conditions["feature"], minlength=70)
    np.testing.assert_allclose(counts, counts.mean(), atol=5 * np.sqrt(counts.mean()))


@pytest.mark.parametrize("resample_features", [False, True])
def test_a_node_finds_the_only_useful_feature_with_the_sampling_probability(resample_features):
    X = np.zeros((4, 10))
    X[:, 7] = np.arange(4)
    problem = make_numeric_problem(X, [0, 0, 1, 1])
    trees = [problem.grow_tree(max_features=3, resample_features=resample_features, seed=seed) for seed in range(600)]
    split_fraction = np.mean([tree.node_count > 1 for tree in trees])
    assert split_fraction == (1 if resample_features else pytest.approx(0.3, abs=0.07))


def test_the_sampled_features_depend_only_on_the_seed_and_the_path():
    problem = make_problem(0, 3, True, "learned", 1_000)
    full_tree = problem.grow_tree(max_features=2, seed=5)
    limits = {"max_depth": 6, "min_samples_split": 30}
    expected = problem.make_policy(**limits).trim_tree(full_tree)
    assert_identical_trees(problem.grow_tree(max_features=2, seed=5, **limits), expected)
    assert problem.grow_tree(max_features=2, seed=6).feature.tolist() != full_tree.feature.tolist()


def test_constant_features_do_not_hide_others_in_a_wide_table():
    problem = make_problem(0, 3, True, "learned")
    features = np.array([0, 63, 64, 127, 130])
    X = np.zeros((300, 131))
    X[:, features] = problem.X
    actual = problem._replace(X=X, n_categories=(None,) * 131).grow_tree(max_surrogates=2)
    expected = problem.grow_tree(max_surrogates=2)
    np.testing.assert_array_equal(actual.conditions["feature"], features[expected.conditions["feature"]])
