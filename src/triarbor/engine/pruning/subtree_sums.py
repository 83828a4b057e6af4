"""Sums over the subtree of every node, in one bottom-up pass."""

import numpy as np

from triarbor.engine.compiler.jit import kernel
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, Float64Array


def sum_over_subtrees(tree: Tree, values: Array) -> Float64Array:
    """Return the sum of `values` over each node and its descendants. Both have shape (n_nodes,) or (n_nodes, width)."""
    sums = np.array(values, np.float64, order="C")
    _add_to_parents(tree.nodes, sums.reshape(-1), sums.size // tree.node_count)
    return sums


@kernel
def _add_to_parents(nodes: Array, sums: Float64Array, width: int) -> None:
    """Add each node's row of `sums`, of shape (n_nodes * width,), to its parent's, from the last node to the first."""
    for node_id in range(len(nodes) - 1, -1, -1):
        node = nodes[node_id]
        for child_id in range(node.first_child, node.first_child + node.n_children):
            for index in range(width):
                sums[node_id * width + index] += sums[child_id * width + index]
