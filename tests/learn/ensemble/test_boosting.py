"""Gradient boosting."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from support import BOOSTERS, make_mixed_table

from triarbor import GradientBoostingClassifier, GradientBoostingRegressor

REGULARIZATION_SETTINGS = [{}, {"l2_regularization": 3.0, "max_depth": 4}]


def make_few_valued_data():
    """Return X, a positive y and weights. Each feature has 40 distinct values, so binning loses nothing."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 40, (6_000, 6)).astype(float)
    y = np.exp(np.sin(X[:, 0] / 5) + X[:, 1] * X[:, 5] / 900 + rng.normal(size=len(X)) / 3)
    weights = rng.random(len(X)) + 0.5
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y, weights


@pytest.mark.parametrize("parameters", REGULARIZATION_SETTINGS)
@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_the_regressor_matches_scikit_learn(loss, parameters):
    X, y, weights = make_few_valued_data()
    actual = GradientBoostingRegressor(n_estimators=4, loss=loss, **parameters).fit(X, y, weights)
    expected = HistGradientBoostingRegressor(max_iter=4, loss=loss, **parameters).fit(X, y, weights)
    np.testing.assert_allclose(actual.predict(X), expected.predict(X), atol=1e-5)


@pytest.mark.parametrize("parameters", REGULARIZATION_SETTINGS)
@pytest.mark.parametrize("class_count", [2, 3])
def test_the_classifier_matches_scikit_learn(class_count, parameters):
    X, signal, weights = make_few_valued_data()
    y = signal.argsort().argsort() * class_count // len(signal)
    actual = GradientBoostingClassifier(n_estimators=4, loss="log_loss", **parameters).fit(X, y, weights)
    expected = HistGradientBoostingClassifier(max_iter=4, loss="log_loss", **parameters).fit(X, y, weights)
    np.testing.assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize(
    ("parameters", "expected_fraction"),
    [({"loss": "absolute_error"}, 0.5), ({"loss": "quantile", "quantile": 0.9}, 0.9)],
)
def test_predictions_are_the_requested_quantile(parameters, expected_fraction):
    X, y = make_mixed_table(0, 3_000, n_classes=0)
    predictions = GradientBoostingRegressor(**parameters).fit(X, y).predict(X)
    assert (y <= predictions).mean() == pytest.approx(expected_fraction, abs=0.02)


def test_early_stopping_does_not_depend_on_the_target_scale():
    X, y = make_mixed_table(0, 1_200, n_classes=0)
    model = GradientBoostingRegressor(n_estimators=500, early_stopping=True)
    expected_iteration_count = model.fit(X, y).n_iter_
    assert 10 < expected_iteration_count < 500
    model.fit(X, y * 2.0**-30)
    assert model.n_iter_ == expected_iteration_count
    assert len(model.validation_score_) == expected_iteration_count + 1


def test_validation_score_is_the_negative_loss_on_the_validation_set():
    X, y = make_mixed_table(0, 1_200, n_classes=0)
    X_val = X[800:]
    y_val = y[800:]
    model = GradientBoostingRegressor(n_estimators=500, early_stopping="auto")
    model.fit(X[:800], y[:800], X_val=X_val, y_val=y_val)
    half_squared_error = ((model.predict(X_val) - y_val) ** 2).mean() / 2
    assert model.validation_score_[-1] == pytest.approx(-half_squared_error)


def test_the_poisson_loss_does_not_depend_on_the_target_scale():
    X, y = make_mixed_table(0, n_classes=0)
    scale = 1e-9
    model = GradientBoostingRegressor(n_estimators=5, loss="poisson")
    expected = model.fit(X, y).predict(X)
    actual = model.fit(X, y * scale).predict(X) / scale
    np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize("class_count", [2, 3])
def test_a_class_of_two_rows_does_not_cause_divergence(class_count):
    X = np.random.default_rng(0).normal(size=(3_000, 3))
    y = np.zeros(len(X), int)
    if class_count == 3:
        y[X[:, 0] > 1.5] = 1
    rare_indices = X[:, 1].argsort()[[0, 10]]
    y[rare_indices] = class_count - 1
    model = GradientBoostingClassifier(n_estimators=30).fit(X, y)
    log_losses = [
        -np.log(probabilities[np.arange(len(y)), y]).mean() for probabilities in model.staged_predict_proba(X)
    ]
    assert (np.diff(log_losses) < 0).all()
    assert log_losses[-1] < 1e-3


def test_infrequent_categories_are_merged_so_that_codes_fit_one_byte():
    codes = np.arange(8_000) % 400
    X = pd.DataFrame({"category": codes.astype(str)})
    y = codes % 2
    model = GradientBoostingClassifier(n_estimators=10).fit(X, y)
    assert model.model_.schema.columns[0].n_codes == 255
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("estimator", BOOSTERS)
@pytest.mark.parametrize("categorical_features", [None, [0, 1, 2]])
@pytest.mark.parametrize(
    "compute_target",
    [lambda a, b, c: a ^ b, lambda a, b, c: a & (b ^ c), lambda a, b, c: a ^ b ^ c],
    ids=["xor", "and_xor", "parity"],
)
def test_interactions_are_learned_although_their_first_split_has_no_gain(
    estimator, categorical_features, compute_target
):
    truth_table = np.indices((2, 2, 2)).reshape(3, -1).T
    X = np.tile(truth_table, (30, 1))
    y = compute_target(*X.T)
    model = estimator(categorical_features=categorical_features).fit(X, y)
    assert model.score(X, y) == pytest.approx(1)


def test_a_split_without_gain_in_its_subtree_is_removed():
    X = np.repeat([[0], [1]], 60, axis=0)
    model = GradientBoostingClassifier(n_estimators=3).fit(X, np.arange(120) % 2)
    assert [estimator.get_n_leaves() for estimator in model.estimators_] == [1, 1, 1]
