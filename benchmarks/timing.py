"""Timing a model's operations. Each `time_*` function takes the data last, so that `partial` can bind the rest."""

import math
from collections.abc import Callable
from typing import Any

from benchmark_data import BenchmarkData
from measurement import Measurement, measure_min_seconds
from sklearn.metrics import accuracy_score, r2_score


def _make_measurement(seconds: float, model: Any, data: BenchmarkData) -> Measurement:
    """Add the leaf count and test score of the fitted `model`, or of a search's best estimator, to `seconds`."""
    model = getattr(model, "best_estimator_", model)
    metric = r2_score if data.y.dtype.kind == "f" else accuracy_score
    leaf_count = int(model.get_n_leaves()) if hasattr(model, "get_n_leaves") else None
    return Measurement(seconds, leaf_count, test_score=metric(data.y_test, model.predict(data.X_test)))


def time_fit(model: Any, data: BenchmarkData, repeat_limit_seconds: float = math.inf) -> Measurement:
    """Time `model.fit` on the training set. A fit that exceeds `repeat_limit_seconds` is not repeated."""
    fit_params = {} if data.sample_weight is None else {"sample_weight": data.sample_weight}
    seconds = measure_min_seconds(lambda: model.fit(data.X, data.y, **fit_params), repeat_limit_seconds)
    return _make_measurement(seconds, model, data)


def time_predict(model: Any, n_rows: int | None, data: BenchmarkData) -> Measurement:
    """Fit `model`, and time one `predict` call on the first `n_rows` training rows, or on all if it is None."""
    X = data.X[:n_rows]
    model.fit(data.X, data.y)
    seconds = measure_min_seconds(lambda: model.predict(X))
    return _make_measurement(seconds, model, data)


def time_shap(model: Any, make_explainer: Callable[[Any], Callable], n_rows: int, data: BenchmarkData) -> Measurement:
    """Fit `model`, and time the function `make_explainer(model)` on the first `n_rows` training rows."""
    model.fit(data.X, data.y)
    compute_shap_values = make_explainer(model)
    seconds = measure_min_seconds(lambda: compute_shap_values(data.X[:n_rows]))
    return _make_measurement(seconds, model, data)
