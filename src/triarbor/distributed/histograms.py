"""The histograms that each worker builds from its shards, for the distributed split search.

A histogram has one row per bin: the node's sums vector, followed by `OCCUPANCY_COLUMN`. That is the layout that the
engine's `HistogramSearch` reads. A *coarse* histogram has a row per range of values or per category, and a last row for
missing values. An *exact* histogram has a row per distinct value.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from triarbor.distributed.shards import Shard
from triarbor.engine import (
    COUNT_OFFSET,
    OCCUPANCY_COLUMN,
    SQUARES_OFFSET,
    STATISTIC_OFFSET,
    WEIGHT_OFFSET,
    TreePredictor,
)
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, BoolArray, Float64Array
from triarbor.utils.parallel import Executor

_VOTE_BY_NODE_ID = np.array([0.0, 1.0, -1.0])  # in a stump: not routed, left child, right child


class SampleTerms(NamedTuple):
    """The contribution of each row of a shard to a histogram. It is computed once, and used for every feature."""

    targets: Array  # (n_rows,): the target as the `HistogramBuilder` encodes it
    weights: Array | None  # (n_rows,): the adjusted weights, or None for unit weights

    def select_rows(self, row_indices: Array) -> "SampleTerms":
        weights = None if self.weights is None else self.weights[row_indices]
        return SampleTerms(self.targets[row_indices], weights)


@dataclass(frozen=True)
class HistogramBuilder(ABC):
    """Accumulates rows into a histogram, for one kind of target."""

    n_sums: int  # the length of the node's sums vector

    @property
    def n_columns(self) -> int:
        return self.n_sums + 1

    @abstractmethod
    def compute_terms(self, shard: Shard) -> SampleTerms:
        """Return the contribution of each row of `shard`."""

    @abstractmethod
    def build_histogram(self, bin_indices: Array, n_bins: int, terms: SampleTerms) -> Float64Array:
        """Sum `terms` by `bin_indices`, of shape (n_rows,), into an array of shape (n_bins, n_columns)."""


@dataclass(frozen=True)
class ClassHistogramBuilder(HistogramBuilder):
    """Sums the weight of each class. A row's encoded target is the histogram column of its class."""

    class_columns: Array  # (n_classes,), from `PrimarySearch.get_class_offsets`
    class_scale: Array | None  # (n_classes,): the weight factors for priors and losses

    def compute_terms(self, shard: Shard) -> SampleTerms:
        weights = shard.weights
        if self.class_scale is not None:
            weights = shard.weights_or_ones * self.class_scale[shard.y]
        return SampleTerms(self.class_columns[shard.y], weights)

    def build_histogram(self, bin_indices: Array, n_bins: int, terms: SampleTerms) -> Float64Array:
        n_columns = self.n_columns
        flat_indices = bin_indices.astype(np.intp)
        flat_indices *= n_columns
        flat_indices += terms.targets
        histogram = np.bincount(flat_indices, terms.weights, n_bins * n_columns).reshape(-1, n_columns).astype(float)
        histogram[:, WEIGHT_OFFSET] = histogram.sum(axis=1)
        row_counts: Array = histogram[:, WEIGHT_OFFSET]
        if terms.weights is not None:
            row_counts = np.bincount(bin_indices, minlength=n_bins)
        histogram[:, COUNT_OFFSET] = row_counts
        histogram[:, OCCUPANCY_COLUMN] = row_counts
        return histogram


@dataclass(frozen=True)
class RegressionHistogramBuilder(HistogramBuilder):
    """Sums the targets and their squares. A row's encoded target is `(y - center) * weight`."""

    center: float

    def compute_terms(self, shard: Shard) -> SampleTerms:
        return SampleTerms((shard.y - self.center) * shard.weights_or_ones, shard.weights)

    def build_histogram(self, bin_indices: Array, n_bins: int, terms: SampleTerms) -> Float64Array:
        histogram = _sum_targets(bin_indices, n_bins, self.n_columns, terms)
        weighted_squares = terms.targets * terms.targets
        if terms.weights is not None:
            weighted_squares /= terms.weights
        histogram[:, SQUARES_OFFSET] = np.bincount(bin_indices, weighted_squares, n_bins)
        return histogram


