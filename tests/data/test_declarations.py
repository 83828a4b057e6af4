"""Ordered categories, missing values as a category, times and periods: in every learner, view, file and export."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from engines import SQL_RUNNERS, assert_export_matches_model, force_sql_form, parametrize_runners, run_onnx
from sklearn.base import clone
from support import make_unpruned, predict_outputs, run_cli

import triarbor
from triarbor import C45Classifier, CARTClassifier, InputError, export_text, load, save

ORDER = ["low", "mid", "high", "very high"]
RISKS = ["low", "mid", "high"] * 30
Y = [int(risk == "high") for risk in RISKS]
MODELS = [
    triarbor.ID3Classifier(),
    C45Classifier(),
    triarbor.C45RulesClassifier(),
    CARTClassifier(),
    triarbor.CARTRegressor(),
    triarbor.RandomForestClassifier(n_estimators=3),
    triarbor.GradientBoostingClassifier(n_estimators=30),
]


def make_ordered_frame(labels):
    return pd.DataFrame({"risk": pd.Categorical(labels, ORDER, ordered=True)})


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_every_learner_splits_an_ordered_column_at_a_category(model, tmp_path):
    model = clone(model).fit(make_ordered_frame(RISKS), Y)
    save(model, tmp_path / "model")
    for restored in (model, load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert "risk <= mid" in export_text(restored)
        assert restored.predict(pd.DataFrame({"risk": ORDER})).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("X", "parameters", "is_ordered"),
    [
        (pa.Table.from_pandas(make_ordered_frame(RISKS)), {}, True),
        (pa.Table.from_pandas(make_ordered_frame(RISKS)).to_pandas(types_mapper=pd.ArrowDtype), {}, True),
        (pd.DataFrame({"risk": RISKS}), {"ordinal_features": {"risk": ORDER}}, True),
        (pl.DataFrame({"risk": RISKS}, {"risk": pl.Enum(ORDER)}), {"ordinal_features": ["risk"]}, True),
        (pl.DataFrame({"risk": RISKS}, {"risk": pl.Enum(ORDER)}), {}, False),
        (pd.DataFrame({"risk": pd.Categorical(RISKS, ORDER)}), {}, False),
        (make_ordered_frame(RISKS), {"categorical_features": ["risk"]}, False),
    ],
)
def test_which_columns_are_ordered(X, parameters, is_ordered):
    assert ("risk <= mid" in export_text(CARTClassifier(**parameters).fit(X, Y))) == is_ordered


def test_numbers_can_have_an_order_of_their_own():
    model = make_unpruned(CARTClassifier, ordinal_features={0: [3, 1, 2]}).fit([[3], [1], [2]], ["a", "a", "b"])
    assert "x0 <= 1 -> a (2 rows)" in export_text(model)


@pytest.mark.parametrize(
    ("parameters", "expected_message"),
    [
        ({"ordinal_features": {"risk": ["low", "mid"]}}, "row 2 .*'high' is not listed in ordinal_features="),
        ({"ordinal_features": {"risk": ["low", "mid", "high", "low"]}}, "each category of 'risk' once"),
        ({"ordinal_features": {"risk": "low"}}, "each category of 'risk' once"),
        ({"ordinal_features": ["risk"]}, "gives no order"),
        ({"ordinal_features": {"size": ORDER}}, "lists 'size', which is not one"),
        ({"missing_as_category": ["x"]}, "'x', which has no categories"),
    ],
)
def test_invalid_declaration(parameters, expected_message):
    with pytest.raises(InputError, match=expected_message):
        CARTClassifier(**parameters).fit(pd.DataFrame({"risk": RISKS, "x": 1.5}), Y)


def test_every_view_shows_the_category():
    X = make_ordered_frame(RISKS)
    model = CARTClassifier().fit(X, Y)
    assert "risk <= mid" in str(triarbor.rules(model))
    assert "risk > mid (it is very high)" in str(triarbor.explain(model, make_ordered_frame(["very high"])))
    assert "<= mid" in str(triarbor.split_table(model, X, Y))
    assert "≤ mid" in triarbor.export_svg(model)
    assert "mid" in triarbor.export_html(model, X, Y)
    assert "IN ('low', 'mid')" in triarbor.export_sql(model)
    assert triarbor.shap_values(model, X[:2]).display_data.tolist() == [["low"], ["mid"]]


@pytest.mark.parametrize("labels", [["attached", "detached"], [1, 2], [True, False]])
def test_missing_is_a_category_only_where_declared(labels):
    X = pd.DataFrame({"garage": pd.Series([*labels, None] * 10, dtype=object)})
    y = ["a", "b", "none"] * 10
    model = C45Classifier(missing_as_category=["garage"], categorical_features=["garage"]).fit(X, y)
    assert "garage = (missing) -> none (10 rows)" in export_text(model)
    assert model.predict(X).tolist() == y
    assert "(missing)" not in export_text(model.set_params(missing_as_category=None).fit(X, y))


def test_times_and_periods_print_as_they_are_written():
    y = [0, 0, 1, 1]
    for values, expected in [
        ([dt.time(9), dt.time(11, 50), dt.time(12, 10), dt.time(20)], "x <= 12:00 "),
        (pd.period_range("2023-11", periods=4, freq="M"), "x <= 2023-12 "),
        (pd.period_range("2023-11", periods=4, freq="Q"), "x <= 2024Q1 "),
        (pd.period_range("2023-11-01", periods=4, freq="D"), "x <= 2023-11-02 "),
        (pd.to_timedelta([1, 2, 4, 5], "s"), "x <= 3 "),
    ]:
        assert expected in export_text(make_unpruned(CARTClassifier).fit(pd.DataFrame({"x": values}), y))


def make_text_frame(seed, n_rows=400):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "risk": rng.choice(ORDER[: 3 + seed], n_rows),
            "garage": rng.choice(["attached", "detached", "shared"][: 2 + seed], n_rows),
            "member": rng.choice(["Yes", "yes", "YES", "never"], n_rows),
            "time": [f"{minutes // 60}:{minutes % 60:02}" for minutes in rng.integers(1440, size=n_rows)],
            "month": [f"20{index // 12 + 10}-{index % 12 + 1:02}" for index in rng.integers(40, size=n_rows)],
            "quarter": [f"20{index // 4 + 10}Q{index % 4 + 1}" for index in rng.integers(12, size=n_rows)],
        }
    )
    return X.mask(rng.random(X.shape) < 0.1)


@pytest.fixture(scope="module", params=["id3", "c45", "cart"])
def file_model(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("declared")
    make_text_frame(0).assign(y=np.random.default_rng(5).choice(["a", "b"], 400)).to_csv(
        directory / "a.csv", index=False
    )
    flags = ["--ordinal", "risk=" + ",".join(ORDER), "--missing-as-category", "garage", "--pruning", "none"]
    flags += ["--algorithm", request.param, "--output", directory / "model", "--no-score"]
    flags += ["--bins", "4"] if request.param != "cart" else []
    assert run_cli("fit", directory / "a.csv", "--target", "y", *flags)[0] == 0
    return load(directory / "model")


@parametrize_runners()
def test_exports_match_the_model(runner, file_model):
    assert len(file_model.model_.used_features) == 6
    X = make_text_frame(1)
    np.testing.assert_array_equal(predict_outputs(file_model, X), predict_outputs(file_model, X.replace("YES", "yes")))
    if runner is run_onnx:
        X["time"] = pd.to_timedelta(X["time"] + ":00").dt.total_seconds()
        X["month"] = pd.to_datetime(X["month"])
        X["quarter"] = pd.PeriodIndex(X["quarter"], freq="Q").to_timestamp()
    for uses_tables in (False, True) if runner in SQL_RUNNERS else (False,):
        with force_sql_form(uses_tables):
            assert_export_matches_model(runner, file_model, X)
