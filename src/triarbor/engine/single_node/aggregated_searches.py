"""The histogram searches of an aggregated node: for its primary split, and for the surrogates of that split.

The arguments of both constructors can be pickled, so another process can construct the same search.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from triarbor.engine.compiler.jit import Record
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT
from triarbor.engine.exact.samples import ExactSamples, TargetSpec
from triarbor.engine.exact.summaries import prepare_search
from triarbor.engine.exact.surrogates import compute_agreement, prepare_surrogate_search
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.growth.splitter import set_tolerance
from triarbor.engine.growth.state import Grower
from triarbor.engine.records import COUNT_OFFSET, STATISTIC_OFFSET, WEIGHT_OFFSET, NodeState
from triarbor.engine.single_node.aggregated_node import AggregatedNode, NodeStatistics, merge_node_statistics
from triarbor.engine.single_node.histogram_search import HistogramSearch
from triarbor.engine.single_node.splits import FeatureSplit, SplitConditions, build_conditions
from triarbor.engine.splitting.state import SearchNode
from triarbor.model.layout import SPLIT_DTYPE
from triarbor.utils.arrays import Array

_Condition = Annotated[Record, SPLIT_DTYPE]


class PrimarySearch(HistogramSearch):
    """The search for the split of an impure node. `AggregatedNode` describes the parameters."""

    def __init__(
        self,
        statistics: NodeStatistics,
        target_spec: TargetSpec,
        policy: GrowthPolicy,
        n_categories: Sequence[int | None],
    ) -> None:
        node = AggregatedNode(statistics, target_spec, policy, n_categories)
        _prepare_primary_search(node.samples, node.grower, node.state)
        super().__init__(node.grower.node, node.grower.workspace)
        self._samples = node.samples

    @property
    def center(self) -> float:
        """Regression only: what must be subtracted from each target before it is summed."""
        return self.node.criterion_parameter

    def get_class_offsets(self) -> Array:
        """Return where in a sums vector each class of the node adds its adjusted weight, in shape (n_classes,).

        Every class also adds it at `WEIGHT_OFFSET`. That is the result for a class that has no sum of its own.
        """
        offsets = self._samples.offset_by_class[: len(self._samples.class_scale)].copy()
        if self.node.needs_child_statistics:
            return offsets
        has_statistic = self.node.class_vectors[LANE_COUNT * offsets + STATISTIC_OFFSET] > 0
        return np.where(has_statistic, STATISTIC_OFFSET, WEIGHT_OFFSET)


class SurrogateSearch(HistogramSearch):
    """The search for the surrogates of a binary split, given the statistics of the rows in each of its `branches`.

    `policy` must allow surrogates, and there must be at least two features. A sums vector covers only the rows that
    have a branch. Its statistic is the weight in the left branch minus that in the right branch.
    """

    def __init__(
        self,
        branches: Sequence[NodeStatistics],
        target_spec: TargetSpec,
        policy: GrowthPolicy,
        n_categories: Sequence[int | None],
    ) -> None:
        statistics = merge_node_statistics(branches)
        node = AggregatedNode(statistics, target_spec, policy, n_categories)
        samples = node.samples
        samples.branches[: len(statistics.y)] = np.arange(2).repeat([len(branch.y) for branch in branches])
        prepare_surrogate_search(samples, node.state)
        samples.surrogate_node.sum_total[COUNT_OFFSET] = statistics.n_rows
        super().__init__(samples.surrogate_node, node.grower.workspace)
        self._max_surrogates = samples.max_surrogates

    def add_surrogates(self, primary_split: FeatureSplit, splits: Sequence[FeatureSplit]) -> SplitConditions:
        """Return the conditions of `primary_split` and of the best of `splits`, which this search has found."""
        split_conditions = build_conditions([primary_split, *self.rank_splits(splits, self._max_surrogates)])
        for condition in split_conditions.conditions[1:]:
            _write_agreement(self.node, condition, primary_split.gain)
        return split_conditions


@subroutine
def _prepare_primary_search(samples: ExactSamples, grower: Grower, state: NodeState) -> None:
    prepare_search(samples, grower.node, grower.tree.nodes[state.node_id].total_impurity)
    set_tolerance(grower, state.node_id)


@subroutine
def _write_agreement(node: SearchNode, condition: _Condition, primary_gain: float) -> None:
    """Write the agreement and the gain of a surrogate, whose `gain` is initially its agreeing weight."""
    condition.agreement, condition.gain = compute_agreement(node, condition.gain, primary_gain)
