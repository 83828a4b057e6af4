"""A mutable copy of a C4.5 tree, in which each node's children form a linked list.

Subtree raising routes rows down the tree again, which can add a leaf for a branch that was empty. `Tree` cannot insert
one, because it stores siblings contiguously.
"""

import numpy as np

from triarbor.model.layout import CATEGORY_DTYPE, DISTRIBUTE_FRACTIONALLY, LESS_EQUAL, MULTIWAY, NODE_DTYPE, SPLIT_DTYPE
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, Float64Array, compute_offsets, concatenate_ranges

NO_NODE = -1

LINKED_NODE_DTYPE = np.dtype(
    [
        ("feature", np.int64),
        ("kind", np.int64),  # LESS_EQUAL or MULTIWAY
        ("branch_key", np.int64),  # which branch of its parent it is: 0 or 1, or the category code of a multiway split
        ("parent", np.int64),  # NO_NODE for the root, and for the children that subtree raising has detached
        ("first_child", np.int64),  # NO_NODE for a leaf
        ("next_sibling", np.int64),  # NO_NODE at the end of the list
        ("largest_child", np.int64),  # by weight
        ("row_start", np.int64),  # the node's range in the row buffer
        ("row_stop", np.int64),
        ("threshold", np.float64),
        ("weight", np.float64),
        ("total_impurity", np.float64),
        ("leaf_errors", np.float64),  # the estimated errors if the node were a leaf
        ("subtree_errors", np.float64),  # the estimated errors of the leaves of its subtree
    ]
)


def build_linked_nodes(tree: Tree) -> Array:
    """Return the nodes of `tree` as LINKED_NODE_DTYPE records, with the same node ids."""
    node_ids = np.arange(tree.node_count)
    has_next_sibling = np.append(tree.parent[1:] == tree.parent[:-1], False)
    linked_nodes = np.zeros(tree.node_count, LINKED_NODE_DTYPE)
    linked_nodes["feature"] = tree.feature
    linked_nodes["threshold"] = tree.threshold
    linked_nodes["kind"] = tree.get_primary_field("kind", LESS_EQUAL)
    linked_nodes["weight"] = tree.nodes["weight"]
    linked_nodes["parent"] = tree.parent
    linked_nodes["first_child"] = np.where(tree.is_leaf, NO_NODE, tree.nodes["first_child"])
    linked_nodes["next_sibling"] = np.where(has_next_sibling, node_ids + 1, NO_NODE)
    linked_nodes["branch_key"] = node_ids - tree.nodes["first_child"][tree.parent]
    multiway_children = tree.gather_children(np.flatnonzero(tree.is_multiway))
    linked_nodes["branch_key"][multiway_children] = tree.categories["code"]
    return linked_nodes


def build_tree(linked_nodes: Array, class_weights: Float64Array) -> Tree:
    """Return the tree of the `linked_nodes` that the root still reaches. `class_weights` has a row per linked node."""
    # Sorting by parent makes siblings contiguous. `prune_nodes` drops the unreachable nodes at the end.
    sorted_ids = np.lexsort((linked_nodes["branch_key"], linked_nodes["parent"]))
    child_ids = sorted_ids[linked_nodes["parent"][sorted_ids] != NO_NODE]
    parent_ids = linked_nodes["parent"][child_ids]
    child_counts = np.bincount(parent_ids, minlength=len(linked_nodes))
    child_impurities = np.bincount(parent_ids, linked_nodes["total_impurity"][child_ids], len(linked_nodes))
    order = np.concatenate([[0], child_ids])
    sorted_nodes = linked_nodes.take(order)

    nodes = np.zeros(len(order), NODE_DTYPE)
    nodes["first_child"] = 1 + compute_offsets(child_counts)[order]
    nodes["n_children"] = child_counts[order]
    nodes["default_branch"] = DISTRIBUTE_FRACTIONALLY
    nodes["first_condition"] = np.arange(len(order))
    nodes["n_conditions"] = 1
    nodes["n_samples"] = sorted_nodes["row_stop"] - sorted_nodes["row_start"]
    nodes["weight"] = sorted_nodes["weight"]
    nodes["total_impurity"] = sorted_nodes["total_impurity"]

    category_counts = np.where(sorted_nodes["kind"] == MULTIWAY, child_counts[order], 0)
    conditions = np.zeros(len(order), SPLIT_DTYPE)
    for field in ("feature", "kind", "threshold"):
        conditions[field] = sorted_nodes[field]
    conditions["gain"] = np.maximum(sorted_nodes["total_impurity"] - child_impurities[order], 0)
    conditions["agreement"] = 1.0
    conditions["n_categories"] = category_counts
    conditions["first_category"] = compute_offsets(category_counts)

    categories = np.empty(category_counts.sum(), CATEGORY_DTYPE)
    categories["code"] = sorted_nodes["branch_key"][concatenate_ranges(nodes["first_child"], category_counts)]
    categories["branch"] = concatenate_ranges(np.zeros_like(category_counts), category_counts)

    is_leaf = sorted_nodes["first_child"] == NO_NODE
    return Tree(nodes, conditions, categories, class_weights.take(order, axis=0)).prune_nodes(is_leaf)
