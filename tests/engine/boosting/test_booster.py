"""Boosting on several threads, which share each tree in shards or grow separate trees."""

import numpy as np
import pytest
from engine.boosting.boosting_cases import LOSS_KINDS, QUANTILE, make_boosting_case
from engine_cases import THREAD_COUNTS, assert_identical_trees
from sklearn.metrics import log_loss, mean_pinball_loss
from support import make_all_types_table, make_edge_case_rows, make_estimator_table, predict_outputs

from triarbor import GradientBoostingClassifier, GradientBoostingRegressor

N_ROWS = 15_001  # enough for five shards, even in a subsample


def assert_independent_of_threads(case, submitted_tasks, **options):
    options.setdefault("policy_options", {"max_splits": 40})
    expected_trees, expected_predictions = case.run_booster(3, **options)
    for n_threads in THREAD_COUNTS:
        submitted_tasks.clear()
        actual_trees, actual_predictions = case.run_booster(3, n_threads, **options)
        assert len(submitted_tasks) == n_threads - 1
        np.testing.assert_array_equal(actual_predictions, expected_predictions)
        for actual, expected in zip(np.ravel(actual_trees), np.ravel(expected_trees), strict=True):
            assert_identical_trees(actual, expected)


@pytest.mark.parametrize(("is_weighted", "subsample_size"), [(False, N_ROWS), (True, N_ROWS), (True, 11_000)])
@pytest.mark.parametrize("loss", LOSS_KINDS)
def test_shared_trees_do_not_depend_on_the_thread_count(submitted_tasks, loss, is_weighted, subsample_size):
    case = make_boosting_case(loss, is_weighted, N_ROWS, n_features=30, has_categories=True)
    assert_independent_of_threads(case, submitted_tasks, subsample_size=subsample_size)


@pytest.mark.parametrize("subsample_size", [3_000, 2_000])
def test_separate_trees_do_not_depend_on_the_thread_count(submitted_tasks, subsample_size):
    case = make_boosting_case("multinomial", True, 3_000, n_classes=11, has_categories=True)
    policy_options = {"max_depth": 5, "max_features": 3}
    assert_independent_of_threads(case, submitted_tasks, subsample_size=subsample_size, policy_options=policy_options)


def test_replaced_node_values_do_not_depend_on_the_thread_count(submitted_tasks):
    case = make_boosting_case("pinball", False, N_ROWS)

    def compute_node_value(rows, raw_predictions, _is_leaf):
        return np.quantile(case.y[rows] - raw_predictions[rows], QUANTILE)

    assert_independent_of_threads(case, submitted_tasks, subsample_size=11_000, compute_node_value=compute_node_value)


@pytest.mark.parametrize(
    ("estimator", "parameters"),
    [
        (GradientBoostingClassifier, {"subsample": 0.9}),
        (GradientBoostingRegressor, {"loss": "quantile", "quantile": QUANTILE}),
    ],
)
def test_a_fitted_model_does_not_depend_on_the_thread_count(estimator, parameters):
    X, y = make_estimator_table(estimator, 0, n_rows=N_ROWS, missing_fraction=0.1)
    weights = np.random.default_rng(0).uniform(0.5, 3, N_ROWS)
    expected, *models = (
        estimator(n_estimators=4, early_stopping=True, n_jobs=n_jobs, **parameters).fit(X, y, weights)
        for n_jobs in (1, *THREAD_COUNTS)
    )
    for actual in models:
        np.testing.assert_array_equal(predict_outputs(actual, X), predict_outputs(expected, X))
        np.testing.assert_array_equal(actual.validation_score_, expected.validation_score_)
        np.testing.assert_array_equal(actual.feature_importances_, expected.feature_importances_)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_validation_loss_is_that_of_the_model(n_classes):
    """The validation rows have unseen categories, and missing values in features that have none in training."""
    X, y = make_all_types_table(0, 1_500, n_classes, missing_fraction=0, category_count=30)
    X_validation = make_edge_case_rows([])
    y_validation = y[: len(X_validation)]
    model = GradientBoostingClassifier() if n_classes else GradientBoostingRegressor(loss="quantile", quantile=QUANTILE)
    model.set_params(n_estimators=5, early_stopping=True).fit(X, y, X_val=X_validation, y_val=y_validation)
    outputs = predict_outputs(model, X_validation)
    expected = (
        log_loss(y_validation, outputs) if n_classes else mean_pinball_loss(y_validation, outputs, alpha=QUANTILE)
    )
    assert -model.validation_score_[-1] == pytest.approx(expected, rel=1e-12)
