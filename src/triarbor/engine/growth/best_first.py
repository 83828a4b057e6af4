"""Reducing a tree that was grown without `max_splits`, as on a cluster, to the one that best-first growth gives."""

import heapq

import numpy as np

from triarbor.model.tree import Tree


def prune_best_first(tree: Tree, max_splits: int | None) -> Tree:
    """Keep the first `max_splits` splits in best-first order, or all of them if it is None. Ties go to the lower id."""
    if not max_splits or tree.node_count == 1:
        return tree
    gains = tree.get_primary_field("gain", np.nan).tolist()
    is_leaf = tree.is_leaf
    leaf_mask = np.ones(tree.node_count, bool)
    heap = [(-gains[0], 0)]
    for _ in range(min(max_splits, tree.node_count - tree.n_leaves)):
        _, node_id = heapq.heappop(heap)
        leaf_mask[node_id] = False
        for child_id in tree.children(node_id):
            if not is_leaf[child_id]:
                heapq.heappush(heap, (-gains[child_id], child_id))
    return tree.prune_nodes(leaf_mask)
