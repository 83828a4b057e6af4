"""Inferring column kinds and categories."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support import (
    TREE_CLASSIFIERS,
    make_unpruned,
)

from triarbor import (
    CARTClassifier,
    ID3Classifier,
    export_text,
)


@pytest.mark.parametrize("categorical_features", [["code"], [0], [-2], [True, False], np.array([0])])
def test_categorical_features_makes_numbers_categorical(categorical_features):
    X = pd.DataFrame({"code": [1, 2, 10] * 5, "other": 0})
    model = make_unpruned(CARTClassifier, categorical_features=categorical_features).fit(X, X["code"] == 2)
    assert "code in {1, 10} -> False" in export_text(model)
    for codes in ([2.0, 10.0], ["2", "10"]):
        assert model.predict(pd.DataFrame({"code": codes, "other": 0})).tolist() == [True, False]


def test_date_thresholds_are_formatted_by_column_kind():
    dates = pd.to_datetime(["2024-03-01", "2024-03-04"])
    for column, expected_threshold in (
        (dates, "2024-03-02"),
        (dates + pd.Timedelta("1h"), "2024-03-02 13:00:00"),
        (dates.tz_localize("Etc/GMT-8"), "2024-03-02 04:00:00 UTC"),
    ):
        model = CARTClassifier().fit(pd.DataFrame({"when": column}), [0, 1])
        assert f"when <= {expected_threshold} ->" in export_text(model)


@pytest.mark.parametrize("estimator", TREE_CLASSIFIERS)
def test_infrequent_categories_are_grouped_and_not_stored(estimator):
    X = pd.DataFrame({"name": ["common"] * 100 + [f"secret{index}" for index in range(70)]})
    y = X["name"] == "common"
    model = make_unpruned(estimator).fit(X, y)
    assert b"secret" not in pickle.dumps(model)
    assert "name = (rare or new) -> False (70 rows)" in export_text(model)
    assert model.predict(pd.DataFrame({"name": ["never seen"]})).tolist() == [False]

    ungrouped_model = make_unpruned(estimator, min_category_count=1).fit(X, y)
    assert "secret0" in ungrouped_model.model_.schema.columns[0].categories

    # An explicit minimum also applies to a column with few categories.
    grouped_model = make_unpruned(estimator, min_category_count=2).fit(X[90:110], y[90:110])
    assert b"secret" not in pickle.dumps(grouped_model)


def test_category_count_beyond_uint16():
    codes = np.arange(70_000).repeat(2)
    X = codes[:, None]
    y = codes % 2
    model = ID3Classifier(categorical_features=[0], min_category_count=1).fit(X, y)
    assert model.get_n_leaves() == 70_000
    assert model.score(X, y) == 1