@dataclass(frozen=True)
class SurrogateHistogramBuilder(HistogramBuilder):
    """Sums the votes for the branches of a primary split.

    A row's encoded target is its weight if it goes left, minus its weight if it goes right, and 0 if it is not routed.
    """

    primary_stump: Tree

    def compute_terms(self, shard: Shard) -> SampleTerms:
        node_ids, _ = TreePredictor(self.primary_stump).apply(shard.X, Executor())
        votes = _VOTE_BY_NODE_ID[node_ids]
        return SampleTerms(votes * shard.weights_or_ones, np.abs(votes) * shard.weights_or_ones)

    def build_histogram(self, bin_indices: Array, n_bins: int, terms: SampleTerms) -> Float64Array:
        histogram = _sum_targets(bin_indices, n_bins, self.n_columns, terms)
        histogram[:, COUNT_OFFSET] = np.bincount(bin_indices, terms.targets != 0, n_bins)  # only the routed rows
        return histogram


def _sum_targets(bin_indices: Array, n_bins: int, n_columns: int, terms: SampleTerms) -> Float64Array:
    """Return a histogram with each bin's row count, weight and sum of `terms.targets`."""
    histogram = np.zeros((n_bins, n_columns))
    row_counts = np.bincount(bin_indices, minlength=n_bins)
    histogram[:, COUNT_OFFSET] = row_counts
    histogram[:, OCCUPANCY_COLUMN] = row_counts
    histogram[:, STATISTIC_OFFSET] = np.bincount(bin_indices, terms.targets, n_bins)
    if terms.weights is None:
        histogram[:, WEIGHT_OFFSET] = row_counts
    else:
        histogram[:, WEIGHT_OFFSET] = np.bincount(bin_indices, terms.weights, n_bins)
    return histogram


class CoarseBinning(NamedTuple):
    """The rows of one feature's coarse histogram."""

    n_bins: int  # without the bin for missing values, whose index this is
    is_categorical: bool


def build_coarse_histograms(
    builder: HistogramBuilder, binning_by_feature: dict[int, CoarseBinning], shard: Shard
) -> dict[int, Float64Array]:
    """Return the coarse histogram of `shard` for each feature in `binning_by_feature`."""
    terms = builder.compute_terms(shard)
    histograms = {}
    for feature, binning in binning_by_feature.items():
        if binning.is_categorical:
            bin_indices = np.fmin(shard.X[:, feature], binning.n_bins).astype(np.intp)  # fmin replaces NaN
        else:
            bin_indices = shard.bin_codes[feature]
        histograms[feature] = builder.build_histogram(bin_indices, binning.n_bins + 1, terms)
    return histograms


def add_coarse_histograms(*shard_histograms: dict[int, Float64Array]) -> dict[int, Float64Array]:
    """Sum several results of `build_coarse_histograms`, feature by feature."""
    return {
        feature: np.sum([histograms[feature] for histograms in shard_histograms], axis=0)
        for feature in shard_histograms[0]
    }


class ExactHistogram(NamedTuple):
    """The sums for each distinct, non-missing value of one numeric feature."""

    values: Array  # (n_values,), ascending
    sums: Array  # (n_values, n_columns)


def build_exact_histograms(
    builder: HistogramBuilder, bin_mask_by_feature: dict[int, BoolArray], shard: Shard
) -> dict[int, ExactHistogram]:
    """Return, for each feature, the exact histogram of the rows of `shard` in the coarse bins that its mask selects."""
    terms = builder.compute_terms(shard)
    histograms = {}
    for feature, bin_mask in bin_mask_by_feature.items():
        is_bin_selected = np.append(bin_mask, False)  # the last bin holds the missing values
        row_indices = is_bin_selected.take(shard.bin_codes[feature]).nonzero()[0]
        values, value_indices = np.unique(shard.X[row_indices, feature], return_inverse=True)
        sums = builder.build_histogram(value_indices, len(values), terms.select_rows(row_indices))
        histograms[feature] = ExactHistogram(values, sums)
    return histograms


def select_exact_bins(
    feature: int, bin_thresholds: Array, bin_mask: BoolArray, histograms: dict[int, ExactHistogram]
) -> ExactHistogram:
    """Return the rows of `histograms[feature]` whose values lie in the coarse bins that `bin_mask` selects."""
    values, sums = histograms[feature]
    is_selected = bin_mask[bin_thresholds.searchsorted(values)]
    return ExactHistogram(values[is_selected], sums[is_selected])


def merge_exact_histograms(histograms: list[ExactHistogram]) -> ExactHistogram:
    """Concatenate `histograms`, and add up the rows that have equal values."""
    values = np.concatenate([histogram.values for histogram in histograms])
    sums = np.concatenate([histogram.sums for histogram in histograms])
    order = values.argsort(kind="stable")
    values = values[order]
    is_first_occurrence = np.ones(len(values), bool)
    is_first_occurrence[1:] = values[1:] != values[:-1]
    first_indices = is_first_occurrence.nonzero()[0]
    return ExactHistogram(values[first_indices], np.add.reduceat(sums[order], first_indices))
