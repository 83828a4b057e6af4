"""The report's pruning curve: relative error against the number of leaves."""

import math
from typing import NamedTuple

import numpy as np

from triarbor.formatting.values import format_decimal
from triarbor.utils.arrays import Float64Array

# The plot area in SVG coordinates. The chart in report.html.jinja uses the same values.
_PLOT_LEFT = 48
_PLOT_RIGHT = 540
_PLOT_TOP = 12
_PLOT_BOTTOM = 230

_MAX_POINTS = 300
_N_X_DECADES = 9
_MINOR_TICKS_LEAF_LIMIT = 3000  # from this leaf count on, only powers of 10 have a tick
_N_Y_INTERVALS = 4


class PruningCurve(NamedTuple):
    """The SVG coordinates of the chart. Each `*_points` field is the value of a `points` attribute."""

    training_points: str
    validation_points: str  # empty if the tree was not cross-validated
    error_band_points: str  # the polygon of the cross-validated error ± its standard error
    selected_x: float  # of the fitted tree's leaf count
    x_ticks: list[tuple[float, str]]  # (x, label)
    y_ticks: list[tuple[float, str]]  # (y, label)


def build_pruning_curve(cp_table: Float64Array, n_leaves: int) -> PruningCurve:
    """Return the chart of a `cp_table_` of shape (n_subtrees, 5), with a logarithmic x axis.

    `n_leaves` is the leaf count of the fitted tree.
    """
    if len(cp_table) > _MAX_POINTS:
        row_numbers = np.geomspace(1, len(cp_table), _MAX_POINTS).round().astype(int)
        cp_table = cp_table[np.unique(row_numbers) - 1]
    _, split_counts, training_errors, validation_errors, standard_errors = cp_table.T
    leaf_counts = np.abs(split_counts) + 1
    upper_errors = validation_errors + standard_errors
    lower_errors = validation_errors - standard_errors
    max_leaf_count = max(leaf_counts.max(), n_leaves, 2)
    max_error = float(np.fmax.reduce(np.append(upper_errors, 1.0)))  # fmax ignores NaN

    def to_x(leaf_count: float) -> float:
        return round(_PLOT_LEFT + (_PLOT_RIGHT - _PLOT_LEFT) * math.log(leaf_count) / math.log(max_leaf_count), 1)

    def to_y(error: float) -> float:
        return round(_PLOT_BOTTOM - (_PLOT_BOTTOM - _PLOT_TOP) * max(error, 0) / max_error, 1)

    def format_points(counts: Float64Array, errors: Float64Array) -> str:
        pairs = zip(counts, errors, strict=True)
        return " ".join(f"{to_x(count)},{to_y(error)}" for count, error in pairs if not math.isnan(error))

    tick_factors = (1, 2, 5) if max_leaf_count < _MINOR_TICKS_LEAF_LIMIT else (1,)
    tick_counts = [factor * 10**exponent for exponent in range(_N_X_DECADES) for factor in tick_factors]
    tick_errors = np.arange(_N_Y_INTERVALS + 1) * math.floor(max_error) / _N_Y_INTERVALS
    band_counts = np.append(leaf_counts, leaf_counts[::-1])
    band_errors = np.append(upper_errors, lower_errors[::-1])
    return PruningCurve(
        training_points=format_points(leaf_counts, training_errors),
        validation_points=format_points(leaf_counts, validation_errors),
        error_band_points=format_points(band_counts, band_errors),
        selected_x=to_x(n_leaves),
        x_ticks=[(to_x(count), f"{count:,}") for count in tick_counts if count <= max_leaf_count],
        y_ticks=[(to_y(error), format_decimal(error, 3)) for error in tick_errors],
    )
