"""Weighted metrics. They are implemented here so that the command line need not import scikit-learn."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from triarbor.utils.arrays import Array

_RARE_CLASS_FRACTION = 0.4  # of the mean class weight


def has_rare_class(class_weights: Array) -> bool:
    present_weights = class_weights[class_weights > 0]
    return bool(present_weights.min() < _RARE_CLASS_FRACTION * present_weights.mean())


def compute_accuracy(y: Array, predictions: Array, weights: Array) -> float:
    return float(np.average(y == predictions, weights=weights))


def compute_recalls(y: Array, predictions: Array, weights: Array, n_classes: int) -> Array:
    """Return each class's recall, or NaN if it has no rows. With the first two arguments swapped, its precision."""
    class_weights = np.bincount(y, weights, n_classes)
    correct_weights = np.bincount(y, weights * (y == predictions), n_classes)
    return correct_weights / np.where(class_weights > 0, class_weights, np.nan)


def compute_balanced_accuracy(y: Array, predictions: Array, weights: Array) -> float:
    """Return the mean recall of the classes in `y`."""
    return float(np.nanmean(compute_recalls(y, predictions, weights, 1)))


def compute_roc_auc(y: Array, probabilities: Array, weights: Array) -> float:
    """Return the mean one-vs-rest area of the classes in `y`, or NaN if there is only one."""
    areas = []
    for class_index in np.unique(y).tolist():
        _, ranks = np.unique(probabilities[:, class_index], return_inverse=True)
        positive_weights = np.bincount(ranks, weights * (y == class_index))
        negative_weights = np.bincount(ranks, weights * (y != class_index))
        if negative_weights.any():
            lower_negative_weights = negative_weights.cumsum() - negative_weights / 2  # a tie counts half
            areas.append(positive_weights @ lower_negative_weights / (positive_weights.sum() * negative_weights.sum()))
    return float(np.mean(areas)) if areas else np.nan


def compute_rmse(y: Array, predictions: Array, weights: Array) -> float:
    return float(np.sqrt(np.average((y - predictions) ** 2, weights=weights)))


def compute_mae(y: Array, predictions: Array, weights: Array) -> float:
    return float(np.average(np.abs(y - predictions), weights=weights))


def compute_r2(y: Array, predictions: Array, weights: Array) -> float:
    """Return the fraction of the variance that is explained, or NaN if `y` is constant."""
    if y.min() == y.max():
        return np.nan
    std = compute_rmse(y, np.asarray(np.average(y, weights=weights)), weights)
    return 1 - (compute_rmse(y, predictions, weights) / std) ** 2


class Metric(NamedTuple):
    title: str
    compute: Callable[[Array, Array, Array], float]  # from y, the predictions (or probabilities) and the weights
    is_regression: bool = False
    sign: int = 1  # -1 if lower is better


METRICS = {
    "accuracy": Metric("accuracy", compute_accuracy),
    "balanced_accuracy": Metric("balanced accuracy", compute_balanced_accuracy),
    "roc_auc": Metric("ROC AUC", compute_roc_auc),
    "r2": Metric("R-squared", compute_r2, is_regression=True),
    "rmse": Metric("root mean squared error", compute_rmse, is_regression=True, sign=-1),
    "mae": Metric("mean absolute error", compute_mae, is_regression=True, sign=-1),
}
