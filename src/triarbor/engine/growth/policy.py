"""The growth policy: everything in which one algorithm's tree growth differs from another's."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from triarbor.engine.records import RELATIVE_GAIN_TOLERANCE, SplitConstraints
from triarbor.engine.splitting.categorical import CategoricalStrategyName
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array

MAJORITY_BRANCH = -4  # as `GrowthPolicy.default_branch`: the branch with the larger known weight, or the first if tied


@dataclass(kw_only=True)
class GrowthPolicy:
    """By default, make the split with the highest gain until the nodes are pure."""

    # Which splits are allowed, and how they are compared.
    categorical_strategy: CategoricalStrategyName
    constraints: SplitConstraints = field(default_factory=SplitConstraints)
    # One gain must exceed another by the sum of these fractions of the node's impurity and weight.
    impurity_tolerance: float = RELATIVE_GAIN_TOLERANCE
    weight_tolerance: float = 0.0
    min_candidate_gain: float = -np.inf  # a candidate split must gain more than this
    accepts_tied_gain: bool = False  # or as much, within the tolerance
    ranks_by_gain_ratio: bool = False  # as in C4.5, which also leaves a node without training errors unsplit
    is_in_average: Array | None = None  # (n_features,): those that C4.5's average gain covers; None for no such filter
    max_features: int | None = None  # how many features each node samples, or None for all
    resample_features: bool = True  # sample further features if none of the sampled ones can split the node
    seed: int = 0

    # For samples that no condition applies to, unless the split has learned a direction for missing values:
    # MAJORITY_BRANCH, STOP_AT_NODE or DISTRIBUTE_FRACTIONALLY.
    default_branch: int = MAJORITY_BRANCH
    max_surrogates: int = 0
    excluded_surrogates: tuple[int, ...] = ()  # features that are never used as surrogates
    omits_unused_surrogates: bool = False  # none at a node whose primary split can route every row of the table

    # When to stop.
    max_depth: int | None = None
    min_samples_split: int = 2
    min_weight_to_split: float = 0.0  # a node must weigh more than this
    min_gain_to_split: float = -np.inf  # the chosen split is made only if it gains at least this
    max_splits: int | None = None  # if given, growth is best-first
    loss: Array | None = None  # (n_classes, n_classes): a node whose prediction has no cost is not split
    stops_by_mdl: bool = False  # a binary entropy split must save more bits than describing it takes

    # Only the ratios of the sample weights matter, and the limits on weight and gain are fractions of the total.
    is_scale_invariant: bool = False

    @property
    def min_node_size(self) -> int:
        """The fewest samples that a node needs to be split."""
        return max(self.min_samples_split, 2 * self.constraints.min_samples_leaf)

    def rescale_weights(self, unit: float) -> Self:
        """Return the equivalent policy for sample weights that have been divided by `unit`."""
        constraints = self.constraints._replace(min_weight_leaf=self.constraints.min_weight_leaf / unit)
        return replace(self, constraints=constraints, min_gain_to_split=self.min_gain_to_split / unit)

    def is_within_limits(self, nodes: Array, depth: Array | int) -> Array:
        """Return a mask of the `nodes` that are large and shallow enough to be split."""
        is_large_enough = (nodes["n_samples"] >= self.min_node_size) & (nodes["weight"] > self.min_weight_to_split)
        if self.max_depth is None:
            return np.asarray(is_large_enough)
        return np.asarray(is_large_enough & (depth < self.max_depth))

    def trim_tree(self, tree: Tree) -> Tree:
        """Return the tree that this policy grows, given a `tree` that was allowed to split smaller or deeper nodes."""
        depths = 0 if self.max_depth is None else tree.depths
        leaf_mask = ~self.is_within_limits(tree.nodes, depths)
        return tree.prune_nodes(leaf_mask) if tree.nodes["n_children"][leaf_mask].any() else tree
