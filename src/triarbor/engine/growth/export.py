"""Copying grown trees into the breadth-first order of a `Tree`, which no thread's share of the work can affect."""

from typing import Annotated

import numpy as np

from triarbor.engine.compiler.buffers import copy_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import prefetch, select_branchless
from triarbor.engine.compiler.structs import Int32Buffer, Int32View, Int64View, Struct, View, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.growth.grower import DEFERRED
from triarbor.engine.growth.tree_buffers import TreeBuffers, append_categories, reserve_nodes
from triarbor.model.layout import STOP_AT_NODE
from triarbor.utils.arrays import Array, compute_offsets

_PREFETCH_DISTANCE = 16  # nodes
_MAX_COPIED_OUTPUTS = 16  # with more, the values are most of a tree's memory

# Where a subtree has been grown.
SUBTREE_DTYPE = np.dtype([("source_index", np.int64), ("root_id", np.int64)])


@define_struct
class Exporter(Struct):
    sources: list[TreeBuffers]  # the roots are in the first, and each thread's deferred subtrees in another
    root_ids: Int64View
    subtrees: Annotated[Array, View(SUBTREE_DTYPE)]  # by the index that a deferred node holds
    source_indices: Int32Buffer  # per exported node of the current tree
    first_node: int  # of the current tree in the output
    # Only for `_move_values`, which arranges the sources' rows of values one source after another.
    first_rows: Int64View  # by source
    destinations: Int32View  # by row: the node's index in the output, or -1


@subroutine
def reserve_output(exporter: Exporter, output: TreeBuffers) -> None:
    """Make room in `output` for everything in the sources."""
    n_nodes = 0
    n_conditions = 0
    for source_index in range(len(exporter.sources)):
        n_nodes += exporter.sources[source_index].n_nodes
        n_conditions += exporter.sources[source_index].n_conditions
    output.nodes = grow_buffer(output.nodes, output.n_nodes + n_nodes)
    if not len(exporter.destinations):
        reserve_nodes(output, n_nodes)
    output.conditions = grow_buffer(output.conditions, output.n_conditions + n_conditions)
    exporter.source_indices = grow_buffer(exporter.source_indices, n_nodes)


@inline_function
def _export_node(exporter: Exporter, output: TreeBuffers, source_index: int, node_id: int) -> None:
    """Append a node, whose indices still refer to its source."""
    source = exporter.sources[source_index]
    if source.nodes[node_id].n_children == DEFERRED:
        subtree = exporter.subtrees[source.nodes[node_id].first_child]
        source_index = subtree.source_index
        node_id = subtree.root_id
        source = exporter.sources[source_index]
    new_id = output.n_nodes
    output.n_nodes += 1
    output.nodes[new_id] = source.nodes[node_id]
    exporter.source_indices[new_id - exporter.first_node] = source_index
    if len(exporter.destinations):
        exporter.destinations[exporter.first_rows[source_index] + node_id] = new_id
        return
    n_outputs = output.n_outputs
    for index in range(n_outputs):
        output.values[new_id * n_outputs + index] = source.values[node_id * n_outputs + index]


@inline_function
def _prefetch_split(exporter: Exporter, output: TreeBuffers, node_id: int) -> None:
    """Start to load the children and conditions of an exported node, which are scattered over its source."""
    node = output.nodes[node_id]
    source = exporter.sources[exporter.source_indices[node_id - exporter.first_node]]
    first_child = select_branchless(node.n_children > 0, node.first_child, 0)
    prefetch(source.nodes, first_child)
    prefetch(source.nodes, first_child + 2)
    prefetch(source.values, first_child * source.n_outputs)
    prefetch(source.conditions, select_branchless(node.n_children > 0, node.first_condition, 0))


