"""The absolute error of the children of each split around their medians, in O(log n) time per sample.

The samples of a node are in ascending order of y. A child's are summed in a Fenwick tree over that order, whose element
i, counting from 1, has a weight at index 2i and a weighted sum of centered targets at the next.
"""

from triarbor.engine.compiler.buffers import clear_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import count_bits
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT
from triarbor.engine.records import STATISTIC_OFFSET, WEIGHT_OFFSET
from triarbor.engine.splitting.sorting import SAMPLE_INDEX_MASK
from triarbor.engine.splitting.state import Workspace, report_work
from triarbor.utils.arrays import Array

_WORK_PER_SAMPLE = 32


@subroutine
def compute_median_statistics(_center: float, workspace: Workspace) -> None:
    """Write `left_statistics`, `right_statistics` and `scored_statistic` for the sorted samples."""
    n_samples = workspace.node.n_samples
    n_items = workspace.n_items
    entries = workspace.entries
    sample_sums = workspace.sample_sums
    workspace.selected_sums = grow_buffer(workspace.selected_sums, 2 * (n_samples + 1))
    tree = workspace.selected_sums
    for side in range(2):
        clear_items(tree, 2 * (n_samples + 1))
        missing_goes_left = workspace.missing_left_fraction > 0
        if workspace.node.learn_missing_direction and missing_goes_left == (side == 0):
            for index in range(n_items, workspace.n_entries):
                _add_sample(tree, n_samples, sample_sums, entries[index] & SAMPLE_INDEX_MASK)
        for count in range(n_items + 1):
            if count:
                index = count - 1 if side == 0 else n_items - count
                _add_sample(tree, n_samples, sample_sums, entries[index] & SAMPLE_INDEX_MASK)
            error = _sum_absolute_deviations(tree, n_samples, sample_sums)
            if side == 0:
                workspace.left_statistics[count] = error
            else:
                workspace.right_statistics[n_items - count] = error
            report_work(workspace, _WORK_PER_SAMPLE)
    has_missing_left = workspace.missing_left_fraction > 0
    workspace.scored_statistic = (
        workspace.left_statistics[n_items] if has_missing_left else workspace.right_statistics[0]
    )


@inline_function
def _add_sample(tree: Array, n_samples: int, sample_sums: Array, sample: int) -> None:
    """Add a sample to `tree`, whose element 0 holds the totals."""
    weight = sample_sums[LANE_COUNT * sample + WEIGHT_OFFSET]
    weighted_residual = sample_sums[LANE_COUNT * sample + STATISTIC_OFFSET]
    tree[0] += weight
    tree[1] += weighted_residual
    element = sample + 1
    while element <= n_samples:
        tree[2 * element] += weight
        tree[2 * element + 1] += weighted_residual
        element += element & -element


@inline_function
def _sum_absolute_deviations(tree: Array, n_samples: int, sample_sums: Array) -> float:
    """Descend `tree` to its median, and return the weighted absolute deviation from that median."""
    total_weight = tree[0]
    median_sample = 0
    weight_below = 0.0
    sum_below = 0.0
    step = 1 << (count_bits(n_samples) - 1)
    while step:
        element = median_sample + step
        if element < n_samples and 2 * (weight_below + tree[2 * element]) < total_weight:
            weight_below += tree[2 * element]
            sum_below += tree[2 * element + 1]
            median_sample = element
        step >>= 1
    offset = LANE_COUNT * median_sample
    median = sample_sums[offset + STATISTIC_OFFSET] / sample_sums[offset + WEIGHT_OFFSET]
    return (tree[1] - 2 * sum_below) - median * (total_weight - 2 * weight_below)
