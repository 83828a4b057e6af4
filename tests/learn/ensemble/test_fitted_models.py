"""What every fitted forest and boosting model supports: exports, saving, explanations and the command line."""

import pickle

import numpy as np
import pytest
from engines import assert_export_matches_model, parametrize_runners
from sklearn.base import clone, is_classifier
from support import FORESTS, PENGUINS_PATH, make_all_types_table, make_edge_case_rows, predict_outputs, run_cli

import triarbor
from triarbor import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

# Each has an estimator, and the number of classes in its target, or 0 for regression.
CASES = {
    "cart_forest": (RandomForestClassifier(n_estimators=4, min_samples_leaf=4), 3),
    "c45_forest": (RandomForestClassifier(n_estimators=3, algorithm="c45", max_depth=4), 3),
    "id3_forest": (RandomForestClassifier(n_estimators=3, algorithm="id3", max_depth=3), 3),
    "regression_forest": (RandomForestRegressor(n_estimators=40, max_depth=3, max_features=3), 0),
    "binary_boosting": (GradientBoostingClassifier(n_estimators=6), 2),
    "multiclass_boosting": (GradientBoostingClassifier(n_estimators=3, max_features=0.5, subsample=0.7), 3),
    "quantile_boosting": (GradientBoostingRegressor(n_estimators=5, loss="quantile", quantile=0.8), 0),
    "poisson_boosting": (GradientBoostingRegressor(n_estimators=5, loss="poisson", l2_regularization=2), 0),
}


def fit_case(case_name, row_count=500, **parameters):
    model, class_count = CASES[case_name]
    X, y = make_all_types_table(0, row_count, class_count, category_count=30)
    return clone(model).set_params(min_category_count=10, **parameters).fit(X, y)


def make_query_rows(model):
    return make_edge_case_rows([estimator.tree_ for estimator in model.estimators_], n_rows=150)


def predict_additive_outputs(model, X):
    """Return the outputs that are a sum over the trees: for boosting, those before the inverse link."""
    if isinstance(model, FORESTS):
        return predict_outputs(model, X)
    if is_classifier(model):
        return model.decision_function(X)
    predictions = model.predict(X)
    return np.log(predictions) if model.loss == "poisson" else predictions


@parametrize_runners()
@pytest.mark.parametrize("case_name", CASES)
def test_exports_match_the_model(runner, case_name):
    model = fit_case(case_name)
    assert_export_matches_model(runner, model, make_query_rows(model))


@pytest.mark.parametrize("case_name", CASES)
def test_threads_saving_and_pickling_do_not_change_the_model(thread_pool_spy, case_name, tmp_path):
    expected = fit_case(case_name, 12_000, n_jobs=1)
    assert not thread_pool_spy.called
    threaded = fit_case(case_name, 12_000, n_jobs=3)
    assert thread_pool_spy.called
    triarbor.save(expected, tmp_path / "model.json")
    loaded = triarbor.load(tmp_path / "model.json")
    unpickled = pickle.loads(pickle.dumps(expected))

    X_query = make_edge_case_rows([])
    for actual in (threaded, loaded, unpickled):
        np.testing.assert_array_equal(predict_outputs(actual, X_query), predict_outputs(expected, X_query))
        np.testing.assert_array_equal(actual.feature_importances_, expected.feature_importances_)


@pytest.mark.parametrize("case_name", CASES)
def test_trees_shap_values_and_explanations_agree_with_predict(case_name):
    model = fit_case(case_name)
    X_query = make_query_rows(model)
    predictions = model.predict(X_query)
    additive_outputs = predict_additive_outputs(model, X_query)
    tree_outputs = np.array([predict_outputs(estimator, X_query) for estimator in model.estimators_])
    if isinstance(model, FORESTS):
        np.testing.assert_allclose(tree_outputs.mean(axis=0), additive_outputs, atol=1e-12)
    else:
        np.testing.assert_array_equal(list(model.staged_predict(X_query))[-1], predictions)

    shap_result = triarbor.shap_values(model, X_query)
    np.testing.assert_allclose(shap_result.values.sum(axis=1) + shap_result.base_values, additive_outputs, atol=1e-9)
    assert [explanation.prediction for explanation in triarbor.explain(model, X_query)] == predictions.tolist()
    assert model.apply(X_query).shape == (len(X_query), len(tree_outputs))
    assert "<svg" in triarbor.export_svg(model.estimators_[-1])


@pytest.mark.parametrize(
    "algorithm_arguments", ["forest --base-tree c45 --oob-score --sampling under", "boosting --learning-rate 0.3"]
)
def test_commands_accept_an_ensemble(tmp_path, algorithm_arguments):
    model_path = tmp_path / "model"
    fit_arguments = ("--target", "species", "--algorithm", *algorithm_arguments.split(), "--n-estimators", 8)
    output_arguments = ("--output", model_path, "--report", tmp_path / "report.html")
    status, stdout, _ = run_cli("fit", PENGUINS_PATH, *fit_arguments, *output_arguments)
    assert status == 0
    assert "importance" in stdout

    _, stdout, _ = run_cli("predict", model_path, PENGUINS_PATH)
    assert stdout.splitlines()[1].startswith("Adelie,")
    _, stdout, _ = run_cli("explain", model_path, PENGUINS_PATH, "--row", 1)
    assert "SHAP" in stdout
    _, stdout, _ = run_cli("show", model_path, "--tree", 2)
    assert "|--" in stdout
    _, stdout, _ = run_cli("export", model_path, "--format", "svg", "--tree", 2)
    assert stdout.startswith("<svg")
    _, _, stderr = run_cli("export", model_path, "--format", "svg")
    assert "--tree 0" in stderr
