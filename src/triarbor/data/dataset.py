"""`Dataset`: a feature table with a validated target and sample weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from triarbor.data.columns import RawColumn, get_label_kind, to_float_array
from triarbor.data.table import Table, read_column, read_features
from triarbor.errors import InputError, Option
from triarbor.model.limits import MAX_CLASSES
from triarbor.utils.arrays import Array, Float64Array, UInt16Array

_MAX_INFERRED_CLASSES = 10  # an integer target with more distinct values is inferred to be a regression target
# Split scores multiply several targets and weights, and the products must stay within the range of float64.
_MAX_MAGNITUDE = 1e60
_MIN_SCALE = 1e-60
_MIN_RELATIVE_WEIGHT = 1e-70  # smaller positive weights are raised to this fraction of the largest, to avoid underflow


@dataclass(frozen=True)
class Dataset:
    """Training or validation data. The features are not yet encoded.

    Attributes
    ----------
    table : Table
        The features.
    target_name : str
        The name of the target column.
    y : ndarray of shape (n_rows,)
        Regression targets, or indices into `classes`.
    classes : ndarray of shape (n_classes,) or None
        The class labels. None for regression.
    weights : ndarray of shape (n_rows,) or None
        Sample weights. None means all 1. Rows with weight 0 are ignored.
    """

    table: Table
    target_name: str
    y: Array
    classes: Array | None
    weights: Array | None

    @cached_property
    def sample_indices(self) -> Array:
        """The ascending indices of the rows with non-zero weight, as int32, which the engine needs no copy of."""
        if self.weights is None:
            return np.arange(len(self.y), dtype=np.int32)
        return (self.weights != 0).nonzero()[0].astype(np.int32)

    @property
    def weights_or_ones(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def class_totals(self) -> Float64Array:
        """The total sample weight of each class, of shape (n_classes,). It is shared, and must not be modified."""
        assert self.classes is not None
        return np.bincount(self.y, self.weights, len(self.classes)).astype(float, copy=False)

    @property
    def class_count(self) -> int:
        """The number of classes, or 1 for regression."""
        return 1 if self.classes is None else len(self.classes)

    @property
    def strata(self) -> Array:
        """Each row's stratum for sampling, of shape (n_rows,): its class index, or 0 for regression."""
        return np.zeros(len(self.y), np.uint16) if self.classes is None else self.y

    def select_rows(self, row_indices: Array) -> "Dataset":
        """Return the dataset with each row's weight multiplied by the number of times that `row_indices` lists it."""
        row_counts = np.bincount(row_indices, minlength=len(self.y))
        weights = row_counts.astype(np.float64) if self.weights is None else self.weights * row_counts
        return Dataset(self.table, self.target_name, self.y, self.classes, weights)


def read_dataset(X: Any, y: Any, sample_weight: Any, regression: bool) -> Dataset:
    """Validate the arguments of `fit`. `y` holds numbers if `regression` is True, and otherwise class labels."""
    table = read_features(X)
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    target = _read_column_of_length(y, "y", table.n_rows)
    _require_complete_target(target)
    if regression:
        y_encoded: Array = _read_numbers(target, "A regressor needs numbers; for classes, use a classifier.")
        classes = None
        _require_min_scale(target, float(np.ptp(y_encoded)))
    else:
        y_encoded, classes = _encode_classes(target, y)
    weights = read_weights(sample_weight, table.n_rows)
    return Dataset(table=table, target_name=target.name, y=y_encoded, classes=classes, weights=weights)


def read_class_labels(y: Any) -> Array:
    """Return `y` as a classifier that was fitted on it would predict it: intervals as text, integers as integers."""
    target = read_column(y, "y")
    _require_complete_target(target)
    if not len(target.data):
        raise InputError("y is empty.")
    class_indices, classes = _encode_classes(target, y)
    return np.asarray(classes[class_indices])


