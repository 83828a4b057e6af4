"""A node whose rows are stored elsewhere, such as in Dask partitions, and are known only by their target statistics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from triarbor.engine.exact.samples import TargetSpec
from triarbor.engine.exact.trees import RootSamples, Target
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.preprocessing.feature_index import allocate_feature_index
from triarbor.engine.records import COUNT_OFFSET, SQUARES_OFFSET
from triarbor.engine.single_node.node import SummarizedNode
from triarbor.utils.arrays import Array


class NodeStatistics(NamedTuple):
    """A few weighted summary rows whose sums equal those of a node's rows. The criterion must not use a median.

    Each subset of the rows contributes one summary row per class or, for regression, one with its mean.
    """

    y: Array  # (n_summary_rows,)
    weights: Array  # (n_summary_rows,)
    n_rows: int  # of the node
    # Regression only: the parts of the total impurity and of the sum of squares that the subsets' means omit.
    within_subset_impurity: float = 0.0
    within_subset_squares: float = 0.0


class AggregatedNode(SummarizedNode):
    """A node whose samples are the summary rows of `statistics`, and whose totals are those of the original rows.

    `n_categories` has the number of codes of each categorical feature, and None for each numeric one.
    """

    def __init__(
        self,
        statistics: NodeStatistics,
        target_spec: TargetSpec,
        policy: GrowthPolicy,
        n_categories: Sequence[int | None],
        depth: int = 0,
    ) -> None:
        features = allocate_feature_index(0, n_categories, max_code=0)
        root = RootSamples(np.arange(len(statistics.y)), statistics.weights, depth)
        super().__init__(features, Target(target_spec, statistics.y), policy, root)
        self.statistics = statistics

        summary = self.grower.tree.nodes[self._node_id]
        summary["n_samples"] = statistics.n_rows
        summary["total_impurity"] += statistics.within_subset_impurity
        sum_total = self.grower.node.sum_total
        sum_total[COUNT_OFFSET] = statistics.n_rows
        sum_total[SQUARES_OFFSET] += statistics.within_subset_squares


def compute_node_statistics(target_spec: TargetSpec, y: Array, weights: Array | None) -> NodeStatistics:
    """Summarize some rows of a node. `y` and `weights` have shape (n_rows,)."""
    n_rows = len(y)
    if target_spec.n_classes is not None:
        class_weights = np.bincount(y, weights).astype(float)
        present_classes = class_weights.nonzero()[0]
        return NodeStatistics(present_classes, class_weights[present_classes], n_rows)
    if not n_rows:
        return NodeStatistics(y=np.empty(0), weights=np.empty(0), n_rows=0)

    # A summary depends on neither the features nor the policy.
    features = allocate_feature_index(0, [None], max_code=0)
    policy = GrowthPolicy(categorical_strategy="ordered_subset")
    node = SummarizedNode(features, Target(target_spec, y), policy, RootSamples(np.arange(n_rows), weights))
    leaf = node.make_leaf()
    return NodeStatistics(
        y=leaf.value[0],
        weights=leaf.nodes["weight"].copy(),
        n_rows=n_rows,
        within_subset_impurity=node.total_impurity,
        within_subset_squares=float(node.grower.node.sum_total[SQUARES_OFFSET]),
    )


def merge_node_statistics(subsets: Sequence[NodeStatistics]) -> NodeStatistics:
    """Return the statistics of the union of disjoint `subsets` of rows. Their summary rows stay in order."""
    return NodeStatistics(
        y=np.concatenate([subset.y for subset in subsets]),
        weights=np.concatenate([subset.weights for subset in subsets]),
        n_rows=sum(subset.n_rows for subset in subsets),
        within_subset_impurity=sum(subset.within_subset_impurity for subset in subsets),
        within_subset_squares=sum(subset.within_subset_squares for subset in subsets),
    )
