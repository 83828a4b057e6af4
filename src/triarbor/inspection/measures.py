"""Entropy, Gini impurity and the split measures derived from them, for columns of labels.

They call the engine's impurity functions uncompiled, so they agree with the trees and need no compilation.
"""

from typing import Any, Literal

import numpy as np

from triarbor.data.columns import to_categorical
from triarbor.data.dataset import read_weights
from triarbor.data.table import read_column
from triarbor.engine import Entropy, Gini, compute_total_impurity
from triarbor.errors import InputError
from triarbor.utils.arrays import Float64Array

_ENTROPY = Entropy(0.0)
_GINI = Gini(0.0)


def entropy(y: Any, sample_weight: Any = None) -> float:
    """Return the entropy of the class labels `y`.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Class labels, without missing values.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None means all 1.

    Returns
    -------
    entropy : float
        The entropy, in bits.

    Examples
    --------
    >>> from triarbor import entropy
    >>> entropy(["no", "no", "yes", "yes"])
    1.0
    """
    return compute_mean_impurity(_build_contingency_table(None, y, sample_weight), "entropy")


def gini(y: Any, sample_weight: Any = None) -> float:
    """Return the Gini impurity of the class labels `y`.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Class labels, without missing values.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None means all 1.

    Returns
    -------
    impurity : float
        One minus the sum of the squared class fractions.

    Examples
    --------
    >>> from triarbor import gini
    >>> gini(["no", "no", "yes", "yes"])
    0.5
    """
    return compute_mean_impurity(_build_contingency_table(None, y, sample_weight), "gini")


def information_gain(x: Any, y: Any, sample_weight: Any = None) -> float:
    """Return the decrease in the entropy of `y` from a split with one branch per value of `x`.

    As in C4.5, the gain is computed on the samples where `x` is not missing, and multiplied by their fraction of the
    total weight.

    Parameters
    ----------
    x : array-like of shape (n_samples,)
        The feature, whose values are treated as categories. For a threshold split, pass `x <= threshold`.
    y : array-like of shape (n_samples,)
        Class labels, without missing values.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None means all 1.

    Returns
    -------
    gain : float
        The information gain, in bits.

    Examples
    --------
    >>> from triarbor import information_gain
    >>> information_gain(["a", "a", "b", "b"], ["no", "no", "yes", "yes"])
    1.0
    """
    counts = _build_contingency_table(x, y, sample_weight)
    non_missing_counts = counts[:-1]
    parent_entropy = compute_mean_impurity(non_missing_counts.sum(axis=0, keepdims=True), "entropy")
    child_entropy = compute_mean_impurity(non_missing_counts, "entropy")
    non_missing_fraction = float(non_missing_counts.sum() / counts.sum())
    return max(parent_entropy - child_entropy, 0.0) * non_missing_fraction


def split_information(x: Any, sample_weight: Any = None) -> float:
    """Return the entropy of the branch sizes of a split with one branch per value of `x`.

    As in C4.5, missing values count as one more branch.

    Parameters
    ----------
    x : array-like of shape (n_samples,)
        The feature, whose values are treated as categories. For a threshold split, pass `x <= threshold`.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None means all 1.

    Returns
    -------
    split_information : float
        The split information, in bits.

    Examples
    --------
    >>> from triarbor import split_information
    >>> split_information(["a", "b", "c", None])
    2.0
    """
    return compute_mean_impurity(_build_contingency_table(x, None, sample_weight).T, "entropy")


def gain_ratio(x: Any, y: Any, sample_weight: Any = None) -> float:
    """Return `information_gain(x, y)` divided by `split_information(x)`.

    Parameters
    ----------
    x : array-like of shape (n_samples,)
        The feature, whose values are treated as categories. For a threshold split, pass `x <= threshold`.
    y : array-like of shape (n_samples,)
        Class labels, without missing values.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None means all 1.

    Returns
    -------
    gain_ratio : float
        The gain ratio, or 0 if `x` is constant.

    Examples
    --------
    >>> from triarbor import gain_ratio
    >>> gain_ratio(["a", "b", "c", "d"], ["no", "no", "yes", "yes"])
    0.5
    """
    denominator = split_information(x, sample_weight)
    return information_gain(x, y, sample_weight) / denominator if denominator > 0 else 0.0


def compute_mean_impurity(counts: Float64Array, criterion_name: Literal["entropy", "gini"]) -> float:
    """Return the mean impurity of the branches in `counts`, of shape (n_branches, n_classes), weighted by size."""
    criterion = _GINI if criterion_name == "gini" else _ENTROPY
    total_impurity = sum(
        compute_total_impurity(criterion, class_counts[class_counts > 0])
        for class_counts in counts
        if class_counts.any()
    )
    return float(total_impurity / (counts.sum() or 1.0))


def _build_contingency_table(x: Any, y: Any, sample_weight: Any) -> Float64Array:
    """Return the weight by value of `x` and class of `y`, in shape (n_values + 1, n_classes).

    The last row is for missing values of `x`. Either `x` or `y` may be None, which stands for a constant column.
    """
    feature = None if x is None else to_categorical(read_column(x, "x"))
    target = None if y is None else to_categorical(read_column(y, "y"))
    lengths = {len(column.data) for column in (feature, target) if column}
    if len(lengths) != 1 or 0 in lengths:
        raise InputError("x and y must have the same length, and must not be empty.")
    if target and target.is_missing.any():
        raise target.make_cell_error(target.is_missing, "the label is missing.")

    n_samples = lengths.pop()
    n_values = len(feature.labels) if feature else 1
    n_classes = len(target.labels) if target else 1
    value_codes = feature.data if feature else np.zeros(n_samples, int)  # MISSING_CODE indexes the last row
    class_codes = target.data if target else np.zeros(n_samples, int)
    weights = read_weights(sample_weight, n_samples)
    counts = np.zeros((n_values + 1, n_classes))
    np.add.at(counts, (value_codes, class_codes), 1.0 if weights is None else weights)
    return counts
