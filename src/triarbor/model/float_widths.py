"""Threshold comparisons that agree between float32 and float64.

A decimal such as 0.1 has different values as a float32 and as a float64. Both must go left at the threshold 0.1.

A feature that was float32 in training is compared in float32. Any other feature is compared exactly, except that the
float32 value of a threshold is an alias: it is replaced by the threshold.
"""

from typing import NamedTuple

import numpy as np

from triarbor.utils.arrays import Array, BoolArray, Float64Array

# A float64 threshold is printed as the shortest decimal that is at most this many ULPs below it.
PRINTED_ULPS = 4

_MAX_FLOAT32 = float(np.finfo(np.float32).max)
_FLOAT32_MAX_DIGITS = 9
_SHORT_DECIMAL_TOLERANCE = 1e-4  # in units of the last of those digits


class Aliases(NamedTuple):
    """The float32 aliases of one feature's thresholds. Both arrays are sorted and have shape (n_aliases,)."""

    values: Float64Array  # the aliases, widened to float64
    thresholds: Float64Array  # the threshold that replaces each alias
    marker_bits: int  # the bitwise OR of the lowest set bit of each of `values`

    def to_dict(self) -> dict[float, float]:
        """Return the threshold for each alias."""
        return dict(zip(self.values.tolist(), self.thresholds.tolist(), strict=True))


def find_aliases(thresholds: Float64Array) -> Aliases:
    """Return the float32 values that print as one of a float64 feature's `thresholds`, but exceed it."""
    thresholds = np.unique(thresholds[np.abs(thresholds) < _MAX_FLOAT32])
    rounded = thresholds.astype(np.float32)
    # If another threshold lies between a threshold and its rounding, the model separates the two deliberately.
    next_thresholds = np.append(thresholds[1:], np.inf)
    is_candidate = (rounded > thresholds) & (rounded <= next_thresholds) & (rounded != 0)
    is_candidate[is_candidate] = _is_short_decimal(thresholds[is_candidate])  # a prefilter, as astype(str) is slow
    thresholds = thresholds[is_candidate]
    rounded = rounded[is_candidate]

    differences = thresholds - rounded.astype(str).astype(np.float64)
    is_alias = (differences >= 0) & (differences <= PRINTED_ULPS * np.spacing(np.abs(thresholds)))
    values = rounded[is_alias].astype(np.float64)
    bits = values.view(np.int64)
    lowest_set_bits = bits & -bits
    return Aliases(values, thresholds[is_alias], marker_bits=int(np.bitwise_or.reduce(lowest_set_bits)))


def _is_short_decimal(values: Float64Array) -> BoolArray:
    """Return a mask of the non-zero `values` that are close to a decimal of `_FLOAT32_MAX_DIGITS` digits."""
    exponents = np.floor(np.log10(np.abs(values)))
    significands = values * 10.0 ** (_FLOAT32_MAX_DIGITS - 1 - exponents)
    return np.asarray(np.abs(significands - np.rint(significands)) < _SHORT_DECIMAL_TOLERANCE)


def round_to_float32(values: Array) -> Array:
    """Return float64 `values` rounded to float32 precision. Values outside float32's range are unchanged."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32)
    return np.where(np.isinf(rounded), values, rounded)


def floor_to_float32(threshold: float) -> float:
    """Return the largest float32 value that does not exceed `threshold`, or `threshold` outside float32's range."""
    if not _is_in_float32_range(threshold):
        return threshold
    rounded = np.float32(threshold)
    if float(rounded) <= threshold:
        return float(rounded)
    return float(np.nextafter(rounded, np.float32(-np.inf)))


def widen_float32_threshold(threshold: float) -> float:
    """Return the largest float64 whose rounding to float32 does not exceed `threshold`."""
    if not _is_in_float32_range(threshold):
        return threshold
    lower = floor_to_float32(threshold)
    upper = float(np.nextafter(np.float32(lower), np.float32(np.inf)))
    midpoint = (lower + upper) / 2
    if float(np.float32(midpoint)) == lower:  # a tie rounds to the even neighbor, which can be either
        return midpoint
    return float(np.nextafter(midpoint, -np.inf))


def convert_float_width(value: float) -> float:
    """Return the value of the same decimal in the other float width, or `value` if there is none."""
    if not _is_in_float32_range(value):
        return value
    rounded = np.float32(value)
    decimal = float(str(rounded))
    if float(rounded) == value:
        return decimal
    if decimal == value:
        return float(rounded)
    return value


def _is_in_float32_range(value: float) -> bool:
    return abs(value) < _MAX_FLOAT32
