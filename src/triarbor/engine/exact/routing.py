"""The branches that a split gives the samples of its node."""

import numpy as np

from triarbor.engine.compiler.buffers import clear_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import select_branchless
from triarbor.engine.compiler.structs import Int32View
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.exact.samples import ExactSamples, get_weights
from triarbor.engine.growth.state import Grower
from triarbor.engine.growth.tree_buffers import TreeBuffers, append_condition
from triarbor.engine.preprocessing.feature_index import FeatureIndex, get_feature_codes, read_code
from triarbor.engine.preprocessing.matrix import prefetch_view_value, read_value
from triarbor.engine.preprocessing.thresholds import compute_threshold
from triarbor.engine.records import UNDECIDED, Candidate, NodeState
from triarbor.engine.splitting.sample_sums import get_weight
from triarbor.model.layout import GREATER

_ROW_MASK = 0xFFFFFFFF
_PREFETCH_DISTANCE = 8  # thresholds


@inline_function
def route_samples(
    samples: ExactSamples, grower: Grower, state: NodeState, split: Candidate, branches: Int32View
) -> int:
    """Write each sample's branch, or UNDECIDED, to `branches`, and return the number of undecided samples.

    The categories of `split` must be in `grower.tree`. A threshold also writes `samples.left_row` and `right_row`.
    """
    if split.kind <= GREATER:
        return _route_by_threshold(samples, grower, state, split, branches)
    return _route_by_category(samples, grower, state, split, branches)


@inline_function
def _get_source_row(samples: ExactSamples, row: int) -> int:
    return samples.source_rows[row] if len(samples.source_rows) else row


@subroutine
def append_routed_condition(samples: ExactSamples, tree: TreeBuffers, split: Candidate) -> None:
    """Append the condition of the split that last routed samples. `write_thresholds` completes it."""
    if split.kind <= GREATER and samples.right_row >= 0:
        samples.pending_thresholds = grow_buffer(samples.pending_thresholds, samples.n_pending_thresholds + 1)
        pending = samples.pending_thresholds[samples.n_pending_thresholds]
        samples.n_pending_thresholds += 1
        pending.condition_index = tree.n_conditions
        pending.feature = split.feature
        pending.left_row = samples.left_row
        pending.right_row = samples.right_row
    # An infinite threshold separates the known from the missing values.
    append_condition(tree, split, np.inf if split.kind <= GREATER else np.nan)


@subroutine
def write_thresholds(samples: ExactSamples, tree: TreeBuffers, features: FeatureIndex) -> None:
    """Compute the pending thresholds. `features` is the whole table's index."""
    count = samples.n_pending_thresholds
    for index in range(count):
        upcoming = samples.pending_thresholds[min(index + _PREFETCH_DISTANCE, count - 1)]
        prefetch_view_value(features.matrix, upcoming.left_row, upcoming.feature)
        prefetch_view_value(features.matrix, upcoming.right_row, upcoming.feature)
        pending = samples.pending_thresholds[index]
        lower_value = read_value(features.matrix, pending.left_row, pending.feature)
        upper_value = read_value(features.matrix, pending.right_row, pending.feature)
        threshold = compute_threshold(lower_value, upper_value, features.roundings[pending.feature])
        tree.conditions[pending.condition_index].threshold = threshold
    samples.n_pending_thresholds = 0


@subroutine
def _route_by_threshold(
    samples: ExactSamples, grower: Grower, state: NodeState, split: Candidate, branches: Int32View
) -> int:
    features = grower.node.features
    feature_info = features.feature_infos[split.feature]
    code_shift = feature_info.code_shift
    code_mask = feature_info.code_mask
    missing_code = feature_info.n_values
    codes = get_feature_codes(features, split.feature)
    rows = samples.rows[state.start :]
    kind = split.kind  # GREATER swaps the two branches
    # As unsigned numbers, the smallest distance from the boundary is just to its right, and the largest to its left.
    boundary = (split.left_code + 1) << 32
    min_distance = np.uint64(-1)
    max_distance = np.uint64(0)
    n_undecided = 0
    for index in range(state.stop - state.start):
        row = rows[index]
        code = read_code(codes, row, code_shift, code_mask)
        distance = ((code << 32) | row) - boundary
        min_distance = min(min_distance, np.uint64(distance))
        max_distance = max(max_distance, np.uint64(distance))
        branches[index] = select_branchless(code == missing_code, UNDECIDED, (distance >= 0) ^ kind)
        n_undecided += code == missing_code

    right_entry = int(np.int64(min_distance)) + boundary
    samples.left_row = _get_source_row(samples, int(np.int64(max_distance)) & _ROW_MASK)
    samples.right_row = -1 if right_entry >> 32 == missing_code else _get_source_row(samples, right_entry & _ROW_MASK)
    return n_undecided


@subroutine
def _route_by_category(
    samples: ExactSamples, grower: Grower, state: NodeState, split: Candidate, branches: Int32View
) -> int:
    features = grower.node.features
    feature_info = features.feature_infos[split.feature]
    n_initialized = len(samples.branch_by_code)
    samples.branch_by_code = grow_buffer(samples.branch_by_code, feature_info.n_values + 1)
    branch_by_code = samples.branch_by_code
    for code in range(n_initialized, len(branch_by_code)):
        branch_by_code[code] = UNDECIDED

    categories = grower.tree.categories[split.first_category :]
    for index in range(split.n_categories):
        branch_by_code[categories[index].code] = categories[index].branch
    code_shift = feature_info.code_shift
    code_mask = feature_info.code_mask
    codes = get_feature_codes(features, split.feature)
    rows = samples.rows[state.start :]
    n_undecided = 0
    for index in range(state.stop - state.start):
        branch = branch_by_code[read_code(codes, rows[index], code_shift, code_mask)]
        branches[index] = branch
        n_undecided += branch < 0
    for index in range(split.n_categories):
        branch_by_code[categories[index].code] = UNDECIDED
    return n_undecided


@subroutine
def count_branches(samples: ExactSamples, state: NodeState, n_branches: int) -> None:
    """Write `child_counts` and `child_weights` for the samples that have a branch in `samples.branches`."""
    samples.child_counts = grow_buffer(samples.child_counts, n_branches)
    samples.child_weights = grow_buffer(samples.child_weights, n_branches)
    counts = samples.child_counts
    child_weights = samples.child_weights
    clear_items(counts, n_branches)
    clear_items(child_weights, n_branches)
    branches = samples.branches
    weights = get_weights(samples, state.start)
    for index in range(state.stop - state.start):
        branch = branches[index]
        counts[max(branch, 0)] += branch >= 0  # branchless
        child_weights[max(branch, 0)] += get_weight(weights, index) * (branch >= 0)
