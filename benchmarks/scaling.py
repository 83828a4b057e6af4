"""How time and memory scale with the number of rows and the number of leaves."""

import pickle
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmark_data import make_classification_data, make_medium_data, make_regression_data
from markdown_table import print_header, print_row
from measurement import measure_seconds
from sklearn import ensemble
from timing import time_fit
from triarbor_models import UNPRUNED_PARAMS

import triarbor

MICROSECONDS_PER_SECOND = 1e6
EXPORT_FORMATS = ("text", "svg", "dot", "html", "sql", "python", "onnx")


def measure_peak_bytes(function: Callable[[], Any]) -> int:
    """Return the peak memory that a call to `function` allocates."""
    tracemalloc.start()  # compiled code uses Python's allocator, so this traces its buffers too
    function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes


def report_row_scaling() -> None:
    """Print the fit time per row and the relative peak memory of unpruned CART, at two table sizes."""
    print_header("Work", "Rows", "Microseconds a row", "Peak memory over the input's size")
    for data_name, estimator_class, make_data in (
        ("2 classes", triarbor.CARTClassifier, make_classification_data),
        ("numbers", triarbor.CARTRegressor, make_regression_data),
    ):
        for n_rows in (200_000, 2_000_000):
            model = estimator_class(**UNPRUNED_PARAMS)
            data = make_data(n_rows=n_rows)
            microseconds_per_row = time_fit(model, data).seconds / n_rows * MICROSECONDS_PER_SECOND
            memory_ratio = measure_peak_bytes(partial(model.fit, data.X, data.y)) / data.X.nbytes
            print_row(f"CART, {data_name}", f"{n_rows:,}", f"{microseconds_per_row:.2f}", f"{memory_ratio:.2f}")


def report_pickle_sizes() -> None:
    """Print the size of a pickled forest relative to scikit-learn's."""
    print_header("Forest of 5", "Its pickle over scikit-learn's")
    for task, data in (("Classifier", make_medium_data()), ("Regressor", make_regression_data(20_000))):
        triarbor_forest = getattr(triarbor, f"RandomForest{task}")(n_estimators=5).fit(data.X, data.y)
        sklearn_forest = getattr(ensemble, f"RandomForest{task}")(n_estimators=5).fit(data.X, data.y)
        size_ratio = len(pickle.dumps(triarbor_forest)) / len(pickle.dumps(sklearn_forest))
        print_row(task, f"{size_ratio:.2f}")


def report_leaf_scaling() -> None:
    """Print the time per leaf of operations on regression trees that have one leaf per training row."""
    models = [_fit_regression_tree(n_rows, **UNPRUNED_PARAMS) for n_rows in (10_000, 100_000)]
    print_header("Work", "Microseconds a leaf, at 10,000 leaves", "At 100,000")
    with tempfile.TemporaryDirectory() as directory:
        operation_by_name = {
            "prune": lambda model: model.prune(n_leaves=100),
            "save and load": lambda model: _save_and_load(model, Path(directory, "model")),
            "rules": triarbor.rules,
        }
        for export_format in EXPORT_FORMATS:
            operation_by_name[f"export_{export_format}"] = getattr(triarbor, f"export_{export_format}")

        for name, operation in operation_by_name.items():
            operation(_fit_regression_tree(100, max_depth=2))  # warm-up, which loads the operation's code
            print_row(name, *(f"{_measure_microseconds_per_leaf(operation, model):.1f}" for model in models))


def _fit_regression_tree(n_rows: int, **params: Any) -> triarbor.CARTRegressor:
    data = make_regression_data(n_rows)
    return triarbor.CARTRegressor(**params).fit(data.X, data.y)


def _measure_microseconds_per_leaf(operation: Callable[[Any], Any], model: Any) -> float:
    seconds = measure_seconds(partial(operation, model))
    return seconds / model.get_n_leaves() * MICROSECONDS_PER_SECOND


def _save_and_load(model: Any, path: Path) -> None:
    triarbor.save(model, path)
    triarbor.load(path)
