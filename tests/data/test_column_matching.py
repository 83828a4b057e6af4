"""Matching a table's columns to a fitted model's features."""

import numpy as np
import pytest
from support import TREE_ESTIMATORS, load_penguins, predict_outputs


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_columns_are_matched_by_name(estimator):
    X, y = load_penguins()
    model = estimator().fit(X, y.factorize()[0])
    assert model.feature_names_in_.tolist() == X.columns.tolist()

    X_reordered = X[X.columns[::-1]].assign(extra=[[] for _ in y])  # an unused column may have any type
    np.testing.assert_array_equal(predict_outputs(model, X_reordered), predict_outputs(model, X))

    # A column in which every value is missing matches a feature of any kind.
    outputs_with_swapped_dtypes = predict_outputs(model, X.assign(sex=np.nan, year=None))
    expected = predict_outputs(model, X.assign(sex=None, year=np.nan))
    np.testing.assert_array_equal(outputs_with_swapped_dtypes, expected)
