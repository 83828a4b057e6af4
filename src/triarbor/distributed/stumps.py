"""Stumps (trees of one split), from which the client assembles the upper levels of a tree."""

import numpy as np

from triarbor.engine import SplitConditions
from triarbor.model.layout import NODE_DTYPE, STOP_AT_NODE
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array


def make_stump(leaf: Tree, split: SplitConditions, default_branch: int, child_weights: Array) -> Tree:
    """Return the tree in which the single node of `leaf` has `split`: a primary condition and any surrogates.

    The children are placeholders, which have only `child_weights`, of shape (n_children,).
    """
    n_children = len(child_weights)
    n_conditions = len(split.conditions)
    nodes = np.zeros(1 + n_children, NODE_DTYPE)

    root = nodes[:1]
    root[:] = leaf.nodes
    root["first_child"] = 1
    root["n_children"] = n_children
    root["n_conditions"] = n_conditions
    root["default_branch"] = default_branch

    children = nodes[1:]
    children["weight"] = child_weights
    children["first_condition"] = n_conditions
    children["default_branch"] = STOP_AT_NODE

    value = np.zeros((1 + n_children, leaf.value.shape[1]))
    value[0] = leaf.value[0]
    return Tree(nodes, split.conditions.copy(), split.categories.copy(), value)
