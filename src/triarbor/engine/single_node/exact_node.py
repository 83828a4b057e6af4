"""The exact split search of one node whose samples are in memory, with a result for every feature."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.exact.routing import append_routed_condition, route_samples, write_thresholds
from triarbor.engine.exact.samples import ExactSamples
from triarbor.engine.exact.trees import RootSamples, Target
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.growth.state import Grower
from triarbor.engine.growth.tree_buffers import append_categories
from triarbor.engine.preprocessing.feature_index import FeatureIndex
from triarbor.engine.records import Candidate, NodeState
from triarbor.engine.single_node.node import SummarizedNode
from triarbor.engine.single_node.splits import FeatureSplit, copy_split
from triarbor.utils.arrays import Array


class SearchResult(NamedTuple):
    """The splits of one node."""

    splits: list[FeatureSplit]  # of the features that have one, in their order and without thresholds
    best_feature: int | None  # None if no split may be chosen
    average_gain: float  # C4.5 only: per unit of weight


class RoutedSplit(NamedTuple):
    """A split with its threshold, and the branches that it gives the node's samples."""

    split: FeatureSplit
    branches: Array  # (n_samples,), in the order of `sample_indices`; negative for a missing value


class ExactNode(SummarizedNode):
    """A node whose search covers every feature, even if `policy` samples features or skips dominated ones."""

    def __init__(self, features: FeatureIndex, target: Target, policy: GrowthPolicy, root: RootSamples) -> None:
        constraints = policy.constraints._replace(n_best_features=0)
        super().__init__(features, target, replace(policy, constraints=constraints, max_features=None), root)

    @cached_property
    def search_result(self) -> SearchResult:
        """The node's splits, whether or not it `is_splittable`. A pure node has none.

        The search runs only once, because it rewrites the node's sums in place.
        """
        if not self.total_impurity > 0:
            return SearchResult(splits=[], best_feature=None, average_gain=np.nan)
        best_index = self.grower.search_node(self.samples, self.grower, self.state)
        node = self.grower.node
        candidates = node.candidates[: node.n_candidates]
        return SearchResult(
            splits=[copy_split(node, candidate) for candidate in candidates if candidate["gain"] > -np.inf],
            best_feature=None if best_index < 0 else int(candidates["feature"][best_index]),
            average_gain=node.average_gain,
        )

    def route_samples(self, split: FeatureSplit) -> RoutedSplit:
        """Apply one of the splits of `search_result` to the node's samples."""
        candidate = np.array([split.candidate])[0]  # a copy, since `first_category` is overwritten
        _route_node_samples(self.samples, self.grower, self.state, candidate)
        branches = self.samples.branches[: len(self.sample_indices)].copy()
        tree = self.grower.tree
        threshold = float(tree.conditions["threshold"][tree.n_conditions - 1])
        return RoutedSplit(split._replace(threshold=threshold), branches)


@subroutine
def _route_node_samples(samples: ExactSamples, grower: Grower, state: NodeState, split: Candidate) -> None:
    """Write `samples.branches`, and append the condition. The categories of `split` must be in `grower.node`."""
    categories = grower.node.categories
    split.first_category = append_categories(grower.tree, categories, split.first_category, split.n_categories)
    route_samples(samples, grower, state, split, samples.branches)
    append_routed_condition(samples, grower.tree, split)
    write_thresholds(samples, grower.tree, grower.node.features)
