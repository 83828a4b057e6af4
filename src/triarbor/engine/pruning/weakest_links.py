"""The effective alpha of every node under cost-complexity pruning, in one bottom-up pass over the tree."""

from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.jit import kernel
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, Float64Array, Int64Array

_MIN_RISK_REDUCTION = 1e-12  # relative to the node's risk; less is rounding error

# A node's split and the splits below it that are pruned at the same alpha. The groups of a subtree form a skew heap,
# indexed by node id, with the highest alpha at its root.
_SPLIT_GROUP_DTYPE = np.dtype(
    [
        ("risk_reduction", np.float64),  # summed over the group's splits
        ("added_leaf_count", np.float64),  # likewise
        ("left", np.int64),  # the children in the heap, or -1
        ("right", np.int64),
    ]
)


class WeakestLinks(NamedTuple):
    """The result of `find_weakest_links`. Every array has shape (n_nodes,)."""

    alphas: Float64Array  # the lowest at which the node has no split: -inf for a leaf, and never above the parent's
    risk_reductions: Float64Array  # the decrease in risk from the node's split; 0 for a leaf
    parent_ids: Int64Array  # as `Tree.parent`, which NumPy takes longer to compute than all of this


def find_weakest_links(tree: Tree, risks: Float64Array) -> WeakestLinks:
    """Return the complexity parameter that prunes each node. `risks` has the risk of each node as a leaf."""
    node_count = tree.node_count
    links = WeakestLinks(np.empty(node_count), np.zeros(node_count), np.empty(node_count, np.int64))
    # The copy of `risks` is contiguous and writable, so that there is one kernel signature.
    _fill_weakest_links(tree.nodes, risks.copy(), np.empty(node_count, _SPLIT_GROUP_DTYPE), *links)
    return links


@kernel
def _fill_weakest_links(
    nodes: Array,
    risks: Float64Array,
    groups: Array,
    alphas: Float64Array,
    risk_reductions: Float64Array,
    parent_ids: Int64Array,
) -> None:
    """Write the fields of `WeakestLinks`, with `groups` as a workspace. Every array has shape (n_nodes,)."""
    for node_id in range(len(nodes) - 1, -1, -1):
        node = nodes[node_id]
        alphas[node_id] = -np.inf
        parent_ids[node_id] = -1  # until its parent is visited
        if node.n_children == 0:
            continue
        heap_root = -1
        child_risk = 0.0
        for child_id in range(node.first_child, node.first_child + node.n_children):
            heap_root = _merge_heaps(groups, alphas, heap_root, child_id if nodes[child_id].n_children else -1)
            child_risk += risks[child_id]
            parent_ids[child_id] = node_id
        if risks[node_id] - child_risk > _MIN_RISK_REDUCTION * risks[node_id]:
            risk_reductions[node_id] = risks[node_id] - child_risk
        group = groups[node_id]
        group.risk_reduction = risk_reductions[node_id]
        group.added_leaf_count = node.n_children - 1
        # A group below with at least this group's alpha cannot be kept without it. It joins, and raises the alpha.
        while heap_root >= 0 and alphas[heap_root] * group.added_leaf_count >= group.risk_reduction:
            group.risk_reduction += groups[heap_root].risk_reduction
            group.added_leaf_count += groups[heap_root].added_leaf_count
            heap_root = _merge_heaps(groups, alphas, groups[heap_root].left, groups[heap_root].right)
        alphas[node_id] = group.risk_reduction / group.added_leaf_count
        group.left = heap_root
        group.right = -1
    for node_id in range(len(nodes)):
        parent_id = parent_ids[node_id]
        if parent_id >= 0 and alphas[parent_id] < alphas[node_id]:
            alphas[node_id] = alphas[parent_id]


@inline_function
def _merge_heaps(groups: Array, alphas: Float64Array, first: int, second: int) -> int:
    """Merge the skew heaps with the roots `first` and `second`, and return the new root. An empty heap is -1."""
    root = -1
    tail = -1
    while first >= 0 and second >= 0:
        if alphas[first] < alphas[second]:
            first, second = second, first
        if tail < 0:
            root = first
        else:
            groups[tail].left = first
        tail = first
        first = groups[tail].right
        groups[tail].right = groups[tail].left
    remainder = max(first, second)  # at most one of them is not empty
    if tail < 0:
        return remainder
    groups[tail].left = remainder
    return root
