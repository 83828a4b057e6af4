"""Applying the rules of `triarbor.model.float_widths` to input values."""

import numpy as np

from triarbor.model.float_widths import Aliases, round_to_float32
from triarbor.model.schema import Column, Schema
from triarbor.utils.arrays import Array

_CELLS_PER_BLOCK = 1 << 15


def match_threshold_precision(values: Array, column: Column, aliases: Aliases | None) -> Array:
    """Return `values`, of shape (n_rows,), as they are compared with the feature's thresholds.

    They are rounded to float32 if `column` was float32 in training. Otherwise a value that equals an alias, which is a
    threshold's float32 rounding, is replaced by that threshold.
    """
    if column.single_precision:
        return values if values.dtype == np.float32 else round_to_float32(values)
    if aliases is None:
        return values
    values = values.astype(np.float64, copy=False)
    if not _may_contain_alias(values, aliases.marker_bits):
        return values
    indices = np.minimum(aliases.values.searchsorted(values), len(aliases.values) - 1)
    return np.where(aliases.values[indices] == values, aliases.thresholds[indices], values)


def needs_precision_matching(matrix: Array, schema: Schema, aliases: dict[int, Aliases]) -> bool:
    """Return False if `match_threshold_precision` would change no column of `matrix`. This is a fast pre-check.

    `matrix` is contiguous, of shape (n_rows, n_features). The keys of `aliases` are feature indices.
    """
    if matrix.dtype == np.float32:
        return bool(aliases)
    if schema.has_float32_columns:
        return True
    marker_bits = 0
    for feature_aliases in aliases.values():
        marker_bits |= feature_aliases.marker_bits
    return bool(aliases) and _may_contain_alias(matrix.reshape(-1, order="A"), marker_bits)


def _may_contain_alias(values: Array, marker_bits: int) -> bool:
    """Return False if none of the float64 `values`, of shape (n_values,), can be an alias.

    An alias has its lowest set bit among `marker_bits`, which excludes most integers and other decimals.
    """
    bits = values.view(np.int64)
    for start in range(0, len(bits), _CELLS_PER_BLOCK):
        block = bits[start : start + _CELLS_PER_BLOCK]
        lowest_bits = -block
        lowest_bits &= block  # x & -x isolates the lowest set bit
        if np.bitwise_or.reduce(lowest_bits) & marker_bits:
            return True
    return False
