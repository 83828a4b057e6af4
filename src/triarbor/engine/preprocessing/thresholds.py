"""The position of a threshold between the two training values that it separates."""

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import get_bits
from triarbor.engine.compiler.jit import kernel
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.model.schema import Schema
from triarbor.utils.arrays import Array, Float64Array

# How a feature's midpoints are rounded.
UNROUNDED = 0  # the midpoints are snapped to training values later, which depends on their last bit
FLOAT32 = 1
FLOAT64 = 2

_FLOAT32_DIGITS = 6  # every decimal of this many significant digits survives a round trip through float32
_FLOAT64_DIGITS = 13  # few enough that an arbitrary midpoint is rarely within rounding error of such a decimal
_ROUNDING_ERROR = 2.0**-51  # relative: 2 to 4 units in the last place of a float64
_MIN_ROUNDED_MAGNITUDE = 1e-9  # keeps the power of ten in `_round_significant` exactly representable
_EXPONENT_OFFSET = 10
_POWERS_OF_TEN = np.array([float(f"1e{exponent}") for exponent in range(-_EXPONENT_OFFSET, 23)])


@subroutine
def compute_threshold(lower: float, upper: float, rounding: int) -> float:
    """Return the midpoint, such that `lower <= threshold < upper`.

    Rounding can leave the midpoint of two decimals just below a short decimal or, where their signs differ, too far
    above it to be printed as it. It is then replaced by that decimal, so that a value equal to the decimal goes left.
    """
    midpoint = (lower + upper) / 2 if abs(lower + upper) < np.inf else lower / 2 + upper / 2
    if not midpoint < upper:
        return lower
    if rounding == UNROUNDED:
        return midpoint
    if rounding == FLOAT32:
        lower_decimal = _round_significant(lower, abs(lower), _FLOAT32_DIGITS)
        upper_decimal = _round_significant(upper, abs(upper), _FLOAT32_DIGITS)
        if np.float32(lower_decimal) == lower and np.float32(upper_decimal) == upper:
            decimal_midpoint = float(np.float64(np.float32((lower_decimal + upper_decimal) / 2)))
            if lower <= decimal_midpoint < upper:
                return decimal_midpoint
    magnitude = max(abs(lower), abs(upper))
    decimal = _round_significant(midpoint, magnitude, _FLOAT64_DIGITS)
    is_within_rounding = lower <= decimal < upper and abs(decimal - midpoint) <= _ROUNDING_ERROR * magnitude
    if is_within_rounding and (midpoint < decimal or lower < 0 < upper):
        return decimal + 0.0  # not -0.0
    return midpoint


@inline_function
def _round_significant(value: float, magnitude: float, digit_count: int) -> float:
    """Round `value` at the `digit_count`-th significant digit of `magnitude`, or return NaN where that is inexact."""
    if not _MIN_ROUNDED_MAGNITUDE <= magnitude < _POWERS_OF_TEN[digit_count + _EXPONENT_OFFSET]:
        return np.nan
    # floor(log10(magnitude)), from the binary exponent. A logarithm would take longer than splitting a small node.
    binary_exponent = (get_bits(magnitude) >> 52) - 1023
    exponent = (binary_exponent * 1233) >> 12  # 1233 / 4096 is log10(2)
    exponent += magnitude >= _POWERS_OF_TEN[exponent + 1 + _EXPONENT_OFFSET]
    scale = _POWERS_OF_TEN[digit_count - 1 - exponent + _EXPONENT_OFFSET]
    return np.rint(value * scale) / scale


def get_roundings(schema: Schema, snaps_thresholds: bool = False) -> Array:
    """Return the rounding mode of each feature's midpoints, with shape (n_features,).

    `snaps_thresholds` means that each threshold will be snapped down to a training value.
    """
    if snaps_thresholds:
        return np.full(len(schema.columns), UNROUNDED, np.int8)
    return np.array([FLOAT32 if column.single_precision else FLOAT64 for column in schema.columns], np.int8)


def compute_thresholds(lower_values: Array, upper_values: Array) -> Float64Array:
    """Apply `compute_threshold` to two arrays of shape (n_thresholds,), whose dtype is the feature's."""
    thresholds = np.empty(len(lower_values))
    rounding = FLOAT32 if lower_values.dtype == np.float32 else FLOAT64
    _fill_thresholds(lower_values.astype(np.float64), upper_values.astype(np.float64), rounding, thresholds)
    return thresholds


@kernel
def _fill_thresholds(
    lower_values: Float64Array, upper_values: Float64Array, rounding: int, thresholds: Float64Array
) -> None:
    """Write `thresholds`. Every array has shape (n_thresholds,)."""
    for index in range(len(thresholds)):
        thresholds[index] = compute_threshold(lower_values[index], upper_values[index], rounding)
