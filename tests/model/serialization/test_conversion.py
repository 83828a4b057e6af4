"""A saved model loads as an equivalent estimator."""

import datetime as dt

import numpy as np
import pytest
from sklearn.model_selection import KFold
from support import (
    TREE_ESTIMATORS,
    assert_same_tree,
    make_all_types_table,
    make_edge_case_rows,
    make_estimator_table,
    make_unpruned,
    predict_outputs,
)

from triarbor import CARTClassifier, CARTRegressor, export_text, load, save


def save_and_load(model, directory, **options):
    save(model, directory / "model.json", **options)
    return load(directory / "model.json")


@pytest.mark.parametrize("pruning_params", [{}, {"pruning": "none"}, {"pruning": "reduced_error"}])
@pytest.mark.parametrize("estimator_class", TREE_ESTIMATORS)
def test_round_trip(tmp_path, estimator_class, pruning_params):
    n_classes = 0 if estimator_class is CARTRegressor else 3
    X, y = make_all_types_table(0, n_classes=n_classes, category_count=90)
    model = estimator_class(min_category_count=5, **pruning_params).fit(X, y)

    loaded = save_and_load(model, tmp_path)

    assert type(loaded) is estimator_class
    assert loaded.get_params() == model.get_params()
    assert loaded.pruning_note_ == model.pruning_note_
    for feature in model.model_.used_features:
        assert loaded.model_.schema.columns[feature] == model.model_.schema.columns[feature]
    assert export_text(loaded) == export_text(model)
    rows = make_edge_case_rows([model.tree_])
    np.testing.assert_array_equal(predict_outputs(loaded, rows), predict_outputs(model, rows))
    np.testing.assert_array_equal(loaded.apply(rows), model.apply(rows))
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)


def test_cart_round_trip_preserves_the_pruning_path_and_the_costs(tmp_path):
    X, y = make_estimator_table(CARTClassifier, 0, missing_fraction=0.1)
    costs = {"loss": {(0, 1): 3}, "priors": np.array([0.2, 0.3, 0.5]), "class_weight": {2: 2.5}}
    model = CARTClassifier(cv=KFold(4), missing="learned", categorical_features=("discrete",), **costs).fit(X, y)

    loaded = save_and_load(model, tmp_path, include_grown_tree=True)

    np.testing.assert_array_equal(loaded.cp_table_, model.cp_table_)
    assert_same_tree(loaded.prune(cp=0), model.prune(cp=0))
    np.testing.assert_equal(loaded.get_params(), model.get_params() | {"cv": 4})
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["a", "梦岛"]),
        np.array(["1", "2"], object),
        np.array([False, True]),
        np.array([1, 2], np.int8),
        np.array([1, 2**63 + 1], np.uint64),
        np.array([1, 2], np.float32),
        np.array(["2024-01-01", "2024-02-01"], "datetime64[ns]"),
        np.array([dt.date(2024, 1, 1), dt.date(2024, 2, 1)]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_round_trip_preserves_the_label_dtype(tmp_path, labels):
    X = [[0], [1]]
    loaded = save_and_load(CARTClassifier().fit(X, labels), tmp_path)
    np.testing.assert_array_equal(loaded.predict(X), labels, strict=True)


def test_round_trip_of_a_tree_of_depth_1499(tmp_path):
    X = np.arange(1500.0)[:, None]
    y = X[:, 0] % 2
    loaded = save_and_load(make_unpruned(CARTClassifier).fit(X, y), tmp_path)
    np.testing.assert_array_equal(loaded.predict(X), y)
