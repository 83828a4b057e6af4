"""The helpers for segmented arrays."""

import numpy as np

from triarbor.utils.arrays import compute_offsets, concatenate_ranges, concatenate_records


def test_compute_offsets():
    assert compute_offsets(np.array([2, 0, 3, 1])).tolist() == [0, 2, 2, 5]


def test_concatenate_ranges_skips_empty_ranges():
    assert concatenate_ranges(starts=np.array([7, 99, 2]), sizes=np.array([2, 0, 3])).tolist() == [7, 8, 2, 3, 4]


def test_concatenate_records_preserves_an_aligned_dtype():
    dtype = np.dtype([("index", np.int32), ("weight", np.float64)], align=True)
    arrays = [np.array([(1, 0.5)], dtype), np.empty(0, dtype), np.array([(2, 1.5), (3, 2.5)], dtype)]
    result = concatenate_records(arrays)
    assert result.dtype == dtype
    assert result.tolist() == [(1, 0.5), (2, 1.5), (3, 2.5)]
