"""Moving the samples of a boosted tree's split node to its children, shard by shard."""

import numpy as np

from triarbor.engine.boosting.histograms import release_histogram
from triarbor.engine.boosting.samples import GradientSamples, count_samples, get_range, get_segment_rows
from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.scatter import partition_items
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.team import run_team_tasks
from triarbor.engine.growth.grower import choose_majority_branch
from triarbor.engine.growth.state import Grower
from triarbor.engine.growth.tree_buffers import append_condition
from triarbor.engine.preprocessing.binning import MAX_BINS
from triarbor.engine.preprocessing.feature_index import get_feature_codes
from triarbor.engine.records import UNDECIDED, Candidate, NodeState
from triarbor.model.layout import LESS_EQUAL


@inline_function
def reserve_boosted_nodes(samples: GradientSamples, n_nodes: int) -> None:
    samples.nodes = grow_buffer(samples.nodes, n_nodes)
    samples.ranges = grow_buffer(samples.ranges, 4 * samples.n_shards * n_nodes)


@subroutine
def partition_node(samples: GradientSamples, grower: Grower, state: NodeState, split: Candidate) -> int:
    """The `partition_node` of a boosted tree."""
    tree = grower.tree
    reserve_boosted_nodes(samples, tree.n_nodes)
    parent = samples.nodes[state.node_id]
    left = samples.nodes[tree.n_nodes - 2]
    right = samples.nodes[tree.n_nodes - 1]
    left.gradient_sum = parent.left_gradient_sum
    left.packed_hessian_sum = parent.left_packed_hessian_sum
    right.gradient_sum = parent.gradient_sum - left.gradient_sum
    right.packed_hessian_sum = parent.packed_hessian_sum - left.packed_hessian_sum
    release_histogram(samples, samples.reusable_histogram)
    samples.reusable_histogram = parent.histogram
    samples.reusable_node_id = state.node_id
    samples.parent_id = state.node_id
    samples.split_feature = split.feature

    n_left = count_samples(grower.node, left)
    left.weight = n_left
    right.weight = count_samples(grower.node, right)
    default_branch = split.default_branch
    if len(samples.row_weights):  # no training sample takes a default branch that was not learned
        _fill_branch_table(samples, split, max(default_branch, 0))
        _weigh_children(samples)
    if default_branch == UNDECIDED:
        default_branch = choose_majority_branch(left.weight, right.weight)
    _fill_branch_table(samples, split, default_branch)
    run_team_tasks(samples.team, _partition_shard, samples, samples.n_shards)

    threshold = np.nan
    if split.kind == LESS_EQUAL:
        threshold = samples.features.bin_thresholds[split.feature * MAX_BINS + parent.max_left_code]
    append_condition(tree, split, threshold)
    grower.child_starts[0] = state.start  # these positions only order the nodes
    grower.child_starts[1] = state.start + n_left
    grower.child_starts[2] = state.stop
    return default_branch


@subroutine
def _fill_branch_table(samples: GradientSamples, split: Candidate, default_branch: int) -> None:
    samples.goes_right = grow_buffer(samples.goes_right, MAX_BINS)
    goes_right = samples.goes_right
    missing_code = samples.features.index.feature_infos[split.feature].n_values
    max_left_code = samples.nodes[samples.parent_id].max_left_code
    is_numeric = split.kind == LESS_EQUAL
    for code in range(missing_code):
        goes_right[code] = int(code > max_left_code) if is_numeric else default_branch
    goes_right[missing_code] = default_branch
    for index in range(split.n_categories):
        category = samples.tree.categories[split.first_category + index]
        goes_right[category.code] = category.branch


@subroutine
def _weigh_children(samples: GradientSamples) -> None:
    """Write the `weight` of the two newest nodes. It is summed on one thread, so that its order is fixed."""
    codes = get_feature_codes(samples.features.index, samples.split_feature)
    goes_right = samples.goes_right
    row_weights = samples.row_weights
    left_weight = 0.0
    right_weight = 0.0
    for shard in range(samples.n_shards):
        rows = get_segment_rows(samples, samples.parent_id, 2 * shard)
        for position in range(len(rows)):
            branch = goes_right[codes[rows[position]]]
            left_weight += row_weights[rows[position]] * (1.0 - branch)
            right_weight += row_weights[rows[position]] * branch
    samples.nodes[samples.tree.n_nodes - 2].weight = left_weight
    samples.nodes[samples.tree.n_nodes - 1].weight = right_weight


@subroutine
def _partition_shard(samples: GradientSamples, _thread_index: int, shard: int) -> None:
    codes = get_feature_codes(samples.features.index, samples.split_feature)
    goes_right = samples.goes_right
    for segment in range(2 * shard, 2 * shard + 2):
        start = get_range(samples, samples.parent_id, segment)[0]
        rows = get_segment_rows(samples, samples.parent_id, segment)
        branches = samples.branches[start:]
        for position in range(len(rows)):
            branches[position] = goes_right[codes[rows[position]]]
        n_left = len(rows) - partition_items(rows, branches, len(rows), samples.row_buffer[start:])
        left_range = get_range(samples, samples.tree.n_nodes - 2, segment)
        right_range = get_range(samples, samples.tree.n_nodes - 1, segment)
        left_range[0] = start
        left_range[1] = start + n_left
        right_range[0] = start + n_left
        right_range[1] = start + len(rows)
