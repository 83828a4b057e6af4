"""A value that prints as equal to a threshold goes left, whether it is stored as float32 or as float64."""

import re

import numpy as np
import pandas as pd
import pytest
from engines import parametrize_runners
from sklearn.datasets import load_iris
from support import make_unpruned, run_cli

import triarbor
from triarbor import C45Classifier, C45RulesClassifier, CARTClassifier, GradientBoostingClassifier, ID3Classifier

C45_MODELS = [C45Classifier(), C45Classifier(variant="textbook"), C45RulesClassifier()]
MIDPOINT_MODELS = [
    make_unpruned(CARTClassifier),
    make_unpruned(CARTClassifier, bins=4),
    ID3Classifier(),
    GradientBoostingClassifier(n_estimators=1, min_samples_leaf=1),
]
FLOAT_DTYPES = [np.float32, np.float64]


def make_rows(values):
    return pd.DataFrame({"x": values, "constant": "a"})


def fit_and_get_threshold(model, lower, upper, dtype):
    """Fit `model` to separate `lower` from `upper` in a table of mixed column types. Return the printed threshold."""
    X = make_rows(np.repeat([lower, upper], 20).astype(dtype))
    model.fit(X, np.repeat(["left", "right"], 20))
    assert model.predict(X.iloc[[0, -1]]).tolist() == ["left", "right"]
    match = re.search(r"x (?:<=|>) (\S+)", triarbor.export_text(model))
    return float(match[1])


def assert_threshold_goes_left(model, threshold):
    for dtype in FLOAT_DTYPES:
        rows = make_rows(np.array([threshold, threshold + 0.01], dtype))
        assert model.predict(rows).tolist() == ["left", "right"]


@pytest.mark.parametrize("training_dtype", FLOAT_DTYPES)
@pytest.mark.parametrize("model", MIDPOINT_MODELS, ids=repr)
@pytest.mark.parametrize(
    ("lower", "upper", "expected"), [(-2.9, 3.1, 0.1), (-4.8, 5.2, 0.2), (-1000.1, 1000.3, 0.1), (-3.1, 2.9, -0.1)]
)
def test_a_midpoint_between_opposite_signs_is_a_short_decimal(model, training_dtype, lower, upper, expected):
    assert fit_and_get_threshold(model, lower, upper, training_dtype) == expected
    assert_threshold_goes_left(model, expected)


@pytest.mark.parametrize("training_dtype", FLOAT_DTYPES)
@pytest.mark.parametrize("model", C45_MODELS + MIDPOINT_MODELS, ids=repr)
def test_the_printed_threshold_is_short_and_goes_left_in_both_widths(model, training_dtype):
    for lower_tenths in [*range(-4, 20), 287, 12345]:
        lower = lower_tenths / 10
        midpoint = (lower_tenths + 1) / 10
        upper = (lower_tenths + 2) / 10
        threshold = fit_and_get_threshold(model, lower, upper, training_dtype)
        assert threshold in (lower, midpoint)
        assert_threshold_goes_left(model, threshold)


@parametrize_runners()
@pytest.mark.parametrize("training_dtype", FLOAT_DTYPES)
@pytest.mark.parametrize("model", [C45Classifier(), make_unpruned(CARTClassifier), ID3Classifier()], ids=repr)
def test_the_printed_threshold_goes_left_in_exports(runner, model, training_dtype):
    for lower, upper in ((0.7, 0.9), (1.7, 1.9), (1.6, 1.8)):
        threshold = fit_and_get_threshold(model, lower, upper, training_dtype)
        rows = make_rows([threshold, float(np.float32(threshold)), threshold + 1e-6])
        assert runner(model, rows)[0] == ["left", "left", "right"]


def test_other_float64_values_are_compared_exactly():
    model = C45Classifier()
    assert fit_and_get_threshold(model, 1.7, 1.9, np.float64) == 1.7
    rows = make_rows([np.nextafter(1.7, 2), 1.70000001, 1.70000006])
    assert model.predict(rows).tolist() == ["right"] * 3


@pytest.mark.parametrize("dtype", FLOAT_DTYPES)
@pytest.mark.parametrize("model", [C45Classifier(), make_unpruned(CARTClassifier)], ids=repr)
def test_adjacent_floats_are_separated_by_the_printed_threshold(model, dtype):
    upper = dtype(0.8)
    threshold = fit_and_get_threshold(model, np.nextafter(upper, dtype(0)), upper, dtype)
    assert threshold < 0.8
    assert model.predict(make_rows(np.array([threshold], dtype))).tolist() == ["left"]


@pytest.mark.parametrize("training_dtype", FLOAT_DTYPES)
def test_iris_gives_the_same_results_in_both_widths(training_dtype, tmp_path):
    X, y = load_iris(return_X_y=True)
    model = C45Classifier().fit(X.astype(training_dtype), y)
    expected = C45Classifier().fit(X, y)
    assert triarbor.export_text(model) == triarbor.export_text(expected)
    for X_query in (X, X.astype(np.float32), X.astype(np.float32).astype(float)):
        np.testing.assert_array_equal(model.apply(X_query), expected.apply(X))
        np.testing.assert_allclose(
            triarbor.shap_values(model, X_query).values, triarbor.shap_values(expected, X).values
        )
    triarbor.save(model, tmp_path / "model.json")
    pd.DataFrame(X.astype(np.float32)).add_prefix("x").to_parquet(tmp_path / "rows.parquet")
    _, output, _ = run_cli("predict", tmp_path / "model.json", tmp_path / "rows.parquet")
    predictions = [int(line[0]) for line in output.splitlines()[1:]]
    assert predictions == expected.predict(X).tolist()


@parametrize_runners()
@pytest.mark.parametrize("training_dtype", FLOAT_DTYPES)
def test_a_numeric_category_matches_in_both_widths(runner, training_dtype):
    X = pd.DataFrame({"dose": np.array([0.1, 0.2, 0.2], training_dtype)})
    model = ID3Classifier(categorical_features=["dose"]).fit(X, ["a", "b", "b"])
    rows = pd.DataFrame({"dose": [0.1, float(np.float32(0.1))]})
    assert runner(model, rows)[0] == model.predict(rows).tolist() == ["a", "a"]
