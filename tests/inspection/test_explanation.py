"""`explain` agrees with the predictor, and describes how missing values are routed."""

import re

import pandas as pd
import pytest
from support import PENGUINS_PATH, TREE_ESTIMATORS, load_penguins, make_all_types_table, make_edge_case_rows, run_cli

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, explain


@pytest.mark.parametrize("missing_fraction", [0, 0.12])
@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_explain_agrees_with_predict_and_apply(estimator, missing_fraction):
    n_classes = 0 if estimator is CARTRegressor else 3
    X, y = make_all_types_table(0, n_classes=n_classes, missing_fraction=missing_fraction)
    model = estimator().fit(X, y)
    X_test = make_edge_case_rows([model.tree_], n_rows=60)
    explanations = explain(model, X_test)
    assert [explanation.prediction for explanation in explanations] == model.predict(X_test).tolist()
    for explanation, node_id in zip(explanations, model.apply(X_test), strict=True):
        text = str(explanation)
        has_omitted_leaves = "The other" in text
        assert f"(node {node_id}," in text or has_omitted_leaves


def test_explain_names_the_surrogate_split():
    X, y = load_penguins()
    row = X.iloc[0].to_dict() | {"flipper_length_mm": None}
    (explanation,) = explain(CARTClassifier().fit(X, y), row)
    assert explanation.steps[0] == (
        "flipper_length_mm is missing, so the row follows the surrogate split bill_depth_mm > 16.35 (it is 18.7), "
        "as if flipper_length_mm <= 206.5"
    )


def test_explain_lists_the_branches_of_a_fractional_instance():
    X = pd.DataFrame({"a": ["p"] * 60 + ["q"] * 40})
    model = C45Classifier().fit(X, ["yes"] * 35 + ["no"] * 65)
    expected_pattern = r"averaged:\n- 60.0% as if a = p\n.*\n- 40.0% as if a = q\n.*\nSo y = no"
    assert re.search(expected_pattern, str(explain(model, {"a": None})))


def test_explain_command(tmp_path):
    model_path = tmp_path / "model.json"
    run_cli("fit", PENGUINS_PATH, "--target", "species", "--no-score", "--output", model_path)
    _, stdout, _ = run_cli("explain", model_path, PENGUINS_PATH, "--row", 1)
    assert "flipper_length_mm <= 206.5 (it is 181)" in stdout
    _, _, stderr = run_cli("explain", model_path, PENGUINS_PATH, "--row", 345)
    assert "from 1 to 344" in stderr
