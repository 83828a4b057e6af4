"""The loops that evaluate a criterion on all splits of a feature, four at a time. Each is compiled per criterion."""

from typing import Any

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.subroutines import GenericSubroutine
from triarbor.engine.compiler.vectors import (
    LANE_COUNT,
    Vector,
    broadcast,
    get_lane,
    get_max_lane,
    load_vector,
    make_vector,
    maximum,
    minimum,
    select_lanes,
    store_vector,
    sum_lanes,
)
from triarbor.engine.criteria.base import ClassCriterion, Criterion, SplitSums
from triarbor.engine.records import CLASS_OFFSET, COUNT_OFFSET, STATISTIC_OFFSET, WEIGHT_OFFSET
from triarbor.engine.splitting.class_bounds import tighten_class_bounds
from triarbor.engine.splitting.class_statistics import compute_bin_statistics, compute_sample_statistics
from triarbor.engine.splitting.median_statistics import compute_median_statistics
from triarbor.engine.splitting.state import SearchNode, Workspace

NEGLIGIBLE_WEIGHT_FRACTION = 1e-12  # a child with a smaller fraction of the weight is lost in rounding error


def bind_criterion(node: SearchNode, criterion_class: type[Criterion], uses_median: bool = False) -> None:
    """Set the steps of `node` that depend on the criterion."""
    node.score_splits = _score_splits.specialize(criterion_class)
    node.bound_gains = _bound_gains.specialize(criterion_class)
    node.uses_median = uses_median
    if uses_median:
        node.compute_sample_statistics = compute_median_statistics
    if issubclass(criterion_class, ClassCriterion):
        node.score_multiway_split = _score_multiway_split.specialize(criterion_class)
        node.tighten_class_bounds = tighten_class_bounds.specialize(criterion_class)
        node.compute_bin_statistics = compute_bin_statistics.specialize(criterion_class)
        node.compute_sample_statistics = compute_sample_statistics.specialize(criterion_class)


@inline_function
def _compute_unsplit_score(criterion: Criterion, workspace: Workspace) -> Vector:
    statistic = broadcast(workspace.scored_statistic)
    weight = broadcast(workspace.sum_scored[WEIGHT_OFFSET])
    if workspace.node.needs_child_statistics:
        return -criterion.compute_child_impurity(statistic, weight)
    return criterion.compute_child_score(statistic, weight)


@inline_function
def _compute_negative_impurity(criterion: Criterion, before: SplitSums, after: SplitSums) -> Vector:
    """Return the score of the left child of `before` plus the right child of `after`, from computed statistics."""
    left_impurity = criterion.compute_child_impurity(before.left_statistic, before.left_weight)
    return -(left_impurity + criterion.compute_child_impurity(after.right_statistic, after.right_weight))


@GenericSubroutine
def _score_splits(criterion: Criterion, workspace: Workspace, n_items: int) -> float:
    """Write `workspace.gains[1 : n_items + 1]`, and return the highest."""
    node = workspace.node
    left_counts = workspace.left_counts
    left_weights = workspace.left_weights
    left_statistics = workspace.left_statistics
    right_statistics = workspace.right_statistics
    gains = workspace.gains
    needs_child_statistics = node.needs_child_statistics
    total_statistic = workspace.scored_statistic
    total_weight = workspace.sum_scored[WEIGHT_OFFSET]
    min_count = node.min_samples_leaf
    max_count = workspace.sum_scored[COUNT_OFFSET] - min_count
    min_weight = workspace.min_child_weight
    unsplit_score = _compute_unsplit_score(criterion, workspace)

    max_gains = broadcast(-np.inf)
    item_counts = make_vector(1.0, 2.0, 3.0, 4.0)
    for index in range(1, n_items + 1, LANE_COUNT):
        left_count = load_vector(left_counts, index)
        left_weight = load_vector(left_weights, index)
        left_statistic = load_vector(left_statistics, index)
        right_weight = total_weight - left_weight
        if needs_child_statistics:
            split = SplitSums(left_statistic, left_weight, load_vector(right_statistics, index), right_weight)
            score = _compute_negative_impurity(criterion, split, split)
        else:
            split = SplitSums(left_statistic, left_weight, total_statistic - left_statistic, right_weight)
            score = criterion.compute_split_score(split)
        is_allowed = (left_count >= min_count) & (left_count <= max_count) & (item_counts <= n_items)
        is_allowed = is_allowed & (minimum(left_weight, right_weight) >= min_weight)
        gain = select_lanes(is_allowed, score - unsplit_score, -np.inf)
        store_vector(gains, index, gain)
        max_gains = maximum(gain, max_gains)
        item_counts = item_counts + LANE_COUNT
    return get_max_lane(max_gains)


@inline_function
def _load_nonempty_split(workspace: Workspace, index: int) -> SplitSums:
    """Return the splits from `index` on, with a negligible weight in an empty child, whose score would be undefined."""
    total_weight = workspace.sum_scored[WEIGHT_OFFSET]
    min_weight = NEGLIGIBLE_WEIGHT_FRACTION * total_weight
    left_weight = load_vector(workspace.left_weights, index)
    left_statistic = load_vector(workspace.left_statistics, index)
    if workspace.node.needs_child_statistics:
        right_statistic = load_vector(workspace.right_statistics, index)
    else:
        right_statistic = workspace.scored_statistic - left_statistic
    right_weight = maximum(total_weight - left_weight, min_weight)
    return SplitSums(left_statistic, maximum(left_weight, min_weight), right_statistic, right_weight)


@GenericSubroutine
def _bound_gains(criterion: Criterion, workspace: Workspace, n_items: int) -> None:
    """Raise each item's `gain_bounds` to the gain of any split within it. `workspace.sort_keys` has its squares."""
    bounds = workspace.gain_bounds
    unsplit_score = _compute_unsplit_score(criterion, workspace)
    for index in range(0, n_items, LANE_COUNT):
        before = _load_nonempty_split(workspace, index)
        after = _load_nonempty_split(workspace, index + 1)
        if workspace.node.needs_child_statistics:
            score = _compute_negative_impurity(criterion, before, after)  # as if the item were a third, pure child
        else:
            score = criterion.bound_block_score(before, after, load_vector(workspace.sort_keys, index))
        gain = minimum(score - unsplit_score, np.inf)  # NaN gives no bound
        store_vector(bounds, index, maximum(gain, load_vector(bounds, index)))


@inline_function
def _compute_class_score(criterion: Any, node: SearchNode, sums: Any) -> float:
    """Return the score of a child with the sums vector `sums`."""
    weight = broadcast(sums[WEIGHT_OFFSET])
    if not node.needs_child_statistics:
        return get_lane(criterion.compute_child_score(broadcast(sums[STATISTIC_OFFSET]), weight), 0)
    terms = broadcast(0.0)
    for offset in range(CLASS_OFFSET, node.n_sums, LANE_COUNT):
        terms += criterion.compute_class_term(load_vector(sums, offset))
    return -get_lane(criterion.compute_child_impurity(broadcast(sum_lanes(terms)), weight), 0)


@GenericSubroutine
def _score_multiway_split(criterion: ClassCriterion, workspace: Workspace) -> float:
    """Return the gain of giving each bin a branch."""
    gain = 0.0
    for index in range(-1, workspace.n_items):
        sums = workspace.sum_scored if index < 0 else workspace.bins[workspace.bin_offsets[index] :]
        score = _compute_class_score(criterion, workspace.node, sums)
        gain += -score if index < 0 else score
    return gain
