"""The encoded rows of one node, stored in shards on the workers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from distributed import Future

from triarbor.data.binning import compute_quantile_thresholds, count_distinct_values
from triarbor.data.dataset import Dataset
from triarbor.data.encoding import encode_table
from triarbor.distributed.cluster import Cluster
from triarbor.distributed.dataset import DistributedDataset
from triarbor.engine import (
    NodeStatistics,
    TargetSpec,
    TreePredictor,
    bin_features,
    compute_node_statistics,
    merge_node_statistics,
)
from triarbor.model.schema import Schema
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MAX_COARSE_BINS = 255
_MAX_MERGED_SHARD_ROWS = 1 << 18  # enough to outweigh the cost of scheduling a task
_MIN_SHARDS_PER_MERGE = 3


class Shard(NamedTuple):
    """The rows of a node that came from one partition, or from several consecutive partitions."""

    X: Array  # (n_rows, n_features), in Fortran order
    y: Array  # (n_rows,)
    weights: Array | None  # (n_rows,), or None for unit weights
    bin_codes: Array  # (n_features, n_rows): each value's coarse bin; only meaningful for numeric features

    @property
    def weights_or_ones(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def select_rows(self, row_indices: Array) -> "Shard":
        return Shard(
            X=_take_rows(self.X, row_indices),
            y=self.y[row_indices],
            weights=None if self.weights is None else self.weights[row_indices],
            bin_codes=self.bin_codes.take(row_indices, axis=1),
        )


def concatenate_shards(*shards: Shard) -> Shard:
    is_weighted = any(shard.weights is not None for shard in shards)
    return Shard(
        X=np.concatenate([shard.X.T for shard in shards], axis=1).T,
        y=np.concatenate([shard.y for shard in shards]),
        weights=np.concatenate([shard.weights_or_ones for shard in shards]) if is_weighted else None,
        bin_codes=np.concatenate([shard.bin_codes for shard in shards], axis=1),
    )


@dataclass(frozen=True)
class ShardedNode:
    """The client's handle to the rows of one node. The workers keep them for as long as it is referenced."""

    cluster: Cluster
    schema: Schema
    bin_thresholds: list[Array]  # for each feature, the thresholds between its coarse bins
    shards: list[Future]  # each of a `Shard`

    @classmethod
    def from_dataset(cls, dataset: DistributedDataset, schema: Schema) -> "ShardedNode":
        """Encode each partition of `dataset`, and return the root node.

        The tree does not depend on `bin_thresholds`. Quantiles of a sample of the rows keep the network traffic low.
        """
        bin_thresholds = [
            compute_quantile_thresholds(*count_distinct_values(feature_values, None), _MAX_COARSE_BINS)
            for feature_values in dataset.statistics.sampled_rows.T
        ]
        shards = dataset.map_partitions(partial(_encode_partition, schema, bin_thresholds))
        return cls(dataset.cluster, schema, bin_thresholds, shards)

    def map_shards(self, function: Callable[[Shard], Any]) -> list[Future]:
        """Submit one task per shard, which calls `function` on it."""
        return self.cluster.map_futures(function, self.shards)

    def collect_results(self, function: Callable[[Shard], Any]) -> list[Any]:
        """Call `function` on each shard, and return the results in order."""
        return list(self.cluster.gather_results(self.map_shards(function)))

    @property
    def n_categories(self) -> list[int | None]:
        """The number of codes of each categorical feature, and None for each numeric one."""
        return [column.n_codes for column in self.schema.columns]

    def compute_statistics(self, target_spec: TargetSpec) -> NodeStatistics:
        subsets = self.collect_results(lambda shard: compute_node_statistics(target_spec, shard.y, shard.weights))
        return merge_node_statistics(subsets)

    def partition_children(self, stump: Tree) -> list["ShardedNode"]:
        """Return the children that the split of `stump` divides this node into, in branch order."""
        return [
            replace(self, shards=self.map_shards(partial(_select_child_rows, stump, child_id)))
            for child_id in stump.children(0)
        ]

    def merge_small_shards(self, n_rows: int, max_shard_rows: int) -> "ShardedNode":
        """Merge consecutive shards if they are small, since each costs the scheduler as much as a large one.

        `n_rows` is the node's row count. The merged shards average at most `max_shard_rows` rows, and there remains
        at least one per thread.
        """
        target_shard_rows = max(min(max_shard_rows, _MAX_MERGED_SHARD_ROWS), 1)
        target_shard_count = max(n_rows / target_shard_rows, self.cluster.n_threads)
        shards_per_merge = int(len(self.shards) / target_shard_count)
        if shards_per_merge < _MIN_SHARDS_PER_MERGE:
            return self
        merged_shards = [
            self.cluster.submit_task(concatenate_shards, *self.shards[start : start + shards_per_merge])
            for start in range(0, len(self.shards), shards_per_merge)
        ]
        return replace(self, shards=merged_shards)

    def run_on_one_worker(self, function: Callable[[Shard], Any]) -> Future:
        """Submit one task, which calls `function` on the concatenation of all the shards."""
        return self.cluster.submit_task(lambda *shards: function(concatenate_shards(*shards)), *self.shards)


def _take_rows(X: Array, row_indices: Array) -> Array:
    """Return `X[row_indices]` in Fortran order."""
    return X.T.take(row_indices, axis=1).T


def _encode_partition(schema: Schema, bin_thresholds: list[Array], partition: Dataset) -> Shard:
    """Return the shard of the rows of `partition` that have positive weight."""
    sample_indices = partition.sample_indices
    X = np.asfortranarray(encode_table(partition.table, schema))
    if len(sample_indices) < len(X):
        X = _take_rows(X, sample_indices)
    weights = partition.weights_or_ones[sample_indices]
    n_categories = [None] * len(bin_thresholds)  # bin every feature as if it were numeric
    bin_codes = bin_features([X], bin_thresholds, n_categories, Executor()).bin_codes
    return Shard(
        X=X,
        y=partition.y[sample_indices],
        weights=None if (weights == 1).all() else weights,
        bin_codes=bin_codes,
    )


def _select_child_rows(stump: Tree, child_id: int, shard: Shard) -> Shard:
    """Return the rows of `shard` that reach node `child_id` of `stump`. Fractional instances get reduced weights."""
    fractions = TreePredictor(stump).compute_node_fractions(child_id, shard.X, Executor())
    row_indices = fractions.nonzero()[0]
    child_shard = shard.select_rows(row_indices)
    child_fractions = fractions[row_indices]
    if (child_fractions == 1).all():
        return child_shard
    return child_shard._replace(weights=child_shard.weights_or_ones * child_fractions)
