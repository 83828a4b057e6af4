"""The exact split search for one node whose rows are sharded across a cluster.

The first pass sums every feature into coarse bins, which gives an upper bound on the gain within each bin. The second
pass sums by distinct value, but only in the *candidate bins*: those that could contain the best threshold. Both kinds
of histogram go through the same scan as in an in-memory fit.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from distributed import Future

from triarbor.distributed.histograms import (
    CoarseBinning,
    ExactHistogram,
    HistogramBuilder,
    add_coarse_histograms,
    build_coarse_histograms,
    build_exact_histograms,
    merge_exact_histograms,
    select_exact_bins,
)
from triarbor.distributed.shards import ShardedNode
from triarbor.engine import (
    OCCUPANCY_COLUMN,
    FeatureSplit,
    HistogramSearch,
    compute_threshold,
    get_near_tie_margin,
    make_empty_split,
)
from triarbor.utils.arrays import Array, BoolArray, Float64Array


@dataclass(frozen=True)
class ShardedSplitFinder:
    """Finds the splits of one node, whose rows are on the workers."""

    node: ShardedNode
    builder: HistogramBuilder
    search: HistogramSearch
    make_search: Callable[[], HistogramSearch]  # a picklable function with which a worker rebuilds `search`
    roundings: Array  # (n_features,): how each feature's thresholds are rounded

    def find_splits(self, features: list[int]) -> list[FeatureSplit]:
        """Return the node's best split on each of `features`, in at most two passes over its shards.

        A feature that cannot be among the search's `n_best_features` may get a worse split, or none.
        """
        binning_by_feature = {feature: self._get_coarse_binning(feature) for feature in features}
        coarse_histograms = self._compute_coarse_histograms(binning_by_feature)
        best_splits = {feature: self.search.find_split(feature, coarse_histograms[feature]) for feature in features}
        dominated_gain = _compute_dominated_gain(self.search, [split.gain for split in best_splits.values()])

        # The coarse split of a categorical feature is exact. That of a numeric feature only gives a lower bound.
        candidate_bins_by_feature = {}
        for feature, binning in binning_by_feature.items():
            if binning.is_categorical:
                continue
            min_gain = max(best_splits[feature].gain, dominated_gain)
            is_candidate_bin = _mask_candidate_bins(self.search, coarse_histograms[feature], min_gain)
            if is_candidate_bin.any():
                candidate_bins_by_feature[feature] = is_candidate_bin
            best_splits[feature] = make_empty_split(feature)

        split_futures = self._submit_exact_searches(coarse_histograms, candidate_bins_by_feature)
        for split in self.node.cluster.gather_results(split_futures):
            if split.gain > best_splits[split.feature].gain + self.search.node.tie_tolerance:
                best_splits[split.feature] = split
        return list(best_splits.values())

    def _get_coarse_binning(self, feature: int) -> CoarseBinning:
        n_codes = self.node.schema.columns[feature].n_codes
        if n_codes is None:
            return CoarseBinning(n_bins=len(self.node.bin_thresholds[feature]) + 1, is_categorical=False)
        return CoarseBinning(n_bins=n_codes, is_categorical=True)

    def _compute_coarse_histograms(self, binning_by_feature: dict[int, CoarseBinning]) -> dict[int, Float64Array]:
        """Run the first pass, and return the node's coarse histogram for each feature in `binning_by_feature`."""
        cluster = self.node.cluster
        shard_futures = self.node.map_shards(partial(build_coarse_histograms, self.builder, binning_by_feature))
        total_future = cluster.reduce_futures(add_coarse_histograms, shard_futures)
        del shard_futures  # so that the workers free each shard's histograms as soon as they are summed
        return cluster.gather_results(total_future)

    def _submit_exact_searches(
        self, coarse_histograms: dict[int, Float64Array], candidate_bins_by_feature: dict[int, BoolArray]
    ) -> list[Future]:
        """Start the second pass, and return the future `FeatureSplit` of each chunk of candidate bins.

        The futures of the exact histograms are released on return, so the workers free each as soon as it is used.
        """
        if not candidate_bins_by_feature:
            return []
        cluster = self.node.cluster
        max_chunk_rows: float = np.inf  # C4.5 counts a feature's thresholds, which takes one scan over all of them
        if not self.search.node.compute_split_information:
            max_chunk_rows = cluster.get_max_histogram_rows(floats_per_row=self.builder.n_columns + 1)  # sums and value

        shard_futures = self.node.map_shards(partial(build_exact_histograms, self.builder, candidate_bins_by_feature))
        split_futures = []
        for feature, is_candidate_bin in candidate_bins_by_feature.items():
            coarse_histogram = coarse_histograms[feature]
            bin_thresholds = self.node.bin_thresholds[feature]
            bin_sizes = coarse_histogram[:-1, OCCUPANCY_COLUMN]
            search_bins = partial(
                _find_exact_split,
                self.make_search,
                feature,
                int(self.roundings[feature]),
                coarse_histogram,
                bin_thresholds,
            )
            for bin_mask in _iter_bin_chunks(is_candidate_bin, bin_sizes, max_chunk_rows):
                select_chunk = partial(select_exact_bins, feature, bin_thresholds, bin_mask)
                chunk_futures = cluster.map_futures(select_chunk, shard_futures)
                split_futures.append(cluster.submit_task(partial(search_bins, bin_mask), *chunk_futures))
        return split_futures


