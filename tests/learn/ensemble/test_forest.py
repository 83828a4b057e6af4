"""Random forests."""

import pickle

import numpy as np
import pytest
from sklearn import ensemble
from support import FORESTS, assert_same_tree, make_estimator_table, make_mixed_table, make_unpruned

from triarbor import (
    CARTClassifier,
    CARTRegressor,
    InputError,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
    save,
)
from triarbor.model.sparse_rows import SparseRows


@pytest.mark.parametrize(
    ("forest_type", "tree_type"), [(RandomForestClassifier, CARTClassifier), (RandomForestRegressor, CARTRegressor)]
)
def test_without_sampling_each_tree_equals_the_single_tree(forest_type, tree_type):
    X, y = make_estimator_table(tree_type, 0, missing_fraction=0.1)
    forest = forest_type(n_estimators=3, bootstrap=False, max_features=None).fit(X, y)
    expected = make_unpruned(tree_type, missing="learned").fit(X, y)
    assert_same_tree(forest.estimators_[2], expected)


def test_features_are_sampled_uniformly():
    X = np.tile(np.arange(20.0)[:, None], 5)
    model = RandomForestClassifier(n_estimators=500, max_features=2).fit(X, X[:, 0] > 9)
    np.testing.assert_allclose(model.feature_importances_, 0.2, atol=0.05)


@pytest.mark.parametrize("estimator", FORESTS)
def test_oob_score_estimates_the_test_score(estimator):
    X, y = make_estimator_table(estimator, 0, n_rows=1_500)
    train_count = 700
    model = estimator(n_estimators=60, oob_score=True).fit(X[:train_count], y[:train_count])
    assert model.oob_score_ == pytest.approx(model.score(X[train_count:], y[train_count:]), abs=0.06)
    oob_outputs = model.oob_prediction_ if estimator is RandomForestRegressor else model.oob_decision_function_
    assert len(oob_outputs) == train_count
    with pytest.raises(InputError, match="oob_score needs"):
        estimator(bootstrap=False, oob_score=True).fit(X, y)


@pytest.mark.parametrize(
    ("parameters", "expected_class_weights"),
    [
        ({"sampling": "stratified"}, [90, 10]),
        ({"sampling": "under"}, [10, 10]),
        ({"sampling": "over", "max_samples": 0.5}, [45, 45]),
        ({"sampling": "stratified", "class_weight": "balanced_subsample"}, [50, 50]),
    ],
)
def test_sampling_sets_the_class_weights_of_each_root(parameters, expected_class_weights):
    X = np.arange(100.0)[:, None]
    y = [0] * 90 + [1] * 10
    model = RandomForestClassifier(n_estimators=5, **parameters).fit(X, y)
    root_class_weights = [estimator.tree_.value[0] for estimator in model.estimators_]
    np.testing.assert_allclose(root_class_weights, [expected_class_weights] * 5)


def test_the_pickle_is_under_half_the_size_of_scikit_learns():
    X, y = make_mixed_table(0, 5_000, n_classes=2)
    X = X.select_dtypes("number")
    model = RandomForestClassifier(n_estimators=5).fit(X, y)
    reference_model = ensemble.RandomForestClassifier(n_estimators=5, random_state=0).fit(X, y)
    assert len(pickle.dumps(model)) < len(pickle.dumps(reference_model)) / 2


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_a_forest_with_sparse_node_values_predicts_the_mean_of_its_trees(algorithm, tmp_path):
    X, y = make_mixed_table(0, n_classes=40, missing_fraction=0.1)
    model = RandomForestClassifier(n_estimators=4, algorithm=algorithm).fit(X, y)
    assert all(isinstance(tree.value, SparseRows) for tree in model.model_.trees)
    expected = np.mean([estimator.predict_proba(X) for estimator in model.estimators_], axis=0)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-12)
    save(model, tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict_proba(X), model.predict_proba(X))
