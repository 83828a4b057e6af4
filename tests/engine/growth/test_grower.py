"""Changes to the input or to the schedule that must not change a tree."""

import numpy as np
import pytest
from engine_cases import THREAD_COUNTS, assert_identical_trees
from support import (
    TREE_ESTIMATORS,
    assert_same_tree,
    make_all_types_table,
    make_estimator_table,
    make_unpruned,
    predict_outputs,
)

from triarbor import CARTClassifier, CARTRegressor

VARIANTS = [
    *((estimator, {}) for estimator in TREE_ESTIMATORS),
    (CARTClassifier, {"criterion": "entropy", "missing": "learned"}),
    (CARTRegressor, {"criterion": "absolute_error"}),
    (CARTRegressor, {"criterion": "poisson"}),
]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("estimator", "parameters"), VARIANTS)
def test_row_order_does_not_change_the_tree(estimator, parameters, is_weighted):
    for seed in range(4):
        X, y = make_estimator_table(estimator, seed, missing_fraction=0.1 if seed % 2 else 0.0)
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(y))
        weights = rng.uniform(0.5, 3, len(y)) if is_weighted else np.ones(len(y))
        expected = make_unpruned(estimator, **parameters).fit(X, y, weights)
        actual = make_unpruned(estimator, **parameters).fit(X.iloc[order], y[order], weights[order])
        assert_same_tree(actual, expected)


@pytest.mark.parametrize(
    ("estimator", "parameters"),
    [
        *((estimator, {}) for estimator in TREE_ESTIMATORS),
        (CARTClassifier, {"max_features": 2}),
        (CARTClassifier, {"max_features": 4, "max_surrogates": 0}),
    ],
)
def test_threads_do_not_change_the_pruned_tree(submitted_tasks, estimator, parameters):
    X, y = make_estimator_table(estimator, 0, n_rows=10_000, missing_fraction=0.02)
    expected = estimator(n_jobs=1, **parameters).fit(X, y)
    assert not submitted_tasks
    for n_jobs in THREAD_COUNTS:
        submitted_tasks.clear()
        actual = estimator(n_jobs=n_jobs, **parameters).fit(X, y)
        assert submitted_tasks
        assert_identical_trees(actual.tree_, expected.tree_)
        np.testing.assert_array_equal(actual.feature_importances_, expected.feature_importances_)
        np.testing.assert_array_equal(predict_outputs(actual, X), predict_outputs(expected, X))


@pytest.mark.parametrize(("estimator", "parameters"), VARIANTS)
def test_integer_weights_equal_repeated_rows(estimator, parameters):
    if estimator in (CARTClassifier, CARTRegressor):
        parameters = parameters | {"max_surrogates": 0}  # a surrogate needs two rows per branch, whatever their weight
    for seed in range(4):
        X, y = make_estimator_table(estimator, seed, n_rows=600)
        X = X.select_dtypes("number").to_numpy()
        counts = np.random.default_rng(seed).choice([0, 1, 1, 2, 3], len(y))
        actual = make_unpruned(estimator, **parameters).fit(X, y, counts)
        expected = make_unpruned(estimator, **parameters).fit(X.repeat(counts, axis=0), y.repeat(counts))
        assert_same_tree(actual, expected)


@pytest.mark.parametrize("estimator", [CARTClassifier, CARTRegressor])
@pytest.mark.parametrize("rescale", [np.exp, lambda x: x * 1e-300, lambda x: x**3 + 1e4])
def test_monotone_rescaling_keeps_the_partition(estimator, rescale):
    X, y = make_estimator_table(estimator, 1)
    X_rescaled = X.assign(continuous=rescale(X["continuous"]), discrete=rescale(X["discrete"]))
    expected = make_unpruned(estimator).fit(X, y).apply(X)
    actual = make_unpruned(estimator).fit(X_rescaled, y).apply(X_rescaled)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_uniform_weights_that_sum_to_one_equal_no_weights(estimator):
    X, y = make_estimator_table(estimator, 2)
    expected = make_unpruned(estimator).fit(X, y)
    actual = make_unpruned(estimator).fit(X, y, np.full(len(y), 1 / len(y)))
    np.testing.assert_allclose(predict_outputs(actual, X), predict_outputs(expected, X))


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_threads_do_not_change_the_unpruned_tree(submitted_tasks, estimator):
    X, y = make_all_types_table(0, 1_500, 0 if estimator is CARTRegressor else 3, 0.1)
    expected = make_unpruned(estimator, n_jobs=1).fit(X, y).tree_
    actual = make_unpruned(estimator, n_jobs=3).fit(X, y).tree_
    assert submitted_tasks
    assert_identical_trees(actual, expected)
