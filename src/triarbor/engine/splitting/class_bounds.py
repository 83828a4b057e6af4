"""A tight bound on the gain within a coarse bin, for a node with more than two classes.

Let L and R be the class weights on either side of a bin, whose weight B includes b[k] of class k. A total impurity I is
concave and homogeneous, so it is at least the sum of the impurities of any parts. Give class k the fraction b[k] / B of
L and R as its part. Each part's impurity is lowest with the whole class on one side, so no split within the bin has
less than the sum over k of

    b[k] / B * min(I(L with B more of class k) + I(R), I(L) + I(R with B more of class k)).
"""

from triarbor.engine.compiler.buffers import clear_items
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.subroutines import GenericSubroutine
from triarbor.engine.compiler.vectors import (
    LANE_COUNT,
    Vector,
    broadcast,
    get_lane,
    load_vector,
    make_vector,
    maximum,
    minimum,
    store_vector,
    sum_lanes,
)
from triarbor.engine.criteria.base import ClassCriterion
from triarbor.engine.records import CLASS_OFFSET, WEIGHT_OFFSET
from triarbor.engine.splitting.state import Workspace


@GenericSubroutine
def tighten_class_bounds(criterion: ClassCriterion, workspace: Workspace, min_bound: float) -> None:
    """Lower those `gain_bounds` that reach `min_bound`. The bins must have been accumulated without missing values."""
    n_sums = workspace.node.n_sums
    bounds = workspace.gain_bounds
    bins = workspace.bins
    bin_offsets = workspace.bin_offsets
    left_sums = workspace.sum_buffer
    clear_items(left_sums, n_sums)
    for index in range(workspace.n_items):
        if index:
            for offset in range(CLASS_OFFSET, n_sums, LANE_COUNT):
                bin_sums = load_vector(bins, bin_offsets[index - 1] + offset)
                store_vector(left_sums, offset, load_vector(left_sums, offset) + bin_sums)
        if bounds[index] >= min_bound and 0 < index < workspace.n_items - 1:
            gain = _bound_bin_gain(criterion, workspace, index)
            if gain < bounds[index]:  # never for NaN, from a child of negligible weight
                bounds[index] = gain


@inline_function
def _bound_bin_gain(criterion: ClassCriterion, workspace: Workspace, index: int) -> float:
    """Return the bound of the item at `index`. `workspace.sum_buffer` has the class weights left of it."""
    bin_sums = workspace.bins[workspace.bin_offsets[index] :]
    bin_weight = bin_sums[WEIGHT_OFFSET]
    total_weight = workspace.sum_scored[WEIGHT_OFFSET]
    left_weight = workspace.left_weights[index]
    right_weight = total_weight - workspace.left_weights[index + 1]
    left_terms = workspace.left_statistics[index]
    right_terms = workspace.right_statistics[index + 1]
    impurities = criterion.compute_child_impurity(
        make_vector(left_terms, right_terms, workspace.scored_statistic, 0.0),
        make_vector(left_weight, right_weight, total_weight, 1.0),
    )
    weighted_impurities = broadcast(0.0)
    for offset in range(CLASS_OFFSET, workspace.node.n_sums, LANE_COUNT):
        left = load_vector(workspace.sum_buffer, offset)
        inside = load_vector(bin_sums, offset)
        right = maximum(load_vector(workspace.sum_scored, offset) - left - inside, 0.0)
        if_left = _compute_enlarged_impurity(criterion, left_terms, left_weight, left, bin_weight)
        if_right = _compute_enlarged_impurity(criterion, right_terms, right_weight, right, bin_weight)
        weighted_impurities += inside * minimum(if_left + get_lane(impurities, 1), if_right + get_lane(impurities, 0))
    return get_lane(impurities, 2) - sum_lanes(weighted_impurities) / bin_weight


@inline_function
def _compute_enlarged_impurity(
    criterion: ClassCriterion, term_sum: float, weight: float, class_weights: Vector, added_weight: float
) -> Vector:
    """Return the impurity of a child in which each of four classes in turn has `added_weight` more."""
    enlarged_terms = criterion.compute_class_term(class_weights + added_weight)
    added_terms = enlarged_terms - criterion.compute_class_term(class_weights)
    return criterion.compute_child_impurity(term_sum + added_terms, broadcast(weight + added_weight))
