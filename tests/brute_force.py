"""Reference split searches, which evaluate every split straight from the criteria's definitions."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

TIE_TOLERANCE = 1e-9


class ThresholdSplit(NamedTuple):
    feature: int
    max_left_value: float
    threshold: float  # the midpoint, or inf if only missing values go right
    gain: float
    missing_branch: int | None  # None if no missing value is scored


class C45Split(NamedTuple):
    column_name: str
    max_left_value: float | None  # None for a categorical column
    gain: float
    split_information: float

    @property
    def gain_ratio(self):
        return self.gain / self.split_information


def _compute_class_fractions(y, weights):
    class_weights = weights @ (y[:, None] == np.unique(y))
    return class_weights / class_weights.sum(axis=-1, keepdims=True)


def _compute_mean(y, weights):
    return (weights @ y / weights.sum(axis=-1))[..., None]


def _compute_gini(y, weights):
    return weights.sum(axis=-1) * (1 - (_compute_class_fractions(y, weights) ** 2).sum(axis=-1))


def _compute_entropy(y, weights):
    fractions = _compute_class_fractions(y, weights)
    return -weights.sum(axis=-1) * xlogy(fractions, fractions).sum(axis=-1) / np.log(2)


def _compute_squared_error(y, weights):
    return (weights * (y - _compute_mean(y, weights)) ** 2).sum(axis=-1)


def _compute_absolute_error(y, weights):
    order = y.argsort()
    cumulative_weights = weights[..., order].cumsum(axis=-1)
    median = y[order][(cumulative_weights < cumulative_weights[..., -1:] / 2).sum(axis=-1)]
    return (weights * np.abs(y - median[..., None])).sum(axis=-1)


def _compute_poisson_deviance(y, weights):
    """Return half the deviance, or inf for a mean of 0, which a leaf must not predict."""
    mean = _compute_mean(y, weights)
    deviances = xlogy(y, y / np.where(mean > 0, mean, 1)) - y + mean
    return np.where(mean[..., 0] > 0, (weights * deviances).sum(axis=-1), np.inf)


# The definition of each criterion: (y, weights) -> the impurity multiplied by the total weight. `y` has the shape
# (n_samples,), and `weights` (..., n_samples), with 0 for a sample outside the set. The tests cover every entry.
IMPURITY_FUNCTIONS = {
    "gini": _compute_gini,
    "entropy": _compute_entropy,
    "squared_error": _compute_squared_error,
    "absolute_error": _compute_absolute_error,
    "poisson": _compute_poisson_deviance,
}


def compute_impurity(criterion, y, weights):
    """Return the impurity multiplied by the total weight."""
    return float(IMPURITY_FUNCTIONS[criterion](y, weights)) if len(y) else 0.0


def compute_gain(criterion, y, weights, branch_masks):
    """Return the decrease in impurity. Rows that are in no branch are ignored."""
    parent_mask = np.any(branch_masks, axis=0)
    child_impurity = sum(compute_impurity(criterion, y[mask], weights[mask]) for mask in branch_masks)
    return compute_impurity(criterion, y[parent_mask], weights[parent_mask]) - child_impurity


def compute_binary_gains(criterion, y, weights, left_masks, min_samples_leaf=1, min_weight_leaf=0.0):
    """Return the gain of each row of `left_masks`, of shape (n_splits, n_samples), or -inf if it is not allowed."""
    is_allowed = np.ones(len(left_masks), bool)
    for masks in (left_masks, ~left_masks):
        is_allowed &= (masks.sum(axis=1) >= min_samples_leaf) & (masks @ weights >= min_weight_leaf)
    gains = np.full(len(left_masks), -np.inf)
    impurity = compute_impurity(criterion, y, weights)
    if is_allowed.any() and impurity < np.inf:
        left_masks = left_masks[is_allowed]
        compute_impurities = IMPURITY_FUNCTIONS[criterion]
        child_impurities = compute_impurities(y, left_masks * weights) + compute_impurities(y, ~left_masks * weights)
        gains[is_allowed] = impurity - child_impurities
    return gains


def list_threshold_splits(criterion, X, y, weights, feature, learn_missing_direction, **size_limits):
    """Return every allowed split of one feature of the array `X`, in the order in which ties are decided."""
    is_scored = learn_missing_direction | ~np.isnan(X[:, feature])
    values = X[is_scored, feature]
    is_missing = np.isnan(values)
    distinct_values = np.unique(values[~is_missing])
    thresholds = np.append((distinct_values[:-1] + distinct_values[1:]) / 2, np.inf)

    splits = []
    for missing_branch in (0, 1) if is_missing.any() else (None,):
        left_masks = (values <= distinct_values[:, None]) | (is_missing & (missing_branch == 0))
        gains = compute_binary_gains(criterion, y[is_scored], weights[is_scored], left_masks, **size_limits)
        for value, threshold, gain in zip(distinct_values.tolist(), thresholds.tolist(), gains.tolist(), strict=False):
            if gain > -np.inf:
                splits.append(ThresholdSplit(feature, value, threshold, gain, missing_branch))
    return splits


def select_best_split(splits, tolerance=TIE_TOLERANCE):
    """Return the first of `splits` that has the highest gain."""
    max_gain = max(split.gain for split in splits)
    return next(split for split in splits if split.gain >= max_gain - tolerance)


def get_category_masks(column):
    return [(column == value).to_numpy(bool, na_value=False) for value in np.sort(column.dropna().unique())]


def iter_left_masks(column, y, weights, order_by_mean):
    """Yield every set of known rows that a binary split can send left.

    With `order_by_mean`, the category subsets are only the prefixes of the order by mean target.
    """
    if pd.api.types.is_numeric_dtype(column):
        for value in np.sort(column.dropna().unique()):
            yield column.to_numpy() <= value
        return
    category_masks = get_category_masks(column)
    if order_by_mean:
        category_masks.sort(key=lambda mask: np.average(y[mask], weights=weights[mask]))
    for size in range(1, len(category_masks) + 1):
        subsets = [category_masks[:size]] if order_by_mean else combinations(category_masks, size)
        for subset in subsets:
            yield np.any(subset, axis=0)


def find_best_binary_gain(criterion, X, y, weights, learn_missing_direction, min_samples_leaf=1):
    """Return the highest gain of a binary split on any column of the dataframe `X`."""
    best_gain = -np.inf
    for name in X:
        column = X[name]
        if learn_missing_direction and not pd.api.types.is_numeric_dtype(column):
            column = column.fillna("~")  # missing values become one more category
        is_missing = column.isna().to_numpy()
        left_masks = np.array(list(iter_left_masks(column, y, weights, order_by_mean=criterion == "absolute_error")))
        if not len(left_masks):
            continue
        if learn_missing_direction:
            left_masks = np.vstack([left_masks | is_missing, left_masks])
        is_scored = learn_missing_direction | ~is_missing
        gains = compute_binary_gains(
            criterion, y[is_scored], weights[is_scored], left_masks[:, is_scored], min_samples_leaf
        )
        best_gain = max(best_gain, gains.max())
    return best_gain


def evaluate_c45_split(column, max_left_value, y, weights, branch_masks):
    """Return the split with its gain and split information in bits. Missing values count as one more branch."""
    branch_weights = np.array([weights[mask].sum() for mask in (*branch_masks, column.isna().to_numpy())])
    fractions = branch_weights[branch_weights > 0] / weights.sum()
    gain = compute_gain("entropy", y, weights, branch_masks) / weights.sum()
    return C45Split(column.name, max_left_value, gain, -fractions @ np.log2(fractions))


def find_c45_threshold_split(column, y, weights, is_textbook, min_cases):
    known_weight = weights[column.notna().to_numpy()].sum()
    min_branch_weight = max(min(0.1 * known_weight / len(set(y)), 25), min_cases)
    splits = []
    for value in np.sort(column.dropna().unique()):
        branch_masks = (column.to_numpy() <= value, column.to_numpy() > value)
        if min(weights[mask].sum() for mask in branch_masks) >= min_branch_weight:
            splits.append(evaluate_c45_split(column, value, y, weights, branch_masks))
    if is_textbook:
        return max(splits, key=lambda split: split.gain_ratio)
    best_split = max(splits, key=lambda split: split.gain)
    threshold_penalty = np.log2(len(splits)) / weights.sum()
    return best_split._replace(gain=best_split.gain - threshold_penalty)


def find_c45_root_split(X, y, weights, is_textbook, min_cases=2):
    """Return the split that C4.5 makes at the root of the dataframe `X`."""
    splits = []
    for name in X:
        column = X[name]
        if not pd.api.types.is_numeric_dtype(column):
            splits.append(evaluate_c45_split(column, None, y, weights, get_category_masks(column)))
            continue
        split = find_c45_threshold_split(column, y, weights, is_textbook, min_cases)
        if split.gain > 0:
            splits.append(split)
    min_gain = 0 if is_textbook else np.mean([split.gain for split in splits])
    return max((split for split in splits if split.gain >= min_gain - 0.001), key=lambda split: split.gain_ratio)
