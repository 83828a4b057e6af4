"""Reduced-error pruning (Quinlan, 1987): keep a subtree only if it beats a leaf on a validation set."""

from dataclasses import replace

import numpy as np

from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array

_TIE_TOLERANCE = 1e-10  # relative; the leaf wins a tie


def prune_reduced_error(model: TreeModel, error_sums: Array) -> TreeModel:
    """Prune from the leaves up. `error_sums` comes from `compute_node_errors`."""
    tree = model.tree
    # A subtree's errors start with those of the rows that stop at its root, and its children's are added.
    leaf_errors, _, subtree_errors = error_sums.copy()
    leaf_mask = np.zeros(tree.node_count, bool)
    for depth, node_ids in reversed(list(enumerate(tree.iter_depth_levels()))):
        leaf_mask[node_ids] = leaf_errors[node_ids] <= subtree_errors[node_ids] * (1 + _TIE_TOLERANCE)
        if depth > 0:
            pruned_errors = np.minimum(leaf_errors[node_ids], subtree_errors[node_ids])
            np.add.at(subtree_errors, tree.parent[node_ids], pruned_errors)
    return replace(model, tree=tree.prune_nodes(leaf_mask))
