"""The kernels that route rows from the root of a tree to the nodes where they stop."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import select_branchless
from triarbor.engine.compiler.jit import kernel
from triarbor.engine.prediction.flat_nodes import FlatNodes
from triarbor.engine.prediction.routing import select_branch
from triarbor.engine.preprocessing.matrix import Matrix, get_value
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, Int32Array, Int64Array

BLOCK_SIZE = 128  # rows that traverse a tree together, one per lane, so that their loads overlap
_STEPS_PER_COMPACTION = 4  # the lanes advance this many times before the finished ones are removed
_MIN_ASSIGNMENTS_PER_BATCH = 1 << 16
_MAX_CATEGORY_CODE = 1e9  # a larger value, or NaN, is not converted to an integer


class InfiniteValueError(Exception):
    """The input of a prediction contains an infinite value."""


class LeafAssignments(NamedTuple):
    """The nodes where rows stop, in three arrays of shape (n_assignments,).

    A row that is distributed fractionally has several consecutive assignments, whose fractions sum to 1.
    """

    sample_indices: Array
    node_ids: Array
    fractions: Array

    @property
    def sample_offsets(self) -> Int64Array:
        """The index of each row's first assignment."""
        return np.flatnonzero(np.diff(self.sample_indices, prepend=-1))

    def iter_ancestors(self, tree: Tree) -> Iterator["LeafAssignments"]:
        """Yield these assignments, then those to their nodes' parents, and so on up to the root of `tree`."""
        sample_indices, node_ids, fractions = self
        while len(sample_indices):
            yield LeafAssignments(sample_indices, node_ids, fractions)
            non_root_indices = node_ids.nonzero()[0]
            sample_indices = sample_indices[non_root_indices]
            node_ids = tree.parent[node_ids[non_root_indices]]
            fractions = fractions[non_root_indices]


def apply_trees(
    flat_nodes: FlatNodes,
    root_ids: Int64Array,
    matrix: Matrix,
    n_features: int,
    rows: slice,
    node_ids: Int64Array,
    row_offset: int,
) -> None:
    """Write the node where each of `rows` stops in each tree to `node_ids[tree_index, row - row_offset]`.

    A row stops at a leaf, at an empty branch, or at the node that distributes it fractionally. Raise InfiniteValueError
    if one of `rows` has an infinite value.
    """
    max_block_count = (rows.stop - rows.start) // BLOCK_SIZE + 1
    workspace = np.empty(2 * BLOCK_SIZE + max_block_count, np.int64)
    has_no_infinity = _traverse_trees(
        flat_nodes.compact_nodes,
        flat_nodes.category_offsets,
        flat_nodes.nodes,
        flat_nodes.conditions,
        flat_nodes.categories,
        matrix.data,
        matrix.row_stride,
        matrix.feature_stride,
        n_features,
        root_ids,
        rows.start,
        rows.stop,
        workspace,
        node_ids,
        row_offset,
    )
    if not has_no_infinity:
        raise InfiniteValueError


@kernel
def _traverse_trees(
    compact_nodes: Array,
    category_offsets: Int32Array,
    nodes: Array,
    conditions: Array,
    categories: Array,
    data: Array,
    row_stride: int,
    feature_stride: int,
    n_features: int,
    root_ids: Int64Array,
    row_start: int,
    row_stop: int,
    workspace: Int64Array,
    node_ids: Int64Array,
    row_offset: int,
) -> bool:
    """Write `node_ids`, of shape (n_trees, n_rows), as `apply_trees` describes. Return False at an infinite value.

    `workspace` has shape (2 * BLOCK_SIZE + n_blocks,). The fields of `FlatNodes` and `Matrix` are separate arguments,
    because Numba takes longer to infer the type of a tuple than this kernel takes for one row.
    """
    matrix = Matrix(data, row_stride, feature_stride)
    has_categories = len(category_offsets) > 1
    lane_rows = workspace[:BLOCK_SIZE]
    lane_nodes = workspace[BLOCK_SIZE:]
    nonfinite_counts = workspace[2 * BLOCK_SIZE :]  # per block
    for tree_index in range(len(root_ids)):
        tree_node_ids = node_ids[tree_index]
        for start in range(row_start, row_stop, BLOCK_SIZE):
            active_count = min(BLOCK_SIZE, row_stop - start)
            block = (start - row_start) // BLOCK_SIZE
            if tree_index == 0:
                stop = start + active_count
                nonfinite_counts[block] = _count_nonfinite_values(matrix, n_features, start, stop, True)
                if nonfinite_counts[block] and _count_nonfinite_values(matrix, n_features, start, stop, False):
                    return False
            has_missing = nonfinite_counts[block] > 0
            for lane in range(active_count):
                root_id = root_ids[tree_index]
                lane_rows[lane] = start + lane
                lane_nodes[lane] = root_id

            while active_count:
                for _ in range(_STEPS_PER_COMPACTION):
                    for lane in range(active_count):
                        node_id = lane_nodes[lane]
                        row = lane_rows[lane]
                        lane_nodes[lane] = _get_next_node(
                            compact_nodes, category_offsets, matrix, node_id, row, has_missing, has_categories
                        )

                # Compaction: record every lane's node, and move the lanes that are still active to the front.
                lane_count = active_count
                active_count = 0
                for lane in range(lane_count):
                    row = lane_rows[lane]
                    node_id = lane_nodes[lane]
                    is_active = not math.isnan(compact_nodes[node_id].threshold)
                    tree_node_ids[row - row_offset] = node_id
                    # An internal node that leads to itself needs its split conditions. `&` avoids a branch.
                    if len(nodes) and is_active & (
                        _get_next_node(compact_nodes, category_offsets, matrix, node_id, row, True, has_categories)
                        == node_id
                    ):
                        node_id = _get_next_node_by_conditions(nodes, conditions, categories, matrix, node_id, row)
                        tree_node_ids[row - row_offset] = node_id
                        is_active = node_id != lane_nodes[lane]
                    lane_rows[active_count] = row
                    lane_nodes[active_count] = node_id
                    active_count += is_active
    return True


