"""The estimators follow scikit-learn's API."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import (
    BOOSTERS,
    FORESTS,
    TREE_CLASSIFIERS,
    TREE_ESTIMATORS,
    load_penguins,
    make_estimator_table,
    make_unpruned,
    predict_outputs,
)

from triarbor import C45RulesClassifier, CARTClassifier, CARTRegressor, RandomForestRegressor
from triarbor.engine import CRITERIA


def get_expected_failures(estimator):
    check_name = "check_sample_weight_equivalence_on_dense_data"
    if isinstance(estimator, FORESTS):
        return {check_name: "the bootstrap draws samples regardless of their weights"}
    if isinstance(estimator, BOOSTERS):
        return {check_name: "size limits count samples"}
    return {}


@parametrize_with_checks(
    [
        *(estimator_type() for estimator_type in TREE_ESTIMATORS),
        make_unpruned(CARTClassifier),
        make_unpruned(CARTRegressor),
        C45RulesClassifier(),
        *(estimator_type(n_estimators=5) for estimator_type in FORESTS),
        *(estimator_type(n_estimators=20, min_samples_leaf=5) for estimator_type in BOOSTERS),
    ],
    expected_failed_checks=get_expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator_type", TREE_CLASSIFIERS)
def test_grid_search_over_a_pipeline_on_an_unencoded_table(estimator_type):
    X, y = load_penguins()
    pipeline = make_pipeline(FunctionTransformer(), estimator_type())
    parameter_name = f"{estimator_type.__name__.lower()}__max_depth"
    search = GridSearchCV(pipeline, {parameter_name: [1, 4]}, cv=3).fit(X, y)
    assert search.best_params_ == {parameter_name: 4}
    assert search.best_score_ > 0.85


@pytest.mark.parametrize("estimator_type", TREE_ESTIMATORS)
def test_pickle_and_clone(estimator_type):
    X, y = make_estimator_table(estimator_type, 0, missing_fraction=0.1)
    model = estimator_type(max_depth=4).fit(X, y)
    expected = predict_outputs(model, X)
    np.testing.assert_array_equal(predict_outputs(pickle.loads(pickle.dumps(model)), X), expected)
    np.testing.assert_array_equal(predict_outputs(clone(model).fit(X, y), X), expected)


@pytest.mark.parametrize("estimator_type", [CARTRegressor, RandomForestRegressor])
def test_the_positive_only_tag_comes_from_the_criterion_registry(estimator_type, monkeypatch):
    monkeypatch.setitem(CRITERIA, "gamma", CRITERIA["poisson"])
    for criterion in ("poisson", "gamma"):
        assert get_tags(estimator_type(criterion=criterion)).target_tags.positive_only
    for criterion in ("squared_error", "unknown", ["unhashable"]):
        assert not get_tags(estimator_type(criterion=criterion)).target_tags.positive_only
