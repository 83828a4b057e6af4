"""The trees equal those that Weka and rpart grow on public tables. `reference/README.md` has the credits."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from support import PROJECT_ROOT

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier

REFERENCE_DIRECTORY = PROJECT_ROOT / "tests" / "reference"
MIN_ROWS_FOR_HOLDOUT = 100  # from this size, every fourth row is left out of training
FOLD_COUNT = 10


def read_json(path):
    return json.loads(path.read_bytes())


def load_cases(algorithm):
    """Return a pytest parameter for each reference tree: a dict with its table, its parameters and its results."""
    cases = []
    for path in sorted((REFERENCE_DIRECTORY / algorithm).glob("*.json")):
        metadata_path = REFERENCE_DIRECTORY / "data" / path.name
        table = read_json(metadata_path)
        table["csv"] = metadata_path.with_suffix(".csv").read_text("utf-8")
        for case_index, case in enumerate(read_json(path)["cases"]):
            cases.append(pytest.param(table | case, id=f"{path.stem}-{case.get('name', case_index)}"))
    return cases


C45_EDGE_CASES = read_json(REFERENCE_DIRECTORY / "c45-corners.json")["cases"]
CART_CASES = load_cases("cart")


def make_interleaved_folds(row_count):
    """Return the (train, test) pairs in which row i belongs to fold i modulo `FOLD_COUNT`."""
    fold_indices = np.arange(row_count) % FOLD_COUNT
    test_masks = [fold_indices == fold_index for fold_index in range(FOLD_COUNT)]
    return [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in test_masks]


def fit_case(estimator, case, *, cross_validate=False, **parameters):
    """Return the model fitted on the training rows of `case`, and the features of all its rows."""
    string_columns = list(case["categorical"])
    if estimator is not CARTRegressor:
        string_columns.append(case["target"])
    dtypes = dict.fromkeys(string_columns, str)
    X = pd.read_csv(io.StringIO(case["csv"]), dtype=dtypes, keep_default_na=False, na_values=[""])
    y = X.pop(case["target"])

    train_indices = np.arange(len(X))
    if len(X) >= MIN_ROWS_FOR_HOLDOUT and case.get("train_rows") != "all":
        train_indices = train_indices[train_indices % 4 != 3]
    if cross_validate:
        parameters["cv"] = make_interleaved_folds(len(train_indices))
    weights = 1 + train_indices % 3 if case.get("weighted") else None
    model = estimator(**case["params"], **parameters).fit(X.iloc[train_indices], y.iloc[train_indices], weights)
    return model, X


def get_cart_estimator(case):
    return CARTRegressor if case["params"]["criterion"] == "squared_error" else CARTClassifier


def assert_matches_reference(model, X, case):
    """Assert that `model` has the leaf count of `case`, and its probabilities or predictions."""
    assert model.get_n_leaves() == case["n_leaves"]
    actual = model.predict_proba(X) if "proba" in case else model.predict(X)
    expected = case.get("proba") or case["prediction"]
    skipped_indices = case.get("skip_rows", ())
    row_indices = [
        index for index, output in enumerate(expected) if output is not None and index not in skipped_indices
    ]
    np.testing.assert_allclose(actual[row_indices], [expected[index] for index in row_indices], atol=2e-6)


def collect_thresholds(node):
    """Return the thresholds in the subtree of a reference tree's `node`."""
    thresholds = [node["threshold"]] if "threshold" in node else []
    binary_children = [node[side] for side in ("left", "right") if side in node]
    for child in binary_children or node.get("children", []):
        thresholds += collect_thresholds(child)
    return thresholds


@pytest.mark.parametrize("case", load_cases("id3"))
def test_id3_matches_weka(case):
    model, X = fit_case(ID3Classifier, case)
    assert_matches_reference(model, X, case)


@pytest.mark.parametrize("case", [*load_cases("c45"), *C45_EDGE_CASES])
def test_c45_matches_weka(case):
    model, X = fit_case(C45Classifier, case)
    assert_matches_reference(model, X, case)
    thresholds = model.tree_.threshold
    assert sorted(thresholds[np.isfinite(thresholds)]) == sorted(collect_thresholds(case["tree"]))


@pytest.mark.parametrize("case", CART_CASES)
def test_cart_matches_rpart(case):
    model, X = fit_case(get_cart_estimator(case), case)
    assert_matches_reference(model, X, case)
    if "classes" in case:
        assert model.predict(X).tolist() == case["prediction"]
    if "categorical_surrogate_count" not in case["depends_on"]:
        importances = np.array([case["importances"].get(name, 0) for name in X])
        np.testing.assert_allclose(model.feature_importances_, importances / importances.sum(), atol=1e-8)


@pytest.mark.parametrize("case", CART_CASES)
def test_cp_table_matches_rpart(case):
    estimator = get_cart_estimator(case)
    parameters = {} if estimator is CARTRegressor else {"cv_metric": "error"}
    model, _ = fit_case(estimator, case, cross_validate=True, **parameters)
    assert model.cp_table_[-1, 1] == case["n_leaves"] - 1
    for table_name, columns in (("cp_table", slice(0, 3)), ("cv_table", slice(3, 5))):
        if case[table_name] is not None:
            np.testing.assert_allclose(model.cp_table_[:, columns], case[table_name], rtol=1e-8)
