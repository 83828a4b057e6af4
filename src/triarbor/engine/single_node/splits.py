"""Splits as plain data, and their conversion to the conditions of a tree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.growth.grower import choose_majority_branch
from triarbor.engine.growth.policy import MAJORITY_BRANCH
from triarbor.engine.growth.tree_buffers import TreeBuffers, append_condition
from triarbor.engine.records import CANDIDATE_DTYPE, UNDECIDED, Candidate
from triarbor.engine.splitting.state import SearchNode
from triarbor.model.layout import CATEGORY_DTYPE
from triarbor.utils.arrays import Array, compute_offsets


class FeatureSplit(NamedTuple):
    """The best split of a node on one feature. It refers to no struct, so it can be pickled."""

    candidate: np.void  # of CANDIDATE_DTYPE
    categories: Array  # of CATEGORY_DTYPE; empty for a numeric feature
    threshold: float = np.nan  # NaN for a categorical feature, and until the caller has computed it

    @property
    def feature(self) -> int:
        return int(self.candidate["feature"])

    @property
    def gain(self) -> float:
        """The decrease in total impurity, or -inf if the feature has no split."""
        return float(self.candidate["gain"])

    @property
    def n_branches(self) -> int:
        return int(self.candidate["n_branches"])

    @property
    def learned_branch(self) -> int | None:
        """The branch that the search found best for missing values, if it tried any."""
        branch = int(self.candidate["default_branch"])
        return None if branch == UNDECIDED else branch

    def get_default_branch(self, policy_branch: int, branch_weights: Array) -> int:
        """Return the node's default branch, given `GrowthPolicy.default_branch` and the weight of each branch."""
        if self.learned_branch is not None:
            return self.learned_branch
        if policy_branch == MAJORITY_BRANCH:
            return _choose_majority_branch(branch_weights[0], branch_weights[1])
        return policy_branch


class SplitConditions(NamedTuple):
    """Split conditions in the format of a tree."""

    conditions: Array  # (n_conditions,) of SPLIT_DTYPE
    categories: Array  # (n_categories,) of CATEGORY_DTYPE, which `first_category` indexes


def make_empty_split(feature: int) -> FeatureSplit:
    """Return the result of a search that finds no split on `feature`."""
    candidate = np.zeros(1, CANDIDATE_DTYPE)[0]
    candidate["feature"] = feature
    candidate["gain"] = -np.inf
    return FeatureSplit(candidate, np.empty(0, CATEGORY_DTYPE))


def copy_split(node: SearchNode, candidate: np.void) -> FeatureSplit:
    """Return `candidate`, which a search of `node` has written, with its categories and without a threshold."""
    if candidate["gain"] == -np.inf:
        return make_empty_split(int(candidate["feature"]))
    categories = node.categories[candidate["first_category"] :][: candidate["n_categories"]]
    return FeatureSplit(candidate.copy(), categories.copy())


def build_conditions(splits: Sequence[FeatureSplit]) -> SplitConditions:
    """Return a condition for each of `splits`, of which there must be at least one."""
    candidates = np.array([split.candidate for split in splits], CANDIDATE_DTYPE)
    candidates["first_category"] = compute_offsets(candidates["n_categories"])
    tree = TreeBuffers()
    for candidate, split in zip(candidates, splits, strict=True):
        _append_condition(tree, candidate, split.threshold)
    categories = np.concatenate([split.categories for split in splits], dtype=CATEGORY_DTYPE)
    return SplitConditions(tree.conditions[: len(splits)].copy(), categories)


@subroutine
def _append_condition(tree: TreeBuffers, split: Candidate, threshold: float) -> None:
    append_condition(tree, split, threshold)


@subroutine
def _choose_majority_branch(left_weight: float, right_weight: float) -> int:
    return choose_majority_branch(left_weight, right_weight)