@subroutine
def export_tree(exporter: Exporter, output: TreeBuffers, first_root: int, stop_root: int) -> None:
    """Append one tree to `output`, whose first nodes are a range of `root_ids`. Call `reserve_output` first."""
    first_node = output.n_nodes
    exporter.first_node = first_node
    for root_index in range(first_root, stop_root):
        _export_node(exporter, output, 0, exporter.root_ids[root_index])
    first_condition = output.n_conditions
    first_category = output.n_categories
    node_id = first_node
    while node_id < output.n_nodes:
        if node_id + _PREFETCH_DISTANCE < output.n_nodes:
            _prefetch_split(exporter, output, node_id + _PREFETCH_DISTANCE)
        node = output.nodes[node_id]
        source_index = exporter.source_indices[node_id - first_node]
        source = exporter.sources[source_index]
        node_id += 1
        source_child = node.first_child
        source_condition = node.first_condition
        node.first_child = output.n_nodes - first_node
        node.first_condition = output.n_conditions - first_condition
        if not node.n_children:
            node.n_conditions = 0
            node.default_branch = STOP_AT_NODE
            continue
        for branch in range(node.n_children):
            _export_node(exporter, output, source_index, source_child + branch)
        for index in range(node.n_conditions):
            output.conditions[output.n_conditions] = source.conditions[source_condition + index]
            condition = output.conditions[output.n_conditions]
            output.n_conditions += 1
            start = append_categories(output, source.categories, condition.first_category, condition.n_categories)
            condition.first_category = start - first_category

    output.tree_stops = grow_buffer(output.tree_stops, 3 * (output.n_trees + 1))
    output.tree_stops[3 * output.n_trees] = output.n_nodes
    output.tree_stops[3 * output.n_trees + 1] = output.n_conditions
    output.tree_stops[3 * output.n_trees + 2] = output.n_categories
    output.n_trees += 1


def export_trees(exporter: Exporter, roots_per_tree: int) -> TreeBuffers:
    """Return all trees, each with `roots_per_tree` roots. The sources cannot be used afterward."""
    sources = exporter.sources
    output = TreeBuffers(n_outputs=sources[0].n_outputs)
    moves_values = output.n_outputs > _MAX_COPIED_OUTPUTS
    if moves_values:
        node_counts = np.array([source.n_nodes for source in sources])
        order = (-node_counts).argsort()  # the largest source keeps its buffer
        exporter.first_rows = compute_offsets(node_counts[order]).astype(np.int64)[order.argsort()]
        exporter.destinations = np.full(node_counts.sum(), -1, np.int32)
    reserve_output(exporter, output)
    for first_root in range(0, len(exporter.root_ids), roots_per_tree):
        export_tree(exporter, output, first_root, first_root + roots_per_tree)
    if moves_values:
        _move_values(exporter, output, int(order[0]))
    return output


@subroutine
def _move_values(exporter: Exporter, output: TreeBuffers, largest_index: int) -> None:
    """Give `output` the values of the largest source, append the others, and permute the rows in place."""
    n_outputs = output.n_outputs
    destinations = exporter.destinations
    largest_source = exporter.sources[largest_index]
    output.values, largest_source.values = largest_source.values, output.values
    output.values = grow_buffer(output.values, len(destinations) * n_outputs)
    values = output.values
    for source_index in range(len(exporter.sources)):
        source = exporter.sources[source_index]
        if source_index != largest_index:
            copy_items(
                source.values, 0, values, exporter.first_rows[source_index] * n_outputs, source.n_nodes * n_outputs
            )
    for row in range(len(destinations)):
        while destinations[row] >= 0 and destinations[row] != row:
            other_row = destinations[row]
            destinations[row] = destinations[other_row]
            destinations[other_row] = other_row
            for index in range(n_outputs):
                value = values[row * n_outputs + index]
                values[row * n_outputs + index] = values[other_row * n_outputs + index]
                values[other_row * n_outputs + index] = value


@subroutine
def export_only_tree(exporter: Exporter, output: TreeBuffers) -> None:
    """Move the tree that is in the only source to `output`."""
    reserve_output(exporter, output)
    export_tree(exporter, output, 0, 1)
    source = exporter.sources[0]
    source.n_nodes = 0
    source.n_conditions = 0
    source.n_categories = 0
