"""Building the `FeatureIndex` of an exact search, in which a numeric feature's code is the rank of its value.

Categories and small integers need no sort. For other values, NumPy's sort is far faster than its argsort, so it sorts
keys in which the row index replaces the value's last bits.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from triarbor.engine.compiler.buffers import clear_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import count_bits, get_bits
from triarbor.engine.compiler.scatter import scatter_items
from triarbor.engine.compiler.structs import Float64Buffer, Float64View, Int32Buffer, Int64View, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.preprocessing.feature_index import FeatureIndex, allocate_feature_index, write_codes
from triarbor.engine.preprocessing.matrix import make_matrix_view, read_value
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MAX_GROUP_CELLS = 1 << 16  # of the features that are sorted in one call
_MAX_SHARED_LINE_FEATURES = 5
_BLOCK_ROWS = 256
_MAX_MOVES_PER_ROW = 8  # of insertion sort, before it is abandoned for argsort
_MAX_INT64 = (1 << 63) - 1


@define_struct
class _Ranker(Struct):
    """One task's buffers. They hold a group of features from `first_feature` on."""

    features: FeatureIndex
    first_feature: int
    values: Float64View  # (group_size, n_rows)
    keys: Int64View  # (group_size, n_rows): slot i belongs to the feature `unsorted_features[i]`
    unsorted_features: Int64View  # (group_size,)
    code_by_row: Int32Buffer
    code_by_integer: Int32Buffer  # also the codes in sorted order
    sorted_values: Float64Buffer


def build_feature_index(
    X: Array,
    n_categories: Sequence[int | None],
    executor: Executor,
    roundings: Array,
    ranked_source: FeatureIndex | None = None,
) -> FeatureIndex:
    """Return the codes of `X`.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        The encoded table. A categorical feature holds codes, and NaN is a missing value.
    n_categories : sequence of length n_features
        Each feature's number of category codes, or None if it is numeric.
    executor : Executor
        Runs the tasks.
    roundings : ndarray of shape (n_features,)
        How thresholds are rounded, from `get_roundings`.
    ranked_source : FeatureIndex, default=None
        An index whose numeric features have the same values. Their ranks are copied instead of computed again.
    """
    n_rows, n_features = X.shape
    index = allocate_feature_index(n_rows, n_categories, max_code=n_rows)
    index.matrix = make_matrix_view(X)
    index.roundings = roundings
    if ranked_source is not None and ranked_source.feature_stride == index.feature_stride:
        is_copied = ~(index.feature_infos["is_categorical"] | ranked_source.feature_infos["is_categorical"])
        index.feature_infos[is_copied] = ranked_source.feature_infos[is_copied]
        index.codes[is_copied] = ranked_source.codes[is_copied]

    cost = X.size
    n_threads = executor.get_thread_count(cost)
    feature_slices = executor.generate_slices(n_features, cost if n_threads > 1 else 1)
    tasks = [partial(_rank_features, index, features, n_threads, executor) for features in feature_slices]
    executor.run_tasks(tasks, cost)
    return index


