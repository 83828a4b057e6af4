"""The kernel of C4.5's pessimistic pruning with subtree raising.

The recursion is an explicit stack of frames, so the kernel can return for Ctrl-C or for a larger buffer, and resume.
"""

import math
from typing import NamedTuple

from triarbor.engine.compiler.inlining import by_value_struct, inline_function
from triarbor.engine.compiler.jit import Record, kernel
from triarbor.engine.compiler.vectors import broadcast, get_lane
from triarbor.engine.criteria.base import compute_xlogx
from triarbor.engine.preprocessing.matrix import Matrix, get_value, prefetch_value
from triarbor.engine.pruning.linked_tree import NO_NODE
from triarbor.engine.pruning.pessimistic import (
    C45_TOLERANCE,
    MAKE_LEAF,
    RAISE_SUBTREE,
    compute_added_errors,
    get_weight_tolerance,
    select_pruning_action,
)
from triarbor.engine.pruning.pessimistic_workspace import (
    APPLY_ACTION,
    ESTIMATE_ERRORS,
    PRUNE_SUBTREE,
    START_RAISING,
    PruningWorkspace,
)
from triarbor.engine.records import MIN_BRANCH_FRACTION
from triarbor.model.layout import MULTIWAY
from triarbor.utils.arrays import Array, Float64Array

_MAX_ROWS_PER_CALL = 1 << 22
_FRAME_COST = 16  # the overhead of a frame, counted as this many rows
_PREFETCH_DISTANCE = 16  # in rows

# The results of `run_frames`.
STOPPED = 0  # the stack is empty, or _MAX_ROWS_PER_CALL is reached
NEEDS_FRAMES = 1
NEEDS_NODES = 2
NEEDS_ROWS = 3


@by_value_struct
class PruningInput(NamedTuple):
    """The training data and parameters, which the kernel only reads."""

    matrix: Matrix
    y: Array  # (n_samples,): class indices
    # If True, ESTIMATE_ERRORS routes only the rows that are new to a subtree, and adds them to its class weights.
    # That is valid only if no value is missing, since new rows change the fractions of rows with a missing value.
    is_incremental: bool
    confidence: float
    z: float  # the standard normal quantile of `1 - confidence`


@kernel
def run_frames(workspace: PruningWorkspace, data: PruningInput) -> int:
    """Pop and run frames, writing all of `workspace`. Return STOPPED, or which buffer the next frame needs enlarged."""
    state = workspace.state[0]
    frames = workspace.frames
    nodes = workspace.nodes
    max_child_count = len(workspace.branches)
    row_budget = _MAX_ROWS_PER_CALL
    while state.n_frames and row_budget > 0:
        frame = frames[state.n_frames - 1]
        row_count = frame.row_stop - frame.row_start + frame.extra_stop - frame.extra_start
        if state.n_frames + max_child_count + 2 > len(frames):
            return NEEDS_FRAMES
        if state.n_nodes + max_child_count > len(nodes):
            return NEEDS_NODES
        if frame.free_start + 2 * row_count > len(workspace.rows):  # one copy to merge, and one to partition
            return NEEDS_ROWS
        state.n_frames -= 1
        row_budget -= row_count + _FRAME_COST

        # The next push overwrites `frame`, so all of it is read here.
        task = frame.task
        node_id = frame.node_id
        start, stop, free_start = _merge_row_ranges(frame, workspace.rows)

        if task == START_RAISING:
            _push_frame(state, frames, APPLY_ACTION, node_id, start, stop, free_start)
            _start_raising(workspace, nodes[node_id], start, stop, free_start, data.is_incremental)
        elif task == APPLY_ACTION:
            if _apply_pruning_action(nodes, nodes[node_id], state.estimated_errors) == RAISE_SUBTREE:
                _push_frame(state, frames, PRUNE_SUBTREE, node_id, start, stop, free_start)
        else:
            is_leaf = node_id == NO_NODE or nodes[node_id].first_child == NO_NODE
            if task == PRUNE_SUBTREE or is_leaf:
                _evaluate_as_leaf(workspace, data, task, node_id, start, stop)
            if is_leaf:
                continue
            if task == PRUNE_SUBTREE:  # pushed before the children, so it runs after them
                _push_frame(state, frames, START_RAISING, node_id, start, stop, free_start)
            branch_count, missing_start = _partition_rows(workspace, data.matrix, node_id, start, stop, free_start)
            _push_children(workspace, task, node_id, branch_count, missing_start, stop, free_start)
    return STOPPED


@inline_function
def _push_frame(
    state: Record, frames: Array, task: int, node_id: int, start: int, stop: int, free_start: int
) -> Record:
    """Push and return a frame for the rows `start:stop`, with an empty extra range."""
    frame = frames[state.n_frames]
    frame.task = task
    frame.node_id = node_id
    frame.row_start = start
    frame.row_stop = stop
    frame.free_start = free_start
    frame.extra_fraction = 0.0
    frame.extra_start = 0
    frame.extra_stop = 0
    state.n_frames += 1
    return frame


