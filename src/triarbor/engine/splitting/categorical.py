"""The strategies for splitting on a categorical feature, given one bin per category in the node as the items.

Each is called after `initialize_scan`. It writes the branch of item i to element i of the candidate's categories, and
the gain, kind and number of branches to the candidate. The gain stays -inf if there is no valid split.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import count_bits
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT, broadcast, get_lane, load_vector, store_vector
from triarbor.engine.criteria.base import compute_xlogx
from triarbor.engine.records import CLASS_OFFSET, COUNT_OFFSET, STATISTIC_OFFSET, WEIGHT_OFFSET, Candidate
from triarbor.engine.splitting.gain_ratio import compute_split_information
from triarbor.engine.splitting.scan import accumulate_bins, accumulate_samples, find_best_split
from triarbor.engine.splitting.sorting import sort_by_code, sort_by_key
from triarbor.engine.splitting.state import MAX_EXHAUSTIVE_CATEGORIES, Workspace, report_work, set_item_count
from triarbor.model.layout import MULTIWAY, SUBSET
from triarbor.utils.arrays import Array

CategoricalStrategyName = Literal["multiway", "ordered_subset", "multiclass_subset"]

_KEY_SCALE = 2.0**36  # sort keys are rounded, so that equal means stay equal in any order of summation
_POWER_ITERATIONS = 20
_MIN_RELATIVE_NORM = 1e-12  # below this fraction of the node's weight, the principal axis is rounding error


@inline_function
def _get_categories(workspace: Workspace, candidate: Candidate) -> Array:
    return workspace.node.categories[candidate.first_category :]


@inline_function
def _get_bin(workspace: Workspace, index: int) -> Array:
    return workspace.bins[workspace.bin_offsets[index] :]


@subroutine
def _split_multiway(workspace: Workspace, candidate: Candidate) -> None:
    """Give each category a branch. All branches need `min_samples_leaf`, and at least two need `min_weight_leaf`."""
    node = workspace.node
    categories = _get_categories(workspace, candidate)
    xlogx_sum = 0.0
    n_large_branches = 0
    for index in range(workspace.n_items):
        sums = _get_bin(workspace, index)
        if sums[COUNT_OFFSET] < node.min_samples_leaf:
            return
        if node.compute_split_information:
            xlogx_sum += get_lane(compute_xlogx(broadcast(sums[WEIGHT_OFFSET]), 0.0), 0)
        n_large_branches += sums[WEIGHT_OFFSET] > node.min_weight_leaf - node.weight_tolerance
        categories[index].branch = index
    if n_large_branches < 2:
        return
    gain = node.score_multiway_split(node.criterion_parameter, workspace)
    if gain > node.min_gain - node.tie_tolerance:
        candidate.gain = gain
        candidate.kind = MULTIWAY
        candidate.n_branches = workspace.n_items
        candidate.threshold_penalty = 0.0
        if node.compute_split_information:
            candidate.split_information = compute_split_information(workspace, 0.0, 0.0) - xlogx_sum


@subroutine
def _split_ordered_subset(workspace: Workspace, candidate: Candidate) -> None:
    """For regression or two classes, where the best subset is a prefix of the categories sorted by mean target."""
    n_bins = workspace.n_items
    workspace.sort_keys = grow_buffer(workspace.sort_keys, n_bins)
    for index in range(n_bins):
        sums = _get_bin(workspace, index)
        workspace.sort_keys[index] = sums[STATISTIC_OFFSET] / (sums[WEIGHT_OFFSET] * workspace.node.mean_scale)
    _find_best_prefix(workspace, candidate)
    _finalize_subset(workspace, n_bins, candidate)


@subroutine
def _split_multiclass_subset(workspace: Workspace, candidate: Candidate) -> None:
    """For three or more classes: try every subset of few categories, or the prefixes of many on a principal axis."""
    n_bins = workspace.n_items
    if n_bins <= MAX_EXHAUSTIVE_CATEGORIES:
        _find_best_subset(workspace, candidate)
    elif workspace.node.needs_child_statistics:
        _project_on_principal_axis(workspace)
        _find_best_prefix(workspace, candidate)
    else:  # only two classes occur in this node
        _split_ordered_subset(workspace, candidate)
        return
    _finalize_subset(workspace, n_bins, candidate)


@subroutine
def split_surrogate_subset(workspace: Workspace, candidate: Candidate) -> None:
    """Send each category to the branch that the primary split sends most of its weight to.

    A tied category follows the majority of all categories, or, if that is tied too, `node.left_has_higher_mean`.
    """
    node = workspace.node
    categories = _get_categories(workspace, candidate)
    total_votes = workspace.sum_scored[STATISTIC_OFFSET]
    tie_goes_left = total_votes > 0 if abs(total_votes) > node.tie_tolerance else node.left_has_higher_mean
    agreeing_weight = 0.0
    left_count = 0.0
    for index in range(workspace.n_items):
        sums = _get_bin(workspace, index)
        votes = sums[STATISTIC_OFFSET]
        goes_left = votes > 0 if abs(votes) > node.tie_tolerance else tie_goes_left
        categories[index].branch = 1 - goes_left
        agreeing_weight += (sums[WEIGHT_OFFSET] + abs(votes)) / 2
        left_count += sums[COUNT_OFFSET] * goes_left  # branchless
    is_valid = min(left_count, workspace.sum_scored[COUNT_OFFSET] - left_count) >= node.min_samples_leaf
    if is_valid and agreeing_weight > node.min_gain + node.tie_tolerance:
        candidate.gain = agreeing_weight
        candidate.kind = SUBSET
        candidate.n_branches = 2


CATEGORICAL_STRATEGIES: dict[CategoricalStrategyName, Callable[[Workspace, Candidate], None]] = {
    "multiway": _split_multiway,
    "ordered_subset": _split_ordered_subset,
    "multiclass_subset": _split_multiclass_subset,
}


@subroutine
def _finalize_subset(workspace: Workspace, n_bins: int, candidate: Candidate) -> None:
    """Swap the branches if needed, so that the first category goes left, and penalize the gain of many categories."""
    if candidate.gain == -np.inf:
        return
    node = workspace.node
    categories = _get_categories(workspace, candidate)
    candidate.kind = SUBSET
    first_branch = categories[0].branch
    for index in range(n_bins):
        categories[index].branch ^= first_branch
    if node.features.feature_infos[candidate.feature].n_values > MAX_EXHAUSTIVE_CATEGORIES:
        # Many categories overfit, so subtract the gain that `n_bins` categories have by chance.
        gain = candidate.gain - (n_bins - 1) * node.impurity / node.sum_total[COUNT_OFFSET]
        candidate.gain = gain if gain > node.tie_tolerance else -np.inf


@subroutine
def _find_best_prefix(workspace: Workspace, candidate: Candidate) -> None:
    """Scan the bins in order of `workspace.sort_keys`."""
    n_bins = workspace.n_items
    keys = workspace.sort_keys
    categories = _get_categories(workspace, candidate)
    for index in range(n_bins):
        key = np.rint(keys[index] * _KEY_SCALE)
        keys[index] = key if key == key else 0.0  # NaN, after an underflow, would leave part of `order` unwritten
    sort_by_key(workspace, n_bins)
    order = workspace.order
    for rank in range(n_bins):
        categories[order[rank]].branch = rank  # until the scan has determined the branch

    if workspace.node.uses_median:
        n_left_bins = _scan_samples_by_rank(workspace, candidate)
    else:
        bin_offsets = workspace.bin_offsets
        for rank in range(n_bins):
            order[rank] = bin_offsets[order[rank]]
        for rank in range(n_bins):
            bin_offsets[rank] = order[rank]
        n_left_bins = find_best_split(workspace, accumulate_bins, workspace.dominated_gain, candidate)
    for index in range(n_bins):
        categories[index].branch = categories[index].branch >= n_left_bins


@subroutine
def _scan_samples_by_rank(workspace: Workspace, candidate: Candidate) -> int:
    """Scan the samples, which a median needs, in order of their bins' ranks. Return the number of bins on the left.

    `workspace.codes` must have each sample's item index, or a higher one for an unscored missing value.
    """
    node = workspace.node
    n_bins = workspace.n_items
    categories = _get_categories(workspace, candidate)
    codes = workspace.codes
    for index in range(node.n_samples):
        codes[index] = categories[codes[index]].branch if codes[index] < n_bins else n_bins
    sort_by_code(workspace, node.n_samples, 0, n_bins)
    workspace.entries[node.n_samples] = -1
    workspace.sample_sums = node.sample_sums
    set_item_count(workspace, int(workspace.sum_scored[COUNT_OFFSET]))
    split_index = find_best_split(workspace, accumulate_samples, workspace.dominated_gain, candidate)
    return workspace.entries[split_index] >> 32


@subroutine
def _find_best_subset(workspace: Workspace, candidate: Candidate) -> None:
    """Try every subset of the bins, as bit masks in Gray code order.

    Each step adds one bin to the subset, or removes one, which is adding its negative. So the steps are the items.
    """
    n_sums = workspace.node.n_sums
    n_bins = workspace.n_items
    n_steps = (1 << (n_bins - 1)) - 1
    workspace.order = grow_buffer(workspace.order, 2 * n_bins)
    workspace.bin_offsets = grow_buffer(workspace.bin_offsets, n_steps)
    bins = workspace.bins
    bin_offsets = workspace.bin_offsets
    signed_offsets = workspace.order  # of each bin's negative, and then of the bin
    for index in range(n_bins):
        negative_offset = bin_offsets[n_bins - 1] + (index + 1) * n_sums
        signed_offsets[2 * index] = negative_offset
        signed_offsets[2 * index + 1] = bin_offsets[index]
        for offset in range(0, n_sums, LANE_COUNT):
            store_vector(bins, negative_offset + offset, -load_vector(bins, bin_offsets[index] + offset))
    for step in range(1, n_steps + 1):
        moved_index = count_bits(step & -step) - 1
        bin_offsets[step - 1] = signed_offsets[2 * moved_index + (((step ^ (step >> 1)) >> moved_index) & 1)]

    set_item_count(workspace, n_steps)
    best_step = find_best_split(workspace, accumulate_bins, workspace.dominated_gain, candidate)
    categories = _get_categories(workspace, candidate)
    for index in range(n_bins):
        categories[index].branch = ((best_step ^ (best_step >> 1)) >> index) & 1
    report_work(workspace, n_steps * n_sums)


@subroutine
def _project_on_principal_axis(workspace: Workspace) -> None:
    """Write to `sort_keys` the projection of each bin's class fractions on their first principal component.

    The component is found by power iteration.
    """
    n_sums = workspace.node.n_sums
    workspace.sort_keys = grow_buffer(workspace.sort_keys, workspace.n_items)
    totals = workspace.sum_scored
    axis = workspace.sum_buffer
    next_axis = workspace.sum_buffer[n_sums:]
    for offset in range(CLASS_OFFSET, n_sums):
        axis[offset] = 1 / np.sqrt(offset - CLASS_OFFSET + 2)  # not orthogonal to any simple contrast of classes
    for _ in range(_POWER_ITERATIONS):
        mean_projection = 0.0
        for offset in range(CLASS_OFFSET, n_sums):
            next_axis[offset] = 0.0
            mean_projection += axis[offset] * totals[offset]
        for index in range(workspace.n_items):
            sums = _get_bin(workspace, index)
            projection = 0.0
            for offset in range(CLASS_OFFSET, n_sums):
                projection += axis[offset] * sums[offset]
            projection = projection / sums[WEIGHT_OFFSET] - mean_projection / totals[WEIGHT_OFFSET]
            for offset in range(CLASS_OFFSET, n_sums):
                next_axis[offset] += projection * sums[offset]
            workspace.sort_keys[index] = projection
        report_work(workspace, workspace.n_items * n_sums)
        norm = 0.0
        for offset in range(CLASS_OFFSET, n_sums):
            norm += abs(next_axis[offset])
        if norm <= _MIN_RELATIVE_NORM * totals[WEIGHT_OFFSET]:
            return  # every category has the same class fractions
        for offset in range(CLASS_OFFSET, n_sums):
            axis[offset] = next_axis[offset] / norm