def _rank_features(index: FeatureIndex, features: slice, n_threads: int, executor: Executor) -> None:
    """Write the codes of those `features` that have none yet."""
    n_rows = index.n_rows
    # A group of a row-major table shares its cache lines. All threads' groups together hold at most half of the table.
    shared_line_count = min(_MAX_SHARED_LINE_FEATURES, index.n_features // (2 * n_threads))
    group_size = max(_MAX_GROUP_CELLS // n_rows, shared_line_count if index.matrix.feature_stride == 1 else 0, 1)
    group_size = min(group_size, features.stop - features.start)
    values = np.empty((group_size, n_rows))
    keys = np.empty((group_size, n_rows), np.int64)
    ranker = _Ranker(features=index, values=values, keys=keys, unsorted_features=np.empty(group_size, np.int64))
    for start in range(features.start, features.stop, group_size):
        executor.report_progress(f"sorting column {start + 1:,} of {index.n_features:,}")
        n_slots = _encode_or_make_keys(ranker, start, min(start + group_size, features.stop))
        if not n_slots:
            continue
        keys[:n_slots].sort()
        slot = _rank_sorted_keys(ranker, 0, n_slots)
        while slot < n_slots:
            keys[slot] = values[ranker.unsorted_features[slot] - start].argsort()
            slot = _rank_sorted_keys(ranker, slot, n_slots)


@inline_function
def _get_row_mask(n_rows: int) -> int:
    return (1 << count_bits(n_rows)) - 1


@inline_function
def _get_values(ranker: _Ranker, feature: int) -> Array:
    return ranker.values[(feature - ranker.first_feature) * ranker.features.n_rows :]


@subroutine
def _encode_or_make_keys(ranker: _Ranker, first_feature: int, stop_feature: int) -> int:
    """Write the codes of the features that need no sort. Give each other one a slot, and return the number of those."""
    features = ranker.features
    matrix = features.matrix
    n_rows = features.n_rows
    row_mask = _get_row_mask(n_rows)
    ranker.code_by_row = grow_buffer(ranker.code_by_row, n_rows)
    ranker.first_feature = first_feature
    for block_start in range(0, n_rows, _BLOCK_ROWS):
        for feature in range(first_feature, stop_feature):
            if not features.feature_infos[feature].code_mask:
                values = _get_values(ranker, feature)
                for row in range(block_start, min(block_start + _BLOCK_ROWS, n_rows)):
                    values[row] = read_value(matrix, row, feature) + 0.0  # the addition turns -0.0 into 0.0

    n_slots = 0
    for feature in range(first_feature, stop_feature):
        if features.feature_infos[feature].code_mask or _encode_integers(ranker, feature):
            continue
        values = _get_values(ranker, feature)
        keys = ranker.keys[n_slots * n_rows :]
        for row in range(n_rows):
            bits = get_bits(values[row])
            key = bits ^ ((bits >> 63) & _MAX_INT64) if values[row] == values[row] else _MAX_INT64  # ordered as floats
            keys[row] = (key & ~row_mask) | row
        ranker.unsorted_features[n_slots] = feature
        n_slots += 1
    return n_slots


@inline_function
def _encode_integers(ranker: _Ranker, feature: int) -> bool:
    """Write the codes of a feature and return True, if it is categorical or has only integers in a small range."""
    features = ranker.features
    feature_info = features.feature_infos[feature]
    n_rows = features.n_rows
    values = _get_values(ranker, feature)
    code_by_row = ranker.code_by_row
    # Codes are first offsets into a range of integers that is centered on the first known value.
    origin = 0.0
    range_size = feature_info.n_values
    if not feature_info.is_categorical:
        range_size = 2 * n_rows
        for row in range(n_rows):
            if values[row] == values[row]:
                origin = np.floor(values[row]) - n_rows
                break
    min_offset = range_size
    stop_offset = 0
    for row in range(n_rows):
        value = values[row]
        offset = range_size
        if value == value:
            if not (origin <= value < origin + range_size and value == np.floor(value)):
                return False
            offset = int(value - origin)
            min_offset = min(min_offset, offset)
            stop_offset = max(stop_offset, offset + 1)
        code_by_row[row] = offset

    if not feature_info.is_categorical:
        ranker.code_by_integer = grow_buffer(ranker.code_by_integer, range_size + 1)
        code_by_integer = ranker.code_by_integer
        clear_items(code_by_integer[min_offset:], max(stop_offset - min_offset, 0))
        for row in range(n_rows):
            code_by_integer[code_by_row[row]] = 1
        n_values = 0
        for offset in range(min_offset, stop_offset):
            is_present = code_by_integer[offset]
            code_by_integer[offset] = n_values
            n_values += is_present
        code_by_integer[range_size] = n_values
        feature_info.n_values = n_values
        for row in range(n_rows):
            code_by_row[row] = code_by_integer[code_by_row[row]]
    write_codes(features, feature, code_by_row)
    return True


@subroutine
def _rank_sorted_keys(ranker: _Ranker, first_slot: int, n_slots: int) -> int:
    """Write the codes of the slots from `first_slot` on. Return `n_slots`, or the first slot that needs an argsort.

    Keys that differ only in their row bits may be out of order, which an insertion sort by value corrects.
    """
    features = ranker.features
    n_rows = features.n_rows
    row_mask = _get_row_mask(n_rows)
    ranker.sorted_values = grow_buffer(ranker.sorted_values, n_rows)
    ranker.code_by_integer = grow_buffer(ranker.code_by_integer, n_rows)
    sorted_values = ranker.sorted_values
    sorted_codes = ranker.code_by_integer
    code_by_row = ranker.code_by_row
    for slot in range(first_slot, n_slots):
        feature = ranker.unsorted_features[slot]
        values = _get_values(ranker, feature)
        keys = ranker.keys[slot * n_rows :]
        for index in range(n_rows):  # a separate pass, in which the cache misses overlap
            sorted_values[index] = values[keys[index] & row_mask]
        n_remaining_moves = _MAX_MOVES_PER_ROW * n_rows
        for index in range(1, n_rows):
            if sorted_values[index] < sorted_values[index - 1]:
                n_remaining_moves -= _insert_key(keys, sorted_values, index)
                if n_remaining_moves < 0:
                    return slot

        n_values = 0
        previous_value = -np.inf
        for index in range(n_rows):
            value = sorted_values[index]
            n_values += value > previous_value  # never for NaN, which sorts last
            sorted_codes[index] = n_values - (value == value)
            keys[index] &= row_mask
            previous_value = value
        scatter_items(sorted_codes, keys, n_rows, code_by_row)
        features.feature_infos[feature].n_values = n_values
        write_codes(features, feature, code_by_row)
    return n_slots


@inline_function
def _insert_key(keys: Array, sorted_values: Array, index: int) -> int:
    """Move the key and value at `index` back to their place among the earlier ones, and return the distance."""
    key = keys[index]
    value = sorted_values[index]
    destination = index
    while destination and sorted_values[destination - 1] > value:
        keys[destination] = keys[destination - 1]
        sorted_values[destination] = sorted_values[destination - 1]
        destination -= 1
    keys[destination] = key
    sorted_values[destination] = value
    return index - destination