@inline_function
def _count_nonfinite_values(matrix: Matrix, n_features: int, start: int, stop: int, include_nan: bool) -> int:
    """Count the infinite values in the rows `start:stop`, and also the NaNs if `include_nan`."""
    if matrix.row_stride == n_features:  # row-major, so the rows are one contiguous segment
        segment_count = 1
        segment_length = (stop - start) * n_features
    else:
        segment_count = n_features
        segment_length = stop - start
    count = 0
    for segment in range(segment_count):
        segment_start = start * matrix.row_stride + segment * matrix.feature_stride
        for index in range(segment_start, segment_start + segment_length):
            if include_nan:
                count += not abs(matrix.data[index]) < np.inf
            else:
                count += abs(matrix.data[index]) == np.inf
    return count


@inline_function
def _get_next_node(
    compact_nodes: Array,
    category_offsets: Int32Array,
    matrix: Matrix,
    node_id: int,
    row: int,
    has_missing: bool,
    has_categories: bool,
) -> int:
    """Return the next node of `row`, branchlessly. It is `node_id` at a leaf, or if the split conditions are needed."""
    node = compact_nodes[node_id]
    value = get_value(matrix, row, node.feature)
    next_node = node.base_node + (value > node.threshold)
    if has_categories:
        convertible_value = value if abs(value) < _MAX_CATEGORY_CODE else 0.0
        code = min(np.uint64(np.int64(convertible_value)), np.uint64(node.max_code))  # unsigned, to clip negatives too
        next_node += category_offsets[node.first_offset + np.int64(code)]
    if has_missing:
        return select_branchless(not math.isnan(value), next_node, node.missing_node)
    return next_node


@inline_function
def _get_next_node_by_conditions(
    nodes: Array, conditions: Array, categories: Array, matrix: Matrix, node_id: int, row: int
) -> int:
    """Return the child that the split conditions and default branch select for `row`, or `node_id` if none."""
    branch = select_branch(nodes, conditions, categories, matrix, node_id, row)
    return node_id if branch < 0 else nodes[node_id].first_child + branch


def iter_distributed_rows(
    flat_nodes: FlatNodes, root_id: int, matrix: Matrix, sample_indices: Array
) -> Iterator[LeafAssignments]:
    """Yield the fractional assignments of `sample_indices` in the tree at `root_id`.

    One row may reach every leaf, so they come in batches of bounded size. A row never spans two batches.
    """
    capacity = 2 * max(flat_nodes.max_node_count, _MIN_ASSIGNMENTS_PER_BATCH)
    while len(sample_indices):
        buffers = LeafAssignments(np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty(capacity))
        row_count, assignment_count = _distribute_rows(
            flat_nodes.nodes, flat_nodes.conditions, flat_nodes.categories, root_id, matrix, sample_indices, buffers
        )
        yield LeafAssignments(*(buffer[:assignment_count] for buffer in buffers))
        sample_indices = sample_indices[row_count:]


@kernel
def _distribute_rows(
    nodes: Array,
    conditions: Array,
    categories: Array,
    root_id: int,
    matrix: Matrix,
    sample_indices: Array,
    buffers: LeafAssignments,
) -> tuple[int, int]:
    """Write assignments to the front of `buffers`, and return the numbers of rows and of assignments written.

    The back of `buffers` is the stack of a depth-first traversal. Each buffer has at least twice as many elements as
    the tree has nodes, so another row fits as long as half of them are free.
    """
    capacity = len(buffers.node_ids)
    assignment_count = 0
    for index in range(len(sample_indices)):
        if 2 * assignment_count > capacity:
            return index, assignment_count
        stack_top = capacity - 1
        buffers.node_ids[stack_top] = root_id
        buffers.fractions[stack_top] = 1.0
        while stack_top < capacity:
            node_id = buffers.node_ids[stack_top]
            fraction = buffers.fractions[stack_top]
            node = nodes[node_id]
            branch = select_branch(nodes, conditions, categories, matrix, node_id, sample_indices[index])
            if branch >= 0:
                buffers.node_ids[stack_top] = node.first_child + branch
                continue
            stack_top += 1
            if branch == DISTRIBUTE_FRACTIONALLY and node.n_children:
                for child_id in range(node.first_child + node.n_children - 1, node.first_child - 1, -1):
                    child_fraction = fraction * nodes[child_id].weight / node.weight
                    stack_top -= 1
                    buffers.node_ids[stack_top] = child_id
                    buffers.fractions[stack_top] = child_fraction
            else:
                buffers.sample_indices[assignment_count] = sample_indices[index]
                buffers.node_ids[assignment_count] = node_id
                buffers.fractions[assignment_count] = fraction
                assignment_count += 1
    return len(sample_indices), assignment_count
