"""Building the `FeatureIndex` of a binned search, in which every code is one byte."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from triarbor.engine.compiler.intrinsics import select_branchless
from triarbor.engine.compiler.structs import Float64View, Struct, define_struct
from triarbor.engine.compiler.subroutines import bulk_subroutine
from triarbor.engine.preprocessing.feature_index import FeatureIndex, allocate_feature_index, get_feature_codes
from triarbor.engine.preprocessing.matrix import MatrixView, make_matrix_view, read_value
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

MAX_BINS = 256  # per feature, including the bin for missing values

_BLOCK_ROWS = 256


@define_struct
class BinnedFeatures(Struct):
    """An index whose codes are bins. Its `has_missing` flags are not set."""

    index: FeatureIndex
    bin_thresholds: Float64View  # (n_features, MAX_BINS): each bin's inclusive upper limit, padded with inf

    @property
    def bin_codes(self) -> Array:
        """Each value's bin, with shape (n_features, n_rows)."""
        return self.index.codes[:, : self.index.n_rows]


def bin_features(
    row_blocks: Sequence[Array],
    bin_thresholds: Sequence[Array | None],
    n_categories: Sequence[int | None],
    executor: Executor,
) -> BinnedFeatures:
    """Bin the rows of the matrices `row_blocks`, as if they were concatenated.

    A numeric feature has its ascending thresholds in `bin_thresholds`. A categorical one has None there, and its
    number of codes in `n_categories`.
    """
    index = allocate_feature_index(sum(map(len, row_blocks)), n_categories, max_code=MAX_BINS - 1)
    index.feature_infos["code_mask"] = MAX_BINS - 1
    n_values = index.feature_infos["n_values"]
    padded_thresholds = np.full((len(bin_thresholds), MAX_BINS), np.inf)
    for feature, thresholds in enumerate(bin_thresholds):
        if thresholds is None:
            thresholds = np.arange(n_values[feature] - 1) + 0.5  # so that each category code is its own bin
        else:
            n_values[feature] = len(thresholds) + 1
        padded_thresholds[feature, : len(thresholds)] = thresholds

    binned_features = BinnedFeatures(index=index, bin_thresholds=padded_thresholds)
    row_offset = 0
    for X in row_blocks:
        bin_rows = partial(_bin_rows, binned_features, make_matrix_view(X), row_offset)
        tasks = [partial(bin_rows, rows.start, rows.stop) for rows in executor.generate_slices(len(X), X.size)]
        executor.run_tasks(tasks, X.size)
        row_offset += len(X)
    return binned_features


@bulk_subroutine
def _bin_rows(binned_features: BinnedFeatures, matrix: MatrixView, row_offset: int, start: int, stop: int) -> None:
    """Write the codes of the rows of `matrix` from `start` to `stop`, each at `row_offset` plus its index."""
    index = binned_features.index
    for block_start in range(start, stop, _BLOCK_ROWS):  # so that a row-major table is read only once
        for feature in range(index.n_features):
            thresholds = binned_features.bin_thresholds[feature * MAX_BINS :]
            codes = get_feature_codes(index, feature)[row_offset:]
            missing_code = index.feature_infos[feature].n_values
            for row in range(block_start, min(block_start + _BLOCK_ROWS, stop)):
                value = read_value(matrix, row, feature)
                code = 0
                for bit in range(8):  # a branchless binary search
                    step = (MAX_BINS // 2) >> bit
                    code += select_branchless(thresholds[code + step - 1] < value, step, 0)
                codes[row] = select_branchless(value == value, code, missing_code)
