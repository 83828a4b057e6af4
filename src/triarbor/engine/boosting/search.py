"""Summarizing a node of a boosted tree, and searching its histogram with the common scan."""

import math

from triarbor.engine.boosting.histograms import (
    FEATURE_HISTOGRAM_SIZE,
    get_histogram,
    release_histogram,
    should_keep_histogram,
    take_node_histogram,
)
from triarbor.engine.boosting.samples import NO_HISTOGRAM, GradientSamples, get_segment_rows, unpack_sums
from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import load_packed_pairs
from triarbor.engine.compiler.jit import Record
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT, store_vector
from triarbor.engine.growth.splitter import choose_split
from triarbor.engine.growth.state import Grower
from triarbor.engine.preprocessing.binning import MAX_BINS
from triarbor.engine.records import (
    CLASS_OFFSET,
    COUNT_OFFSET,
    RELATIVE_GAIN_TOLERANCE,
    STATISTIC_OFFSET,
    WEIGHT_OFFSET,
    Candidate,
    NodeState,
)
from triarbor.engine.splitting.histogram import search_bins
from triarbor.engine.splitting.scan import LEFT_BRANCH, find_best_split, initialize_scan
from triarbor.engine.splitting.state import Workspace, report_work, reserve_bins, set_item_count
from triarbor.model.layout import LESS_EQUAL
from triarbor.utils.arrays import Array


@subroutine
def summarize_node(samples: GradientSamples, grower: Grower, state: NodeState) -> None:
    """The `summarize_node` of a boosted tree. The value is the Newton step."""
    node = grower.node
    boosted_node = samples.nodes[state.node_id]
    boosted_node.histogram = NO_HISTOGRAM
    node.sum_total = grow_buffer(node.sum_total, CLASS_OFFSET)
    sums = node.sum_total
    store_vector(sums, 0, unpack_sums(node, boosted_node.gradient_sum, boosted_node.packed_hessian_sum))
    summary = grower.tree.nodes[state.node_id]
    summary.n_samples = int(sums[COUNT_OFFSET])
    summary.weight = boosted_node.weight
    impurity = samples.chance_gain * sums[COUNT_OFFSET]
    summary.total_impurity = 0.0 if _is_pure(samples, state.node_id, RELATIVE_GAIN_TOLERANCE * impurity) else impurity
    grower.tree.values[state.node_id] = sums[STATISTIC_OFFSET] / (sums[WEIGHT_OFFSET] + node.criterion_parameter)


@inline_function
def _is_pure(samples: GradientSamples, node_id: int, tolerance: float) -> bool:
    """Return whether all samples need the same Newton step, so that no subtree can gain. One sample usually tells."""
    node = samples.node
    step = node.sum_total[STATISTIC_OFFSET] / node.sum_total[WEIGHT_OFFSET]
    max_gain = 0.0
    for shard in range(samples.n_shards):
        rows = get_segment_rows(samples, node_id, 2 * shard)
        for position in range(len(rows)):
            pair = samples.gradient_pairs[2 * rows[position] :]
            hessian = (pair[1] >> node.count_bits) * node.hessian_unit
            excess = pair[0] * node.gradient_unit - step * hessian
            max_gain += excess * excess / hessian
            if max_gain > tolerance:
                return False
    return True


@subroutine
def search_node(samples: GradientSamples, grower: Grower, state: NodeState) -> int:
    """The `search_node` of a boosted tree."""
    node = grower.node
    summary = grower.tree.nodes[state.node_id]
    histogram_index = take_node_histogram(samples, state.node_id)
    report_work(grower.workspace, summary.n_samples * node.features.n_features)
    node.gradient_histogram = get_histogram(samples, histogram_index)
    node.mean_scale = math.sqrt(summary.total_impurity / node.sum_total[WEIGHT_OFFSET])
    best_index = choose_split(grower, state)
    if best_index >= 0:
        boosted_node = samples.nodes[state.node_id]
        _sum_left_child(grower, node.candidates[best_index], boosted_node)
        if should_keep_histogram(samples, summary.n_samples):
            boosted_node.histogram = histogram_index
            return best_index
    release_histogram(samples, histogram_index)
    return best_index