def read_weights(sample_weight: Any, n_rows: int) -> Float64Array | None:
    """Validate `sample_weight`, a scalar or array-like, and return it with shape (n_rows,). None stays None."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    column = _read_column_of_length(sample_weight, "sample_weight", n_rows)
    weights = _read_numbers(column, "Weights must be numbers.")
    if np.isnan(weights).any():
        raise column.make_cell_error(np.isnan(weights), "the weight is missing.")
    if (weights < 0).any():
        raise column.make_cell_error(weights < 0, "the weight {} is negative.")
    if not weights.any():
        option = Option("sample_weight", flag="--weight")
        raise InputError("Every weight in ", option, " is zero; at least one must be non-zero.")
    max_weight = float(weights.max())
    _require_min_scale(column, max_weight)
    return np.where(weights > 0, np.maximum(weights, _MIN_RELATIVE_WEIGHT * max_weight), 0.0)


class InferredTask(NamedTuple):
    """The result of `infer_task`."""

    is_regression: bool
    distinct_count: int | None  # the number of distinct values of a numeric target; None for a categorical one


def infer_task(target: RawColumn, supports_regression: bool = True) -> InferredTask:
    """Infer whether `target` is a regression target or holds class labels.

    Integers are classes if there are few distinct ones and they repeat. If `supports_regression` is False, because the
    algorithm supports only classification, they need not be few.
    """
    if target.is_coded:
        return InferredTask(is_regression=False, distinct_count=None)
    distinct_count = len(np.unique(target.data))
    is_integer = bool((target.data == np.rint(target.data)).all())
    has_few_values = distinct_count <= _MAX_INFERRED_CLASSES or not supports_regression
    has_repeated_values = distinct_count <= max(len(target.data) // 2, 2)
    is_regression = not (is_integer and has_few_values and has_repeated_values)
    return InferredTask(is_regression=is_regression, distinct_count=distinct_count)


def align_classes(dataset: Dataset, classes: Array | None, allow_no_known_class: bool = False) -> Dataset:
    """Return `dataset` with `y` re-encoded as indices into `classes`, the training classes.

    Rows of other classes get weight 0, since every tree misclassifies them. If that applies to all rows, it is an
    error unless `allow_no_known_class` is True. A regression dataset is returned unchanged.
    """
    if classes is None or dataset.classes is None:
        return dataset
    index_by_label = {label: index for index, label in enumerate(classes.tolist())}
    new_indices = np.array([index_by_label.get(label, -1) for label in dataset.classes.tolist()])
    y = new_indices[dataset.y]
    is_known_class = y >= 0
    if not is_known_class.any() and not allow_no_known_class:
        raise InputError(f"{dataset.target_name} has none of the training classes, which are {list(index_by_label)}.")
    weights = dataset.weights if is_known_class.all() else dataset.weights_or_ones * is_known_class
    return replace(dataset, y=np.maximum(y, 0).astype(np.uint16), classes=classes, weights=weights)


def _read_column_of_length(values: Any, parameter_name: str, n_rows: int) -> RawColumn:
    column = values if isinstance(values, RawColumn) else read_column(values, parameter_name)
    if len(column.data) != n_rows:
        raise InputError(
            f"X has {n_rows} rows but {parameter_name} has {len(column.data)}: inconsistent numbers of samples."
        )
    return column


def _require_complete_target(target: RawColumn) -> None:
    if np.count_nonzero(target.is_missing):
        raise target.make_cell_error(
            target.is_missing, "the target is missing (NaN). Remove the rows that have no target."
        )


def _read_numbers(column: RawColumn, advice: str) -> Float64Array:
    """Return a float64 copy of a target or weight column. `advice` ends the error for a value of another type."""
    if column.kind == "date":
        raise InputError(f"Column {column.name!r} holds dates. {advice}")
    values = np.array(to_float_array(column, advice), np.float64)
    is_too_large = np.abs(values) > _MAX_MAGNITUDE
    if is_too_large.any():
        raise column.make_cell_error(is_too_large, f"{{}} is infinite or too large; the limit is {_MAX_MAGNITUDE:g}.")
    return values


def _require_min_scale(column: RawColumn, scale: float) -> None:
    """Reject a non-zero `scale`, the range of a target or the maximum weight, that is small enough to underflow."""
    if 0 < scale < _MIN_SCALE:
        raise InputError(f"Column {column.name!r} is on a scale below {_MIN_SCALE:g}. Multiply it by a constant.")


def _encode_classes(target: RawColumn, y: Any) -> tuple[UInt16Array, Array]:
    """Return each row's class index, of shape (n_rows,), and the sorted classes, of shape (n_classes,).

    `target` is the caller's `y` after `read_column`. `y` itself determines the dtype of the classes.
    """
    if target.is_coded:
        class_indices, classes = _encode_categorical_classes(target, y)
    else:
        class_indices, classes = _encode_numeric_classes(target, y)
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{target.name!r} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "Is it a number or an identifier?"
        )
    return class_indices.astype(np.uint16, copy=False), classes


def _encode_categorical_classes(target: RawColumn, y: Any) -> tuple[Array, Array]:
    """Implement `_encode_classes` for a coded `target`. Labels that no row has are not classes."""
    if len({get_label_kind(label) for label in target.labels}) > 1:
        raise InputError(
            f"Unknown label type: {target.name!r} mixes text with other values. Convert the labels to one type."
        )
    used_codes = np.bincount(target.data).nonzero()[0]
    labels = [target.labels[code] for code in used_codes.tolist()]

    # Text classes get the dtype of np.asarray(y): fixed-width for a list or string array, and otherwise object.
    is_fixed_width = isinstance(y, list | tuple) or (isinstance(y, np.ndarray) and y.dtype.kind == "U")
    dtype = object if isinstance(labels[0], str) and not is_fixed_width else None
    class_indices, classes = _index_distinct_values(np.array(labels, dtype))

    class_index_by_code = np.zeros(len(target.labels), np.int64)
    class_index_by_code[used_codes] = class_indices
    return class_index_by_code.take(target.data), classes


def _encode_numeric_classes(target: RawColumn, y: Any) -> tuple[Array, Array]:
    """Implement `_encode_classes` for a `target` of dates or integer-valued numbers."""
    labels = np.asarray(y).reshape(-1)  # unlike `target.data`, this keeps the dtype and integers above 2**53
    if labels.dtype.kind not in "iu":
        _require_discrete_target(target)
    if labels.dtype == object:
        labels = np.array(labels.tolist())
    return _index_distinct_values(labels)


def _require_discrete_target(target: RawColumn) -> None:
    """Raise a `CellError` for the first infinite value of `target`, or else for its first fractional number."""
    if np.isinf(target.data).any():
        raise target.make_cell_error(np.isinf(target.data), "the target is infinite.")
    if target.kind != "date":
        is_fractional = target.data != np.rint(target.data)
        if is_fractional.any():
            template = "{} is not a class (Unknown label type: continuous). For a numeric target, use CARTRegressor."
            raise target.make_cell_error(is_fractional, template)


def _index_distinct_values(values: Array) -> tuple[Array, Array]:
    """Return the index of each of `values` among the sorted distinct values, and those. `np.unique` is slower."""
    sorted_values = np.sort(values)
    is_first = np.empty(len(values), bool)
    is_first[0] = True
    is_first[1:] = sorted_values[1:] != sorted_values[:-1]
    distinct_values = sorted_values[is_first]
    return distinct_values.searchsorted(values), distinct_values
