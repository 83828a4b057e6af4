"""Inputs on which tree libraries are known to fail, for every single-tree estimator."""

import numpy as np
import pandas as pd
import pytest
from support import TREE_CLASSIFIERS, TREE_ESTIMATORS, make_unpruned, repeat_rows

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
@pytest.mark.parametrize(
    "x", [(2e-9, 6e-9), (1700000001, 1700000002), (1 + 2.0**-52, 1 + 2.0**-51), (1.6e308, 1.7e308), (0, 5e-324)]
)
def test_any_two_distinct_values_can_be_split(estimator, x):
    X, y = repeat_rows(x, [0, 1])
    model = make_unpruned(estimator).fit(X, y)
    assert model.tree_.n_node_samples.tolist() == [20, 10, 10]
    assert model.predict(X).tolist() == y.tolist()


@pytest.mark.parametrize(
    ("estimator", "threshold"),
    [(CARTClassifier, (0.1 + 0.2) / 2), (ID3Classifier, (0.1 + 0.2) / 2), (C45Classifier, 0.1)],
)
def test_the_threshold_is_the_largest_value_that_goes_left(estimator, threshold):
    X, y = repeat_rows([0.1, 0.2], [0, 1])
    model = make_unpruned(estimator).fit(X, y)
    X_query = [[np.nextafter(threshold, 0)], [threshold], [np.nextafter(threshold, 1)]]
    assert model.predict(X_query).tolist() == [0, 0, 1]


@pytest.mark.parametrize("estimator", [ID3Classifier, CARTClassifier, CARTRegressor])
@pytest.mark.parametrize("categorical_features", ["from_dtype", [0, 1]])
def test_xor_is_learned(estimator, categorical_features):
    X, y = repeat_rows([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    model = make_unpruned(estimator, categorical_features=categorical_features).fit(X, y)
    assert model.get_n_leaves() == 4
    assert model.score(X, y) == 1


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
@pytest.mark.parametrize("n_jobs", [1, 4])
def test_the_first_of_identical_features_is_selected(thread_pool_spy, estimator, n_jobs):
    rng = np.random.default_rng(n_jobs)
    x = rng.normal(size=40_000)
    y = (x + rng.normal(size=len(x)) > 0).astype(int)
    weights = rng.uniform(1, 2, len(x))
    model = make_unpruned(estimator, n_jobs=n_jobs, max_depth=12).fit(np.column_stack([x, x, x]), y, weights)
    assert thread_pool_spy.called == (n_jobs > 1)
    assert set(model.tree_.feature) == {-1, 0}  # -1 marks a leaf


@pytest.mark.parametrize("estimator", TREE_CLASSIFIERS)
def test_categories_are_matched_by_label(estimator):
    species = ["ash", "elm", "oak"] * 10
    model = make_unpruned(estimator).fit(pd.DataFrame({"species": pd.Categorical(species)}), species)
    assert model.predict(pd.DataFrame({"species": pd.Categorical(["oak"])})).tolist() == ["oak"]


@pytest.mark.parametrize("estimator", TREE_CLASSIFIERS)
def test_category_codes_can_exceed_one_byte(estimator):
    codes = np.arange(300).repeat(20)
    X = pd.DataFrame({"category": codes.astype(str)})
    y = codes % 3
    model = make_unpruned(estimator).fit(X, y)
    assert model.model_.schema.columns[0].n_codes == 300
    assert model.score(X, y) == 1


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_one_class_or_one_row_gives_a_single_leaf(estimator):
    for row_count in (1, 50):
        model = estimator().fit(np.arange(row_count)[:, None], np.full(row_count, 7))
        assert model.get_n_leaves() == 1
        assert model.get_depth() == 0
        assert model.feature_importances_.tolist() == [0]
        assert model.predict([[np.nan], [3]]).tolist() == [7, 7]