@inline_function
def _merge_row_ranges(frame: Record, rows: Array) -> tuple[int, int, int]:
    """Return (start, stop, free_start) of one range with all the rows of `frame`. Two ranges are copied into one."""
    if frame.extra_fraction <= MIN_BRANCH_FRACTION or frame.extra_start == frame.extra_stop:
        return frame.row_start, frame.row_stop, frame.free_start
    cursor = frame.free_start
    ranges = ((frame.row_start, frame.row_stop, 1.0), (frame.extra_start, frame.extra_stop, frame.extra_fraction))
    for start, stop, fraction in ranges:
        for position in range(start, stop):
            row = rows[position]
            weight = row.weight * fraction
            copy = rows[cursor]
            copy.sample_index = row.sample_index
            copy.weight = weight
            cursor += 1
    return frame.free_start, cursor, cursor


@inline_function
def _evaluate_as_leaf(
    workspace: PruningWorkspace, data: PruningInput, task: int, node_id: int, start: int, stop: int
) -> None:
    """Estimate the errors of a leaf with the rows `start:stop`.

    ESTIMATE_ERRORS adds them to `state.estimated_errors`. PRUNE_SUBTREE stores them and the node's other statistics.
    """
    rows = workspace.rows
    class_sums = workspace.class_sums
    includes_node_rows = task == ESTIMATE_ERRORS and data.is_incremental and node_id != NO_NODE
    for label in range(len(class_sums)):
        class_sums[label] = workspace.class_weights[node_id, label] if includes_node_rows else 0.0
    for position in range(start, stop):
        class_sums[data.y[rows[position].sample_index]] += rows[position].weight
    weight, errors = _estimate_leaf_errors(class_sums, data)

    if task == ESTIMATE_ERRORS:
        if includes_node_rows:  # the sum already has the leaf's previous estimate
            errors -= workspace.nodes[node_id].subtree_errors
        workspace.state[0].estimated_errors += errors
        return
    node = workspace.nodes[node_id]
    node.row_start = start
    node.row_stop = stop
    node.weight = weight
    node.leaf_errors = errors
    node.subtree_errors = errors
    node.total_impurity = get_lane(compute_xlogx(broadcast(weight), 0.0), 0)
    for label in range(len(class_sums)):
        workspace.class_weights[node_id, label] = class_sums[label]
        node.total_impurity -= get_lane(compute_xlogx(broadcast(class_sums[label]), 0.0), 0)


@inline_function
def _estimate_leaf_errors(class_sums: Float64Array, data: PruningInput) -> tuple[float, float]:
    """Return the weight and the estimated errors of a leaf with the class weights `class_sums`."""
    weight = 0.0
    majority_weight = 0.0
    for label in range(len(class_sums)):
        weight += class_sums[label]
        majority_weight = max(majority_weight, class_sums[label])
    if weight < C45_TOLERANCE:
        return weight, 0.0
    errors = weight - majority_weight
    return weight, errors + compute_added_errors(weight, errors, data.confidence, data.z)


@inline_function
def _partition_rows(
    workspace: PruningWorkspace, matrix: Matrix, node_id: int, start: int, stop: int, free_start: int
) -> tuple[int, int]:
    """Group the rows `start:stop` by their branch at `node_id`, with a counting sort that puts missing values last.

    Write `branches` and `occupied_keys`. Return the number of occupied branches and the start of the missing values.
    """
    node = workspace.nodes[node_id]
    rows = workspace.rows
    branches = workspace.branches
    occupied_keys = workspace.occupied_keys
    missing_key = len(branches) - 1

    for position in range(start, stop):
        prefetch_value(matrix, rows[min(position + _PREFETCH_DISTANCE, stop - 1)].sample_index, node.feature)
        row = rows[position]
        value = get_value(matrix, row.sample_index, node.feature)
        weight = row.weight
        copy = rows[free_start + position - start]
        copy.sample_index = row.sample_index
        copy.weight = weight
        if math.isnan(value):
            key = missing_key
        elif node.kind == MULTIWAY:
            key = int(value)
        else:
            key = int(value > node.threshold)
        copy.branch_key = key

    branch_count = 0
    for position in range(free_start, free_start + stop - start):
        row = rows[position]
        branch = branches[row.branch_key]
        if branch.row_count == 0 and row.branch_key != missing_key:
            occupied_keys[branch_count] = row.branch_key
            branch.weight = 0.0
            branch.child_id = NO_NODE
            branch_count += 1
        branch.row_count += 1
        branch.weight += row.weight

    missing_start = start
    for index in range(branch_count):
        branch = branches[occupied_keys[index]]
        branch.cursor = missing_start
        missing_start += branch.row_count
    branches[missing_key].cursor = missing_start
    branches[missing_key].row_count = 0

    for position in range(free_start, free_start + stop - start):
        row = rows[position]
        branch = branches[row.branch_key]
        weight = row.weight
        rows[branch.cursor].sample_index = row.sample_index
        rows[branch.cursor].weight = weight
        branch.cursor += 1
    return branch_count, missing_start


