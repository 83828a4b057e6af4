"""Finding features that nearly determine the target by themselves, which often means that they derive from it."""

import numpy as np

from triarbor.data.columns import RawColumn
from triarbor.data.dataset import Dataset
from triarbor.utils.arrays import Array

_MIN_ROWS = 30
_MAX_ROWS = 2000
_MAX_CLASS_ERROR_RATIO = 0.05
_MAX_REGRESSION_ERROR_RATIO = 0.02


def find_leaking_features(dataset: Dataset) -> list[str]:
    """Return the names of the features by which neighboring rows almost always have the same target.

    The error of predicting each row from its neighbor is compared with that of predicting it from a random row. No
    model is fitted, so a column of distinct values gains nothing by memorizing them.
    """
    sample_indices = dataset.sample_indices
    if len(sample_indices) < _MIN_ROWS or len(dataset.table.names) < 2:
        return []
    # The random order also breaks ties, which in a file that is sorted by the target would imitate a leak.
    rows = np.random.default_rng(0).choice(sample_indices, min(len(sample_indices), _MAX_ROWS), replace=False)
    y = dataset.y[rows]
    is_regression = dataset.classes is None
    max_ratio = _MAX_REGRESSION_ERROR_RATIO if is_regression else _MAX_CLASS_ERROR_RATIO
    max_error = max_ratio * _compute_errors(y, is_regression).mean()
    return [
        name
        for index, name in enumerate(dataset.table.names)
        if _compute_neighbor_error(dataset.table.get_column(index), rows, y, is_regression) < max_error
    ]


def _compute_errors(y: Array, is_regression: bool) -> Array:
    """Return the error of predicting each of `y`, except the first, by the one before."""
    return np.diff(y) ** 2 if is_regression else y[1:] != y[:-1]


def _compute_neighbor_error(column: RawColumn, rows: Array, y: Array, is_regression: bool) -> float:
    values = column.data[rows]
    order = values.argsort(kind="stable")
    errors = _compute_errors(y[order], is_regression)
    if not column.is_coded:
        return float(errors.mean())
    is_same_category = np.diff(values[order]) == 0
    return float(errors[is_same_category].mean()) if 2 * is_same_category.sum() > len(rows) else np.inf
