"""Finding the samples that are worth sorting, from a histogram whose bins hold many codes each.

The criterion bounds the gain of the splits within each bin. Only the *promising* bins, whose bound reaches the best
gain that is known, can hold the best split. Each run of other bins is replaced by its sums, as if it were one sample.
"""

import numpy as np

from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.scatter import list_flagged_indices
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT, load_vector, make_vector, store_vector
from triarbor.engine.records import CLASS_OFFSET, COUNT_OFFSET, SQUARES_OFFSET, WEIGHT_OFFSET
from triarbor.engine.splitting.histogram import initialize_bin_scan
from triarbor.engine.splitting.sample_sums import compute_sample_sums
from triarbor.engine.splitting.scan import (
    LEFT_BRANCH,
    RIGHT_BRANCH,
    accumulate_bins,
    get_first_missing_branch,
    get_near_tie_margin,
)
from triarbor.engine.splitting.state import Workspace


@subroutine
def bound_bin_gains(workspace: Workspace, last_bin_is_missing: bool) -> float:
    """Write `gain_bounds` for the bins that are the items, and return the gain of the best split between two."""
    node = workspace.node
    initialize_bin_scan(workspace, last_bin_is_missing)
    n_items = workspace.n_items
    workspace.gain_bounds = grow_buffer(workspace.gain_bounds, n_items + LANE_COUNT)
    workspace.sort_keys = grow_buffer(workspace.sort_keys, n_items + LANE_COUNT)
    bounds = workspace.gain_bounds
    squares = workspace.sort_keys
    bins = workspace.bins
    bin_offsets = workspace.bin_offsets
    for index in range(n_items):
        bounds[index] = -np.inf
        squares[index] = bins[bin_offsets[index] + SQUARES_OFFSET]
    best_gain = -np.inf
    for missing_branch in range(get_first_missing_branch(workspace), RIGHT_BRANCH + 1):
        workspace.missing_left_fraction = 1.0 if missing_branch == LEFT_BRANCH else 0.0
        accumulate_bins(workspace)
        best_gain = max(best_gain, node.score_splits(node.criterion_parameter, workspace, n_items))
        node.bound_gains(node.criterion_parameter, workspace, n_items)
    return best_gain


@subroutine
def mark_promising_bins(workspace: Workspace, min_code: int, shift: int, n_bins: int, has_missing: bool) -> bool:
    """Write `is_promising`, and return whether the feature must be searched further.

    Call `build_histogram` first, with the same arguments.
    """
    node = workspace.node
    # `dominated_gain` depends on the threads' timing. It may reject the feature, but must not select among the bins,
    # because the selection determines the order of summation, and so the last bits of the gain.
    slack = get_near_tie_margin(node)
    min_bound = max(bound_bin_gains(workspace, has_missing), node.min_gain) - slack
    min_useful_bound = max(min_bound, workspace.dominated_gain - slack)
    if node.needs_child_statistics and get_first_missing_branch(workspace) == RIGHT_BRANCH:
        if _get_max_bound(workspace) < min_useful_bound and not node.compute_split_information:
            return False
        node.tighten_class_bounds(node.criterion_parameter, workspace, min_bound)
    if node.compute_split_information:
        _unbound_outer_bins(workspace)
    if _get_max_bound(workspace) < min_useful_bound:
        return False

    workspace.is_promising = grow_buffer(workspace.is_promising, n_bins)
    is_promising = workspace.is_promising
    is_promising[n_bins - 1] = 0  # the bin of any missing values
    bounds = workspace.gain_bounds
    bin_codes = workspace.bin_codes
    for index in range(workspace.n_items):
        is_promising[(bin_codes[index] - min_code) >> shift] = bounds[index] >= min_bound
    return True


@inline_function
def _get_max_bound(workspace: Workspace) -> float:
    bounds = workspace.gain_bounds
    max_bound = -np.inf
    for index in range(workspace.n_items):
        max_bound = max(max_bound, bounds[index])
    return max_bound


