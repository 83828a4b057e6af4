"""The split search of one node from histograms that were summed elsewhere, such as over Dask partitions.

A histogram has shape (n_bins + 1, n_sums + 1): a row per value, range of values or category, in order, and a last row
for missing values. Each row is a sums vector (see `records.py`), followed by `OCCUPANCY_COLUMN`.
"""

from collections.abc import Sequence

import numpy as np

from triarbor.engine.compiler.buffers import copy_items
from triarbor.engine.compiler.structs import Float64View, Int64View, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.records import COUNT_OFFSET
from triarbor.engine.single_node.splits import FeatureSplit, copy_split, make_empty_split
from triarbor.engine.splitting.coarse_bins import bound_bin_gains
from triarbor.engine.splitting.histogram import search_bins
from triarbor.engine.splitting.selection import rank_candidates
from triarbor.engine.splitting.state import SearchNode, Workspace, attach_node, reserve_bins, set_item_count
from triarbor.utils.arrays import Array, Float64Array

OCCUPANCY_COLUMN = -1  # the number of rows in the bin, including any that a surrogate search ignores


@define_struct
class _Bins(Struct):
    """The rows of a histogram that become the items of the scan."""

    sums: Float64View  # (n_items, n_sums)
    codes: Int64View  # (n_items,): the row indices


class HistogramSearch:
    """The search of `node`, which must be ready for one. An instance can be neither pickled nor shared by threads.

    Attributes
    ----------
    node : SearchNode
        The node's totals and limits, such as `n_sums`, `min_gain` and `tie_tolerance`.
    """

    def __init__(self, node: SearchNode, workspace: Workspace) -> None:
        self.node = node
        self._workspace = workspace

    def find_split(self, feature: int, histogram: Array) -> FeatureSplit:
        """Return the best split between the rows of `histogram`. Its `left_code` is a row index."""
        feature_info = self.node.features.feature_infos[feature]
        if feature_info["is_categorical"]:
            self._load_rows(histogram, histogram[:, COUNT_OFFSET].nonzero()[0])
        else:
            feature_info["n_values"] = len(histogram) - 1
            self._load_rows(histogram, histogram[:, OCCUPANCY_COLUMN].nonzero()[0])
        candidate = make_empty_split(feature).candidate
        search_bins(self._workspace, candidate)
        return copy_split(self.node, candidate)

    def bound_gains(self, histogram: Array) -> Float64Array:
        """Return an upper bound on the gain of any threshold within or beside each bin of a numeric feature.

        The result has shape (len(histogram) - 1,), and is -inf for an empty bin.
        """
        is_occupied = histogram[:, OCCUPANCY_COLUMN] > 0
        self._load_rows(histogram, is_occupied.nonzero()[0])
        bound_bin_gains(self._workspace, bool(is_occupied[-1]))
        bounds = np.full(len(histogram) - 1, -np.inf)
        bounds[is_occupied[:-1]] = self._workspace.gain_bounds[: self._workspace.n_items]
        return bounds

    def rank_splits(self, splits: Sequence[FeatureSplit], n_best: int) -> list[FeatureSplit]:
        """Return the best `n_best` of `splits` that may be chosen, best first. Each is on a different feature."""
        node = self.node
        node.n_candidates = len(splits)
        candidates = node.candidates
        for index, split in enumerate(splits):
            candidates[index] = split.candidate
        n_ranked = rank_candidates(node, n_best)
        return [splits[index] for index in node.best_candidates[:n_ranked].tolist()]

    def _load_rows(self, histogram: Array, row_indices: Array) -> None:
        sums = np.ascontiguousarray(histogram[row_indices, :OCCUPANCY_COLUMN])
        _load_bins(self._workspace, self.node, _Bins(sums=sums, codes=row_indices.astype(np.int64)))


@subroutine
def _load_bins(workspace: Workspace, node: SearchNode, bins: _Bins) -> None:
    """Make `bins` the items of `workspace`, for a search of `node`."""
    n_items = len(bins.codes)
    attach_node(workspace, node)
    reserve_bins(workspace, n_items)
    copy_items(bins.sums, 0, workspace.bins, 0, n_items * node.n_sums)
    for index in range(n_items):
        workspace.bin_offsets[index] = index * node.n_sums
        workspace.bin_codes[index] = bins.codes[index]
    set_item_count(workspace, n_items)
