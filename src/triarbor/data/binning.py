"""Quantile binning of numeric features."""

import numpy as np

from triarbor.engine import compute_thresholds
from triarbor.utils.arrays import Array

_QUANTILE_TOLERANCE = 1e-12  # a cumulative fraction that is below a quantile only by rounding error reaches it


def count_distinct_values(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """Return the sorted distinct non-missing `values` and the total weight of each, both of shape (n_distinct,).

    `values` and `weights` have shape (n_rows,). If `weights` is None, the totals are integer row counts.
    """
    is_known = ~np.isnan(values)
    if weights is None:
        return np.unique(values[is_known], return_counts=True)
    distinct_values, value_indices = np.unique(values[is_known], return_inverse=True)
    return distinct_values, np.bincount(value_indices, weights[is_known])


def compute_quantile_thresholds(distinct_values: Array, weights: Array, n_bins: int) -> Array:
    """Return the thresholds of at most `n_bins` bins of about equal weight, each midway between two adjacent values.

    `distinct_values` and `weights` have shape (n_distinct,), as `count_distinct_values` returns them.
    `distinct_values` must have the dtype that the feature had in the input table.
    """
    distinct_count = len(distinct_values)
    if distinct_count <= n_bins:
        lower_indices = np.arange(distinct_count - 1)
    else:
        cumulative_fractions = weights.cumsum() / weights.sum()
        quantiles = np.arange(1, n_bins) / n_bins
        quantile_indices = cumulative_fractions.searchsorted(quantiles - _QUANTILE_TOLERANCE)
        lower_indices = np.unique(np.minimum(quantile_indices, distinct_count - 2))
    return compute_thresholds(distinct_values[lower_indices], distinct_values[lower_indices + 1])


def round_up_to_thresholds(values: Array, bin_thresholds: Array) -> Array:
    """Replace each of `values`, of shape (n_rows,), by its bin's upper bound, so that no split can divide a bin.

    The upper bound of the last bin is the maximum of `values`. NaN stays NaN.
    """
    upper_bounds = np.append(bin_thresholds, np.fmax.reduce(values))
    return np.where(np.isnan(values), np.nan, upper_bounds[bin_thresholds.searchsorted(values)])