@subroutine
def _unbound_outer_bins(workspace: Workspace) -> None:
    """Make promising each bin in which a threshold may leave a child too small, since C4.5 counts the allowed ones."""
    min_weight = workspace.min_child_weight
    min_count = workspace.node.min_samples_leaf
    max_weight = workspace.sum_scored[WEIGHT_OFFSET] - min_weight
    max_count = workspace.sum_scored[COUNT_OFFSET] - min_count
    for index in range(workspace.n_items):
        is_left = workspace.left_weights[index] < min_weight or workspace.left_counts[index] < min_count
        is_right = workspace.left_weights[index + 1] > max_weight or workspace.left_counts[index + 1] > max_count
        if is_left or is_right:
            workspace.gain_bounds[index] = np.inf


@subroutine
def count_distinct_codes(workspace: Workspace, n_samples: int, max_code: int) -> int:
    """Return the number of distinct values in `workspace.codes[:n_samples]`, in a time independent of `max_code`."""
    workspace.bucket_offsets = grow_buffer(workspace.bucket_offsets, max_code + 1)
    last_indices = workspace.bucket_offsets
    codes = workspace.codes
    for index in range(n_samples):
        last_indices[codes[index]] = index
    n_distinct = 0
    for index in range(n_samples):
        n_distinct += last_indices[codes[index]] == index
    return n_distinct


@subroutine
def select_promising_samples(workspace: Workspace, min_code: int, shift: int) -> int:
    """Replace the samples in `codes` by those that the scan needs, and return their number.

    This follows `mark_promising_bins`, and also writes `sample_sums` and `class_offsets`.
    """
    node = workspace.node
    is_promising = workspace.is_promising
    bin_codes = workspace.bin_codes
    selected_samples = workspace.destinations
    codes = workspace.codes
    for index in range(node.n_samples):
        selected_samples[index] = is_promising[(codes[index] - min_code) >> shift]
    n_selected = list_flagged_indices(selected_samples, node.n_samples, selected_samples)

    max_count = n_selected + min(workspace.n_items * node.n_sums, node.n_samples - n_selected)
    workspace.selected_sums = grow_buffer(workspace.selected_sums, LANE_COUNT * max_count)
    workspace.selected_class_offsets = grow_buffer(workspace.selected_class_offsets, max_count)
    workspace.sample_sums = workspace.selected_sums
    workspace.class_offsets = workspace.selected_class_offsets
    for index in range(n_selected):
        sample = selected_samples[index]
        codes[index] = codes[sample]
        store_vector(workspace.sample_sums, LANE_COUNT * index, compute_sample_sums(node, sample))
        if node.n_sums > CLASS_OFFSET:
            workspace.class_offsets[index] = node.class_offsets[sample]

    index = 0
    while index < workspace.n_items:
        start = index
        while index < workspace.n_items and not is_promising[(bin_codes[index] - min_code) >> shift]:
            index += 1
        if index > start:
            n_selected = _append_run(workspace, start, index, bin_codes[index - 1] + (1 << shift) - 1, n_selected)
        index += 1
    return n_selected


@inline_function
def _append_run(workspace: Workspace, start: int, stop: int, code: int, n_selected: int) -> int:
    """Append the items from `start` to `stop` as one sample, or one per class, and return the new number of samples."""
    n_sums = workspace.node.n_sums
    bins = workspace.bins
    bin_offsets = workspace.bin_offsets
    run_sums = workspace.sum_buffer
    for offset in range(0, n_sums, LANE_COUNT):
        sums = load_vector(bins, bin_offsets[start] + offset)
        for index in range(start + 1, stop):
            sums += load_vector(bins, bin_offsets[index] + offset)
        store_vector(run_sums, offset, sums)
    if n_sums == CLASS_OFFSET:
        store_vector(workspace.sample_sums, LANE_COUNT * n_selected, load_vector(run_sums, 0))
        workspace.codes[n_selected] = code
        return n_selected + 1

    count = run_sums[COUNT_OFFSET]
    for offset in range(CLASS_OFFSET, n_sums):
        if run_sums[offset] > 0:
            store_vector(workspace.sample_sums, LANE_COUNT * n_selected, make_vector(count, run_sums[offset], 0.0, 0.0))
            workspace.class_offsets[n_selected] = offset
            workspace.codes[n_selected] = code
            count = 0.0
            n_selected += 1
    return n_selected
