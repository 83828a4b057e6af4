"""Array type aliases, and helpers for flat arrays that are divided into consecutive segments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # for arrays whose dtype varies, and for record arrays
BoolArray = NDArray[np.bool_]
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
UInt8Array = NDArray[np.uint8]
UInt16Array = NDArray[np.uint16]
UInt32Array = NDArray[np.uint32]
UInt64Array = NDArray[np.uint64]
Float64Array = NDArray[np.float64]

_MIN_LONG_ROW_LENGTH = 8  # from this length, NumPy sums a row pairwise, so the order of summation would change


def reduce_rows(operation: np.ufunc, matrix: Array) -> Array:
    """Return `operation.reduce(matrix, axis=1)`, which NumPy computes far faster in column order if rows are short."""
    if matrix.shape[1] < _MIN_LONG_ROW_LENGTH:
        matrix = np.asfortranarray(matrix)
    return np.asarray(operation.reduce(matrix, axis=1))


def compute_offsets(sizes: Array) -> Array:
    """Return the exclusive prefix sum of `sizes`: the start index of each of several consecutive segments."""
    return sizes.cumsum() - sizes


def concatenate_ranges(starts: Array, sizes: Array) -> Array:
    """Return the concatenation of `range(start, start + size)` for each pair from `starts` and `sizes`."""
    shifts = (starts - compute_offsets(sizes)).repeat(sizes)
    return shifts + np.arange(len(shifts))


def concatenate_records(arrays: Sequence[Array]) -> Array:
    """Concatenate contiguous record arrays of one dtype as bytes, because NumPy would copy them field by field."""
    return np.concatenate([array.view(np.uint8) for array in arrays]).view(arrays[0].dtype)
