"""Splits on binned numeric features."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from support import make_unpruned

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, export_text


@pytest.mark.parametrize("estimator", [C45Classifier, CARTClassifier, CARTRegressor])
def test_binned_splits_use_only_bin_thresholds(estimator):
    x = np.random.default_rng(0).permutation(1000).astype(float)
    X = np.column_stack([x, np.where(x % 7, x, np.nan)[::-1]])
    conditions = make_unpruned(estimator, bins=4).fit(X, x // 330).tree_.conditions
    assert set(conditions["threshold"][conditions["feature"] == 0]) == {249.5, 499.5, 749.5}


def test_id3_has_a_branch_per_bin_and_one_for_missing_values():
    x = np.r_[np.arange(90.0), [np.nan] * 5]
    y = ["low"] * 30 + ["mid"] * 30 + ["top"] * 30 + ["absent"] * 5
    model = ID3Classifier().fit(pd.DataFrame({"x": x}), y)
    assert export_text(model).splitlines()[1:] == [
        "|-- x <= 29.5 -> low (30 rows)",
        "|-- 29.5 < x <= 59.5 -> mid (30 rows)",
        "|-- x > 59.5 -> top (30 rows)",
        "|-- x is missing -> absent (5 rows)",
    ]


def test_id3_default_bins_match_weka_discretize():
    X, y = load_iris(return_X_y=True)
    actual = [column.bin_thresholds for column in ID3Classifier().fit(X, y).model_.schema.columns]
    np.testing.assert_allclose(actual, [(5.55, 6.15), (2.95, 3.35), (2.45, 4.75), (0.8, 1.75)])


def test_id3_bin_count_applies_only_to_features_with_many_values():
    X = np.column_stack([np.arange(100), np.arange(100) % 10])
    y = np.repeat([0, 1], 50)
    continuous_column, discrete_column = ID3Classifier(bins=2).fit(X, y).model_.schema.columns
    assert continuous_column.bin_thresholds == (49.5,)
    assert discrete_column.bin_thresholds == tuple(np.arange(9) + 0.5)