@inline_function
def _push_children(
    workspace: PruningWorkspace,
    task: int,
    node_id: int,
    branch_count: int,
    missing_start: int,
    missing_stop: int,
    free_start: int,
) -> None:
    """Push `task` for each branch that `_partition_rows` filled, with its fraction of the rows with a missing value."""
    state = workspace.state[0]
    nodes = workspace.nodes
    branches = workspace.branches
    occupied_keys = workspace.occupied_keys
    node = nodes[node_id]

    child_id = node.first_child
    while child_id != NO_NODE:
        child = nodes[child_id]
        branches[child.branch_key].child_id = child_id
        if task == PRUNE_SUBTREE:  # raising gives the children a new parent
            child.parent = node_id
        child_id = child.next_sibling

    known_weight = 0.0
    for index in range(branch_count):
        known_weight += branches[occupied_keys[index]].weight

    for index in range(branch_count):
        branch = branches[occupied_keys[index]]
        if branch.child_id == NO_NODE and task == PRUNE_SUBTREE:  # an empty branch has received rows
            branch.child_id = state.n_nodes
            state.n_nodes += 1
            leaf = nodes[branch.child_id]
            leaf.branch_key = occupied_keys[index]
            leaf.parent = node_id
            leaf.first_child = NO_NODE
            leaf.next_sibling = node.first_child
            node.first_child = branch.child_id
        start = branch.cursor - branch.row_count
        frame = _push_frame(state, workspace.frames, task, branch.child_id, start, branch.cursor, free_start)
        frame.extra_start = missing_start
        frame.extra_stop = missing_stop
        frame.extra_fraction = branch.weight / known_weight
        branch.row_count = 0


@inline_function
def _start_raising(
    workspace: PruningWorkspace, node: Record, start: int, stop: int, free_start: int, is_incremental: bool
) -> None:
    """Push the frame that estimates the errors of the largest child of `node` on all of its rows, `start:stop`."""
    state = workspace.state[0]
    _summarize_children(workspace.nodes, node)
    largest_child = workspace.nodes[node.largest_child]
    if largest_child.first_child == NO_NODE:  # raising a leaf makes the node a leaf
        state.estimated_errors = node.leaf_errors
        return
    frame = _push_frame(state, workspace.frames, ESTIMATE_ERRORS, node.largest_child, start, stop, free_start)
    state.estimated_errors = 0.0
    if is_incremental:  # only the rows before and after the child's range are new to it
        state.estimated_errors = largest_child.subtree_errors
        frame.row_stop = largest_child.row_start
        frame.extra_start = largest_child.row_stop
        frame.extra_stop = stop
        frame.extra_fraction = 1.0


@inline_function
def _summarize_children(nodes: Array, node: Record) -> None:
    """Set `node.subtree_errors` and `node.largest_child`. A tie in weight goes to the highest branch key."""
    node.subtree_errors = 0.0
    node.largest_child = node.first_child
    child_id = node.first_child
    while child_id != NO_NODE:
        child = nodes[child_id]
        node.subtree_errors += child.subtree_errors
        if child.weight > nodes[node.largest_child].weight:
            node.largest_child = child_id
        child_id = child.next_sibling

    min_tied_weight = nodes[node.largest_child].weight - get_weight_tolerance(node.weight)
    child_id = node.first_child
    while child_id != NO_NODE:
        child = nodes[child_id]
        if child.weight > min_tied_weight and child.branch_key > nodes[node.largest_child].branch_key:
            node.largest_child = child_id
        child_id = child.next_sibling


@inline_function
def _apply_pruning_action(nodes: Array, node: Record, raised_errors: float) -> int:
    """Make `node` a leaf, keep it, or give it the split and children of its largest child. Return the action."""
    action = select_pruning_action(node.leaf_errors, node.subtree_errors, raised_errors, node.weight)
    if action == MAKE_LEAF:
        node.first_child = NO_NODE
        node.subtree_errors = node.leaf_errors
    elif action == RAISE_SUBTREE:
        child_id = node.first_child
        while child_id != NO_NODE:
            nodes[child_id].parent = NO_NODE
            child_id = nodes[child_id].next_sibling
        largest_child = nodes[node.largest_child]
        node.feature = largest_child.feature
        node.kind = largest_child.kind
        node.threshold = largest_child.threshold
        node.first_child = largest_child.first_child
    return action
