"""The state of one thread's grower."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from triarbor.engine.compiler.structs import Float64View, Int64Buffer, Int64View, Owned, Struct, define_struct
from triarbor.engine.compiler.team import Team
from triarbor.engine.growth.limits import GrowthBudget
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.growth.tree_buffers import TreeBuffers
from triarbor.engine.preprocessing.feature_index import FeatureIndex
from triarbor.engine.records import CANDIDATE_DTYPE, NODE_STATE_DTYPE, Candidate, NodeState
from triarbor.engine.splitting.categorical import CATEGORICAL_STRATEGIES
from triarbor.engine.splitting.selection import Searcher
from triarbor.engine.splitting.state import SearchNode, Workspace
from triarbor.utils.arrays import Array

PARENT_SLOT = 0  # of the frontier: the node that is being split

_UNLIMITED = 1 << 62


@define_struct
class Grower(Struct):
    """The loop in `grower.py` is the same for all trees. It leaves the samples to three steps, which take `samples`."""

    samples: Any
    # Writes the node's `n_samples`, `weight`, `total_impurity` and value to `tree`.
    summarize_node: Callable[[Any, "Grower", NodeState], None]
    # Follows `summarize_node`. It fills in `node`, and returns the result of `choose_split`.
    search_node: Callable[[Any, "Grower", NodeState], int]
    # Appends the conditions to `tree`, and writes `child_starts`. It returns the default branch, or MAJORITY_BRANCH to
    # leave that to the children's weights.
    partition_node: Callable[[Any, "Grower", NodeState, Candidate], int]
    # For a node of at most `max_deferred_size` samples, returns the index of a task that will grow its subtree.
    defer_node: Callable[[Any, "Grower", NodeState], int]
    max_deferred_size: int

    node: SearchNode
    workspace: Workspace
    searcher: Searcher
    tree: TreeBuffers
    child_starts: Int64Buffer  # the first sample position of each child, and then the stop of the last

    # From `GrowthPolicy`.
    impurity_tolerance: float
    weight_tolerance: float
    min_candidate_gain: float
    accepts_tied_gain: bool
    max_features: int  # 0 for all
    resample_features: bool
    default_branch: int
    max_depth: int
    min_node_size: int
    min_weight_to_split: float
    min_gain_to_split: float
    is_best_first: bool
    max_splits: int
    loss: Float64View
    stops_by_mdl: bool
    only_feature: int  # if it is not negative, no other feature is searched

    # From `GrowthBudget`.
    budget_counts: Int64View
    max_budget_counts: Int64View

    # The frontier, which has a slot for each node whose split has been found but not made.
    states: Annotated[Array, Owned(NODE_STATE_DTYPE)]
    splits: Annotated[Array, Owned(CANDIDATE_DTYPE)]
    constant_masks: Int64Buffer  # (n_slots, n_mask_words): a bit for each feature that is known to be constant
    n_mask_words: int
    n_slots: int
    heap: Int64Buffer  # the slots in best-first growth. Otherwise they are a stack
    n_pending: int

    shuffled_features: Int64Buffer  # each feature's own index, except while a node samples features
    swap_indices: Int64Buffer


def make_grower(
    features: FeatureIndex, policy: GrowthPolicy, n_outputs: int, budget: GrowthBudget, thread_index: int
) -> Grower:
    """Return a grower that searches on one thread. The caller sets its steps, and binds a criterion to its `node`."""
    node = SearchNode(
        features=features,
        split_categories=CATEGORICAL_STRATEGIES[policy.categorical_strategy],
        ranks_by_gain_ratio=policy.ranks_by_gain_ratio,
        samples_features=bool(policy.max_features),
        **policy.constraints._asdict(),
    )
    if policy.is_in_average is not None:
        node.is_in_average = policy.is_in_average
    workspace = Workspace(poll=budget.poll)
    grower = Grower(
        node=node,
        workspace=workspace,
        searcher=Searcher(team=_SINGLE_THREAD, workspaces=[workspace]),
        tree=TreeBuffers(n_outputs=n_outputs),
        impurity_tolerance=policy.impurity_tolerance,
        weight_tolerance=policy.weight_tolerance,
        min_candidate_gain=policy.min_candidate_gain,
        accepts_tied_gain=policy.accepts_tied_gain,
        max_features=policy.max_features or 0,
        resample_features=policy.resample_features,
        default_branch=policy.default_branch,
        max_depth=_UNLIMITED if policy.max_depth is None else min(policy.max_depth, _UNLIMITED),
        min_node_size=min(policy.min_node_size, _UNLIMITED),
        min_weight_to_split=policy.min_weight_to_split,
        min_gain_to_split=policy.min_gain_to_split,
        is_best_first=policy.max_splits is not None,
        max_splits=min(policy.max_splits or _UNLIMITED, _UNLIMITED),
        stops_by_mdl=policy.stops_by_mdl,
        only_feature=-1,
        budget_counts=budget.counts[thread_index],
        max_budget_counts=budget.max_counts,
        n_mask_words=(features.n_features + 63) // 64,
    )
    if policy.loss is not None:
        grower.loss = np.ascontiguousarray(policy.loss, np.float64)
    return grower


_SINGLE_THREAD = Team(n_threads=1)
