"""The features of a table as integer codes, which is the only form in which a split search reads them.

An index never changes, so all threads, folds and trees share it.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import WORD_BYTES, load_word, store_word
from triarbor.engine.compiler.jit import Record
from triarbor.engine.compiler.structs import Struct, UInt8View, View, define_struct
from triarbor.engine.preprocessing.matrix import MatrixView
from triarbor.utils.arrays import Array

FEATURE_DTYPE = np.dtype(
    [
        ("n_values", np.int64),  # distinct values, bins or categories; also the code of a missing value
        ("first_category", np.int64),  # where a node's search writes this feature's categories
        ("code_shift", np.int64),  # a code takes 2 ** code_shift bytes
        ("code_mask", np.int64),  # the bits of those bytes
        ("is_categorical", np.bool_),
        ("has_missing", np.bool_),  # in any row, including those of weight 0
        ("has_ties", np.bool_),  # two rows have the same known value
    ],
    align=True,
)


@define_struct
class FeatureIndex(Struct):
    n_rows: int
    n_features: int
    n_categories: int  # over all categorical features, with one more for the missing values of each
    feature_infos: Annotated[Array, View(FEATURE_DTYPE)]
    codes: UInt8View  # (n_features, feature_stride): as narrow as each feature allows, to spare the cache
    feature_stride: int
    matrix: MatrixView  # the values, between which the thresholds lie
    roundings: Annotated[Array, View(np.int8)]  # (n_features,), from `get_roundings`


def allocate_feature_index(n_rows: int, n_categories: Sequence[int | None], max_code: int) -> FeatureIndex:
    """Return an index without codes. `n_categories` has None for each numeric feature."""
    feature_infos = np.zeros(len(n_categories), FEATURE_DTYPE)
    category_count = 0
    for feature, n_values in enumerate(n_categories):
        if n_values is not None:
            feature_infos[feature] = (n_values, category_count, 0, 0, True, False, False)
            category_count += n_values + 1
            max_code = max(max_code, n_values)
    feature_stride = (n_rows << _get_code_shift(max_code)) + WORD_BYTES  # the last code is accessed as a whole word
    return FeatureIndex(
        n_rows=n_rows,
        n_features=len(n_categories),
        n_categories=category_count,
        feature_infos=feature_infos,
        codes=np.empty((len(n_categories), feature_stride), np.uint8),
        feature_stride=feature_stride,
    )


@inline_function
def _get_code_shift(max_code: int) -> int:
    return int(max_code >= 1 << 8) + int(max_code >= 1 << 16)


@inline_function
def get_feature_codes(features: FeatureIndex, feature: int) -> Array:
    return features.codes[feature * features.feature_stride :]


@inline_function
def read_code(codes: Array, row: int, code_shift: int, code_mask: int) -> int:
    """Return the code of `row` from a result of `get_feature_codes`. One instruction sequence serves every width."""
    return load_word(codes, row << code_shift) & code_mask


@inline_function
def write_codes(features: FeatureIndex, feature: int, code_by_row: Array) -> None:
    """Store one feature's codes. Its `n_values` must be set."""
    feature_info: Record = features.feature_infos[feature]
    code_shift = _get_code_shift(feature_info.n_values)
    codes = get_feature_codes(features, feature)
    n_missing = 0
    missing_code = feature_info.n_values
    for row in range(features.n_rows):
        n_missing += code_by_row[row] == missing_code
        store_word(codes, row << code_shift, code_by_row[row])  # the next row overwrites any excess bytes
    feature_info.code_shift = code_shift
    feature_info.code_mask = (1 << (8 << code_shift)) - 1
    feature_info.has_missing = n_missing > 0
    feature_info.has_ties = feature_info.n_values + n_missing < features.n_rows
