"""Warnings about prediction input that is probably not what the model expects."""

import warnings

import pandas as pd
import pytest

import triarbor
from triarbor import CARTClassifier, ID3Classifier


@pytest.fixture
def reply_model():
    X = pd.DataFrame({"answer": ["yes", "no"] * 10, "unused": "same"})
    return ID3Classifier().fit(X, X["answer"])


@pytest.mark.parametrize(
    "function", [ID3Classifier.predict, ID3Classifier.predict_proba, triarbor.explain, triarbor.shap_values]
)
def test_warns_if_most_categories_are_unseen(reply_model, function):
    with pytest.warns(UserWarning, match="Column 'answer' .* such as 'YES', in 3 of 4 rows"):
        function(reply_model, pd.DataFrame({"answer": ["YES", "YES", "NO", "no"], "unused": "same"}))


def test_column_with_infrequent_categories_warns_only_if_respelled():
    city_ids = list(range(70)) + [0, 1] * 50  # only the first two cities are frequent
    X = pd.DataFrame({"city": [f"city{city_id}" for city_id in city_ids]})
    model = ID3Classifier().fit(X, X["city"] == "city0")
    with pytest.warns(UserWarning, match="Column 'city'"):
        model.predict(X.map(str.upper))
    with warnings.catch_warnings(action="error"):
        model.predict(X[10:20])


def test_warns_about_unnamed_columns_after_fit_with_names(reply_model):
    with pytest.warns(UserWarning, match="no column names.*'answer', 'unused'") as warning_records:
        reply_model.predict([["yes", "same"]])
    assert warning_records[0].filename == __file__


def test_valid_input_does_not_warn(reply_model):
    with warnings.catch_warnings(action="error"):
        reply_model.predict(pd.DataFrame({"answer": ["yes", "no", "maybe", None, None, None], "unused": "new"}))
        triarbor.explain(reply_model, {"answer": "yes", "unused": "same"})
        model_with_default_names = ID3Classifier().fit(pd.DataFrame([[0], [1]]), [0, 1])
        assert model_with_default_names.predict([[1]]).tolist() == [1]


def test_report_warns_about_unseen_categories_in_test_set():
    X = pd.DataFrame({"reply": ["yes", "no"] * 40})
    y = ["a", "b"] * 40
    with pytest.warns(UserWarning, match="Column 'reply' has categories that were not seen"):
        triarbor.export_html(CARTClassifier().fit(X, y), X_test=X.map(str.upper), y_test=y)
