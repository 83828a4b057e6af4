"""Detecting the copies that random oversampling makes, so that folds can keep them together.

A copy on each side of a fold rewards a tree for memorizing it. Yet rows that repeat naturally must be free to fall on
both sides, since new data will repeat them too. After oversampling, the classes with fewer distinct rows repeat more
often than the class with the most; in natural data they repeat as often or less.
"""

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.engine import mix_keys
from triarbor.learn.validation.folds import DuplicateGroups
from triarbor.utils.arrays import Array

# The reference class is the one with the most distinct rows.
_MIN_EXCESS_REPEAT_RATIO = 1.2  # a class is oversampled if its rows repeat this many times as often as the reference's
_MAX_REFERENCE_REPEATS = 3.0  # beyond this, validation rows are rarely new, and grouping gains nothing
_HASH_BLOCK_CELLS = 1 << 15


def find_duplicate_groups(dataset: Dataset, X: Array) -> DuplicateGroups | None:
    """Return the groups of duplicate rows, or None if no class is oversampled. `X` is the encoded `dataset`."""
    if dataset.classes is None:
        return None
    row_hashes = hash_rows(X, dataset.y)
    y = dataset.y[dataset.sample_indices]
    # With the class in the lowest bits of each hash, one sort gives the distinct rows and their classes.
    class_mask = np.uint64((1 << dataset.class_count.bit_length()) - 1)
    keys = (row_hashes[dataset.sample_indices] & ~class_mask) | y.astype(np.uint64)
    keys.sort()
    repeated_keys = keys[1:].compress(keys[1:] == keys[:-1])
    if not len(repeated_keys):
        return None
    sample_counts = np.bincount(y, minlength=dataset.class_count)
    repeat_counts = np.bincount((repeated_keys & class_mask).astype(np.intp), minlength=dataset.class_count)
    is_oversampled = find_oversampled_classes(sample_counts, sample_counts - repeat_counts)
    return None if is_oversampled is None else DuplicateGroups(is_oversampled, row_hashes)


def find_oversampled_classes(sample_counts: Array, distinct_counts: Array) -> Array | None:
    """Return a mask over the classes, given each one's samples and distinct samples, or None if it would be empty."""
    mean_repeats = sample_counts / np.maximum(distinct_counts, 1)
    reference_repeats = mean_repeats[distinct_counts.argmax()]
    is_oversampled = mean_repeats > _MIN_EXCESS_REPEAT_RATIO * reference_repeats
    if reference_repeats > _MAX_REFERENCE_REPEATS or not is_oversampled.any():
        return None
    return is_oversampled


def hash_rows(X: Array, y: Array) -> Array:
    """Return a uint64 hash of each row's values and class."""
    feature_count = X.shape[1]
    bits = X.view(f"u{X.itemsize}")
    multipliers = mix_keys(np.zeros(1, np.uint64), np.arange(feature_count)) | np.uint64(1)
    hashes = np.empty(len(y), np.uint64)
    block_size = max(_HASH_BLOCK_CELLS // feature_count, 1)
    for start in range(0, len(y), block_size):
        block = bits[start : start + block_size].astype(np.uint64, copy=False)
        mixed_block = block >> np.uint64(29)  # as floats, small integers differ only in their top bits
        mixed_block ^= block
        np.einsum("ij,j->i", mixed_block, multipliers, out=hashes[start : start + block_size])
    return mix_keys(hashes, y)
