"""Validating and applying the per-class parameters: `class_weight`, `priors` and `loss`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.errors import InputError
from triarbor.model.schema import format_label
from triarbor.utils.arrays import Array

_MAX_MAGNITUDE = 1e12
_PRIOR_SUM_TOLERANCE = 1e-6


def sum_class_weights(dataset: Dataset) -> Array:
    """Return the total sample weight of each class."""
    return dataset.class_totals.copy()


def compute_class_factors(dataset: Dataset, class_weight: Any) -> Array:
    """Return the factor of each class for `class_weight`, which is "balanced" or a mapping by label."""
    class_totals = sum_class_weights(dataset)
    factors = np.ones(len(class_totals))
    if isinstance(class_weight, str):
        mean_total = class_totals.sum() / np.count_nonzero(class_totals)
        return np.divide(mean_total, class_totals, out=factors, where=class_totals > 0)

    index_by_label = _index_labels(dataset)
    if index_by_label.keys() <= {format_label(label) for label in class_weight}:
        # Every class is covered, so another key is no typo: a cross-validation fold may lack a rare class.
        class_weight = {label: value for label, value in class_weight.items() if format_label(label) in index_by_label}
    values = _to_float_array(list(class_weight.values()), "class_weight")
    factors[[_get_class_index(index_by_label, label, "class_weight") for label in class_weight]] = values
    if not (factors * class_totals).any():
        raise InputError("class_weight leaves no row with any weight.")
    return factors


def apply_class_weight(dataset: Dataset, class_weight: Any) -> Dataset:
    """Return `dataset` with each row's weight multiplied by the factor of its class."""
    if class_weight is None:
        return dataset
    factors = compute_class_factors(dataset, class_weight)
    return replace(dataset, weights=dataset.weights_or_ones * factors[dataset.y])


def to_class_mapping(values: Any, classes: Array) -> Any:
    """Return a pandas Series or DataFrame that is labeled by `classes` as a dict, and any other `values` unchanged.

    Their order is not that of `classes` in general: `value_counts` sorts by frequency.
    """
    if not hasattr(values, "axes"):
        return values
    class_labels = {format_label(label) for label in classes.tolist()}
    if any({format_label(label) for label in axis} != class_labels for axis in values.axes):
        return values.to_numpy()
    return dict(values.items() if values.ndim == 1 else values.stack().items())


def read_priors(dataset: Dataset, priors: Any) -> Array | None:
    """Validate `priors`, and return each class's prior divided by its fraction of the training weight."""
    if priors is None:
        return None
    assert dataset.classes is not None
    class_totals = sum_class_weights(dataset)
    index_by_label = _index_labels(dataset)
    priors = to_class_mapping(priors, dataset.classes)
    if isinstance(priors, Mapping):
        prior_by_index = {_get_class_index(index_by_label, label, "priors"): prior for label, prior in priors.items()}
        priors = [prior_by_index[index] for index in sorted(prior_by_index)]
    probabilities = _to_float_array(priors, "priors")
    covers_classes = probabilities.shape == class_totals.shape and probabilities.all()
    if not covers_classes or abs(probabilities.sum() - 1) > _PRIOR_SUM_TOLERANCE:
        raise InputError(f"priors must be positive, add up to 1, and cover each of the classes {list(index_by_label)}.")
    prior_weights = probabilities * class_totals.sum()
    return np.divide(prior_weights, class_totals, out=np.ones(len(class_totals)), where=class_totals > 0)


def read_loss(dataset: Dataset, loss: Any) -> Array | None:
    """Validate `loss`, and return it as a matrix by true and then predicted class."""
    if loss is None:
        return None
    assert dataset.classes is not None
    index_by_label = _index_labels(dataset)
    loss = to_class_mapping(loss, dataset.classes)
    matrix = _build_loss_matrix(loss, index_by_label) if isinstance(loss, Mapping) else _to_float_array(loss, "loss")
    class_count = len(index_by_label)
    if matrix.shape != (class_count, class_count) or matrix.diagonal().any() or not matrix.any(axis=1).all():
        raise InputError(
            f"loss must have a row and a column for each of the classes {list(index_by_label)}, "
            "zeros on its diagonal, and a positive cost in every row."
        )
    return matrix


def _build_loss_matrix(cost_by_pair: Mapping[Any, Any], index_by_label: dict[str, int]) -> Array:
    """Return the loss matrix for `cost_by_pair`. A misclassification that it does not list costs 1."""
    matrix = 1 - np.eye(len(index_by_label))
    costs = _to_float_array(list(cost_by_pair.values()), "loss")
    for pair, cost in zip(cost_by_pair, costs, strict=True):
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(f"loss is keyed by (true, predicted) pairs of classes, not by {pair!r}.")
        true_index, predicted_index = (_get_class_index(index_by_label, label, "loss") for label in pair)
        matrix[true_index, predicted_index] = cost
    return matrix


def _index_labels(dataset: Dataset) -> dict[str, int]:
    """Return the index of each class by its label as text, since the command line gives labels as text."""
    assert dataset.classes is not None
    return {format_label(label): index for index, label in enumerate(dataset.classes.tolist())}


def _get_class_index(index_by_label: dict[str, int], label: Any, parameter_name: str) -> int:
    """Return the index of `label`, accepting 0 and 1 for boolean classes. An error names `parameter_name`."""
    text = format_label(label)
    if text in ("0", "1") and index_by_label.keys() <= {"False", "True"}:
        text = str(text == "1")
    if text not in index_by_label:
        raise InputError(f"{parameter_name} names {label!r}, which is not one of the classes {list(index_by_label)}.")
    return index_by_label[text]


def _to_float_array(values: Any, parameter_name: str) -> Array:
    """Convert `values`, each of which must be 0 or a positive number of moderate size."""
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{parameter_name} must hold numbers, not {values!r}.") from None
    min_magnitude = 1 / _MAX_MAGNITUDE
    is_in_range = (array >= min_magnitude) & (array <= _MAX_MAGNITUDE)
    if not ((array == 0) | is_in_range).all():
        raise InputError(
            f"{parameter_name} must hold 0 or numbers from {min_magnitude:g} to {_MAX_MAGNITUDE:g}, not {values!r}."
        )
    return array
