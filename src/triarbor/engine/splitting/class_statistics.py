"""The statistics of the children of each split, for a node with more than two classes.

Both functions write `left_statistics`, `right_statistics` and `scored_statistic`: sums of `compute_class_term`.
"""

from triarbor.engine.compiler.buffers import clear_items
from triarbor.engine.compiler.subroutines import GenericSubroutine
from triarbor.engine.compiler.vectors import (
    LANE_COUNT,
    broadcast,
    get_lane,
    load_vector,
    make_vector,
    store_vector,
    sum_lanes,
    swap_pairs,
)
from triarbor.engine.criteria.base import ClassCriterion
from triarbor.engine.records import CLASS_OFFSET, WEIGHT_OFFSET
from triarbor.engine.splitting.sorting import SAMPLE_INDEX_MASK
from triarbor.engine.splitting.state import Workspace


@GenericSubroutine
def compute_bin_statistics(criterion: ClassCriterion, workspace: Workspace) -> None:
    """Evaluate every class at every split between bins, four classes at a time. `left_statistics` starts as 0."""
    n_items = workspace.n_items
    bin_offsets = workspace.bin_offsets
    left_statistics = workspace.left_statistics
    right_statistics = workspace.right_statistics
    clear_items(right_statistics, n_items + 1)
    scored_terms = broadcast(0.0)
    for offset in range(CLASS_OFFSET, workspace.node.n_sums, LANE_COUNT):
        bins = workspace.bins[offset:]
        total = load_vector(workspace.sum_scored, offset)
        scored_terms += criterion.compute_class_term(total)
        left = workspace.missing_left_fraction * load_vector(workspace.sum_missing, offset)
        for index in range(n_items + 1):
            if index:
                left += load_vector(bins, bin_offsets[index - 1])
            left_statistics[index] += sum_lanes(criterion.compute_class_term(left))
            right_statistics[index] += sum_lanes(criterion.compute_class_term(total - left))
    workspace.scored_statistic = sum_lanes(scored_terms)


@GenericSubroutine
def compute_sample_statistics(criterion: ClassCriterion, workspace: Workspace) -> None:
    """Update one class per sorted sample, so that the time does not grow with the number of classes.

    The left child grows from the first sample, and the right child from the last. Subtracting from the total instead
    would lose a light child in the rounding error.
    """
    node = workspace.node
    n_items = workspace.n_items
    entries = workspace.entries
    sample_sums = workspace.sample_sums
    class_offsets = workspace.class_offsets
    left_statistics = workspace.left_statistics
    right_statistics = workspace.right_statistics
    left_sums = workspace.sum_buffer
    right_sums = workspace.sum_buffer[node.n_sums :]
    left_fraction = workspace.missing_left_fraction
    right_fraction = node.learn_missing_direction - left_fraction
    missing_terms = broadcast(0.0)
    scored_terms = broadcast(0.0)
    for offset in range(CLASS_OFFSET, node.n_sums, LANE_COUNT):
        missing_weights = load_vector(workspace.sum_missing, offset)
        store_vector(left_sums, offset, left_fraction * missing_weights)
        store_vector(right_sums, offset, right_fraction * missing_weights)
        missing_terms += criterion.compute_class_term(missing_weights)
        scored_terms += criterion.compute_class_term(load_vector(workspace.sum_scored, offset))
    workspace.scored_statistic = sum_lanes(scored_terms)

    # Lane 0 is the left child, and lane 2 the right child.
    statistics = sum_lanes(missing_terms) * make_vector(left_fraction, 0.0, right_fraction, 0.0)
    rounding_errors = broadcast(0.0)
    for index in range(n_items):
        left_sample = entries[index] & SAMPLE_INDEX_MASK
        right_sample = entries[n_items - 1 - index] & SAMPLE_INDEX_MASK
        left_offset = class_offsets[left_sample]
        right_offset = class_offsets[right_sample]
        left_before = left_sums[left_offset]
        right_before = right_sums[right_offset]
        left_after = left_before + sample_sums[LANE_COUNT * left_sample + WEIGHT_OFFSET]
        right_after = right_before + sample_sums[LANE_COUNT * right_sample + WEIGHT_OFFSET]
        left_sums[left_offset] = left_after
        right_sums[right_offset] = right_after

        right_statistics[n_items - index] = get_lane(statistics + rounding_errors, 2)
        terms = criterion.compute_class_term(make_vector(left_after, left_before, right_after, right_before))
        increments = terms - swap_pairs(terms)
        rounding_errors += increments - ((statistics + increments) - statistics)
        statistics += increments
        left_statistics[index + 1] = get_lane(statistics + rounding_errors, 0)