@inline_function
def _sum_left_child(grower: Grower, split: Candidate, boosted_node: Record) -> None:
    """Write the sums of the left child of `split` to `boosted_node` and, for a threshold, its `max_left_code`."""
    node = grower.node
    bins = node.gradient_histogram[split.feature * FEATURE_HISTOGRAM_SIZE :]
    missing_code = node.features.feature_infos[split.feature].n_values
    gradient_sum = bins[2 * missing_code] * (split.default_branch == LEFT_BRANCH)
    packed_hessian_sum = bins[2 * missing_code + 1] * (split.default_branch == LEFT_BRANCH)
    if split.kind == LESS_EQUAL:
        for code in range(split.left_code + 1):
            gradient_sum += bins[2 * code]
            packed_hessian_sum += bins[2 * code + 1]
        # Of the thresholds that split the node's samples identically, the middle one generalizes best.
        right_code = _skip_empty_bins(bins, split.left_code + 1, missing_code, 1)
        middle_code = (split.left_code + right_code - 1) // 2
        boosted_node.max_left_code = middle_code if right_code < missing_code else missing_code - 1
    for index in range(split.n_categories):
        category = node.categories[split.first_category + index]
        gradient_sum += bins[2 * category.code] * (category.branch == LEFT_BRANCH)
        packed_hessian_sum += bins[2 * category.code + 1] * (category.branch == LEFT_BRANCH)
    boosted_node.left_gradient_sum = gradient_sum
    boosted_node.left_packed_hessian_sum = packed_hessian_sum


@inline_function
def _skip_empty_bins(bins: Array, code: int, stop_code: int, step: int) -> int:
    while code != stop_code and not bins[2 * code + 1]:
        code += step
    return code


@subroutine
def search_feature(workspace: Workspace, candidate: Candidate) -> None:
    """The `search_feature` of a boosted tree."""
    node = workspace.node
    feature_info = node.features.feature_infos[candidate.feature]
    missing_code = feature_info.n_values
    bins = node.gradient_histogram[candidate.feature * FEATURE_HISTOGRAM_SIZE :]
    first_code = _skip_empty_bins(bins, 0, missing_code, 1)
    last_code = _skip_empty_bins(bins, missing_code - 1, first_code - 1, -1)
    if last_code - first_code + (bins[2 * missing_code + 1] > 0) < 1:
        candidate.is_constant = True
        return
    if feature_info.is_categorical:
        _unpack_bins(workspace, candidate)
        search_bins(workspace, candidate)
        return

    store_vector(workspace.sum_missing, 0, unpack_sums(node, bins[2 * missing_code], bins[2 * missing_code + 1]))
    initialize_scan(workspace)
    workspace.integer_bins = bins[2 * first_code : 2 * (missing_code + 1)]
    set_item_count(workspace, last_code + 1 - first_code)  # an empty bin repeats a gain, and a tie goes to the first
    split_index = find_best_split(workspace, _accumulate_integer_bins, workspace.dominated_gain, candidate)
    if split_index:
        candidate.left_code = first_code + split_index - 1


@subroutine
def _unpack_bins(workspace: Workspace, candidate: Candidate) -> None:
    """Make the non-empty bins of the candidate's feature the items."""
    node = workspace.node
    bins = node.gradient_histogram[candidate.feature * FEATURE_HISTOGRAM_SIZE :]
    reserve_bins(workspace, MAX_BINS)
    n_items = 0
    for code in range(node.features.feature_infos[candidate.feature].n_values + 1):
        store_vector(workspace.bins, LANE_COUNT * n_items, unpack_sums(node, bins[2 * code], bins[2 * code + 1]))
        workspace.bin_offsets[n_items] = LANE_COUNT * n_items
        workspace.bin_codes[n_items] = code
        n_items += bins[2 * code + 1] > 0  # branchless
    set_item_count(workspace, n_items)


@subroutine
def _accumulate_integer_bins(workspace: Workspace) -> None:
    """The `ItemAccumulator` for `integer_bins`, whose last bin holds the missing values."""
    node = workspace.node
    n_items = workspace.n_items
    bins = workspace.integer_bins
    workspace.cumulative_bins = grow_buffer(workspace.cumulative_bins, 2 * (MAX_BINS + LANE_COUNT))
    cumulative_bins = workspace.cumulative_bins
    has_missing_left = workspace.missing_left_fraction > 0
    gradient_sum = bins[len(bins) - 2] * has_missing_left
    packed_hessian_sum = bins[len(bins) - 1] * has_missing_left
    for index in range(n_items):
        gradient_sum += bins[2 * index]
        packed_hessian_sum += bins[2 * index + 1]
        cumulative_bins[2 * index] = gradient_sum
        cumulative_bins[2 * index + 1] = packed_hessian_sum

    left_counts = workspace.left_counts
    left_weights = workspace.left_weights
    left_statistics = workspace.left_statistics
    gradient_unit = node.gradient_unit
    hessian_unit = node.hessian_unit
    count_bits = node.count_bits
    for index in range(0, n_items, LANE_COUNT):
        gradients, hessians, counts = load_packed_pairs(cumulative_bins, 2 * index, count_bits)
        store_vector(left_counts, index + 1, counts)
        store_vector(left_weights, index + 1, hessians * hessian_unit)
        store_vector(left_statistics, index + 1, gradients * gradient_unit)
    workspace.scored_statistic = workspace.sum_scored[STATISTIC_OFFSET]