def _compute_dominated_gain(search: HistogramSearch, coarse_gains: list[float]) -> float:
    """Return a gain below which no split can be chosen, given the best gain between each feature's coarse bins."""
    n_best = search.node.n_best_features
    if not 0 < n_best <= len(coarse_gains):
        return search.node.min_gain
    return max(sorted(coarse_gains)[-n_best], search.node.min_gain)


def _mask_candidate_bins(search: HistogramSearch, coarse_histogram: Array, min_gain: float) -> BoolArray:
    """Return which bins could contain a threshold whose gain exceeds or nearly ties `min_gain`, in shape (n_bins,)."""
    is_nonempty: BoolArray = coarse_histogram[:-1, OCCUPANCY_COLUMN] > 0
    if search.node.compute_split_information:
        return is_nonempty  # C4.5 counts every threshold, and so needs every bin
    tolerance = get_near_tie_margin(search.node)
    return (search.bound_gains(coarse_histogram) >= min_gain - tolerance) & is_nonempty


def _iter_bin_chunks(is_candidate_bin: BoolArray, bin_sizes: Array, max_chunk_rows: float) -> Iterator[BoolArray]:
    """Divide the candidate bins into chunks of about `max_chunk_rows` rows, and yield a mask for each.

    The masks and both arrays have shape (n_bins,). Chunks overlap by one bin, so that no threshold lies between two.
    """
    candidate_bins = np.flatnonzero(is_candidate_bin)
    chunk_ids = bin_sizes[candidate_bins].cumsum() // max_chunk_rows
    chunk_starts = np.flatnonzero(np.diff(chunk_ids)) + 1
    for start, stop in pairwise([0, *chunk_starts.tolist(), len(candidate_bins)]):
        bin_mask = np.zeros(len(is_candidate_bin), bool)
        bin_mask[candidate_bins[max(start - 1, 0) : stop]] = True
        yield bin_mask


def _find_exact_split(
    make_search: Callable[[], HistogramSearch],
    feature: int,
    rounding: int,
    coarse_histogram: Array,
    bin_thresholds: Array,
    bin_mask: BoolArray,
    *shard_histograms: ExactHistogram,
) -> FeatureSplit:
    """Return the best split within the bins of `bin_mask`, given each shard's exact histogram of those bins.

    Each other bin is scanned as a single value, its upper threshold. If the best split is adjacent to such a bin, the
    result is empty: if that split can be the best one, it is found in another chunk.
    """
    upper_thresholds = np.append(bin_thresholds, np.inf)
    is_collapsed = ~bin_mask & (coarse_histogram[:-1, OCCUPANCY_COLUMN] > 0)
    collapsed_bins = ExactHistogram(upper_thresholds[is_collapsed], coarse_histogram[:-1][is_collapsed])
    values, sums = merge_exact_histograms([*shard_histograms, collapsed_bins])
    sums = np.vstack([sums, coarse_histogram[-1:]])  # append the row of the missing values
    split = make_search().find_split(feature, sums)
    if split.gain == -np.inf:
        return split

    adjacent_values = values[split.candidate["left_code"] :][:2]
    if not bin_mask[bin_thresholds.searchsorted(adjacent_values)].all():
        return make_empty_split(feature)
    if len(adjacent_values) == 1:
        return split._replace(threshold=np.inf)  # only missing values go right
    lower_value, upper_value = adjacent_values.tolist()
    return split._replace(threshold=compute_threshold(lower_value, upper_value, rounding))
