"""Choosing the split of one sharded node: its primary condition, its default branch and its surrogates."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from triarbor.distributed.histograms import (
    ClassHistogramBuilder,
    HistogramBuilder,
    RegressionHistogramBuilder,
    SurrogateHistogramBuilder,
)
from triarbor.distributed.shards import Shard, ShardedNode
from triarbor.distributed.split_finder import ShardedSplitFinder
from triarbor.distributed.stumps import make_stump
from triarbor.engine import (
    AggregatedNode,
    FeatureSplit,
    GrowthPolicy,
    NodeStatistics,
    PrimarySearch,
    SplitConditions,
    SurrogateSearch,
    TargetSpec,
    TreePredictor,
    build_conditions,
    compute_node_statistics,
    merge_node_statistics,
)
from triarbor.model.layout import STOP_AT_NODE
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


@dataclass(frozen=True)
class NodeSplitter:
    """Makes the split that the in-memory grower would make on the rows of `node`."""

    node: ShardedNode
    target_spec: TargetSpec
    policy: GrowthPolicy
    roundings: Array  # (n_features,): how each feature's thresholds are rounded

    @property
    def n_features(self) -> int:
        return len(self.roundings)

    def find_stump(self, summary: AggregatedNode) -> Tree | None:
        """Return a stump with the best split, or None if the policy allows none. `summary` is that of the node."""
        split = self._find_primary_split(summary.statistics)
        if split is None or split.gain < self.policy.min_gain_to_split:
            return None

        # In this stump, a missing value follows the learned branch if there is one, and otherwise stays at the root.
        leaf = summary.make_leaf()
        conditions = build_conditions([split])
        missing_branch = STOP_AT_NODE if split.learned_branch is None else split.learned_branch
        primary_stump = make_stump(leaf, conditions, missing_branch, child_weights=np.ones(split.n_branches))
        branches = self._compute_branch_statistics(primary_stump)
        branch_weights = np.array([branch.weights.sum() for branch in branches])

        if self.policy.max_surrogates and self.n_features > 1:
            conditions = self._add_surrogates(split, primary_stump, branches)
        default_branch = split.get_default_branch(self.policy.default_branch, branch_weights)
        child_weights = branch_weights * (leaf.nodes["weight"][0] / branch_weights.sum())  # add the unrouted weight
        return make_stump(leaf, conditions, default_branch, child_weights)

    def _find_primary_split(self, statistics: NodeStatistics) -> FeatureSplit | None:
        make_search = partial(PrimarySearch, statistics, self.target_spec, self.policy, self.node.n_categories)
        search = make_search()
        finder = ShardedSplitFinder(self.node, self._make_primary_builder(search), search, make_search, self.roundings)
        splits = finder.find_splits(list(range(self.n_features)))
        best_splits = search.rank_splits(splits, n_best=1)
        return best_splits[0] if best_splits else None

    def _make_primary_builder(self, search: PrimarySearch) -> HistogramBuilder:
        if self.target_spec.n_classes is None:
            return RegressionHistogramBuilder(search.node.n_sums, search.center)
        return ClassHistogramBuilder(search.node.n_sums, search.get_class_offsets(), self.target_spec.class_scale)

    def _compute_branch_statistics(self, stump: Tree) -> list[NodeStatistics]:
        """Return the statistics of the rows that `stump` sends to each branch."""
        statistics_by_shard = self.node.collect_results(partial(_summarize_branches, self.target_spec, stump))
        return [merge_node_statistics(statistics) for statistics in zip(*statistics_by_shard, strict=True)]

    def _add_surrogates(self, split: FeatureSplit, stump: Tree, branches: list[NodeStatistics]) -> SplitConditions:
        """Return the conditions of `split` and its surrogates. `stump` has only `split`, and gave `branches`."""
        make_search = partial(SurrogateSearch, branches, self.target_spec, self.policy, self.node.n_categories)
        search = make_search()
        builder = SurrogateHistogramBuilder(search.node.n_sums, stump)
        finder = ShardedSplitFinder(self.node, builder, search, make_search, self.roundings)
        excluded_features = {split.feature, *self.policy.excluded_surrogates}
        features = [feature for feature in range(self.n_features) if feature not in excluded_features]
        return search.add_surrogates(split, finder.find_splits(features))


def _summarize_branches(target_spec: TargetSpec, stump: Tree, shard: Shard) -> list[NodeStatistics]:
    """Return the statistics of the rows of `shard` that reach each child of `stump`."""
    node_ids, _ = TreePredictor(stump).apply(shard.X, Executor())
    branches = []
    for child_id in stump.children(0):
        row_indices = (node_ids == child_id).nonzero()[0]
        weights = None if shard.weights is None else shard.weights[row_indices]
        branches.append(compute_node_statistics(target_spec, shard.y[row_indices], weights))
    return branches
