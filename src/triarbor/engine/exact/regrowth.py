"""Deriving the tree for a larger `min_samples_leaf` from the tree for a smaller one.

A split that satisfies the larger minimum is still the best, because the other candidates have only become fewer. So
only the subtrees whose root split violates it are grown again. This requires no missing values and no feature sampling.
"""

import numpy as np

from triarbor.engine.exact.trees import RootSamples, Target, grow_combined_tree
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.prediction.predictor import TreePredictor
from triarbor.engine.preprocessing.feature_index import FeatureIndex
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


def regrow_subtrees(
    tree: Tree,
    X: Array,
    features: FeatureIndex,
    target: Target,
    policy: GrowthPolicy,
    root: RootSamples,
    executor: Executor,
) -> Tree:
    """Regrow `tree` wherever a split violates the `min_samples_leaf` of `policy`. `features` is the index of `X`.

    Each subtree counts depth from its own root, so the result can exceed `max_depth`.
    """
    min_samples_leaf = policy.constraints.min_samples_leaf
    has_small_child = tree.sum_over_children(tree.nodes["n_samples"] < min_samples_leaf) > 0
    if not has_small_child.any():
        return tree

    node_id_by_sample = TreePredictor(tree, has_small_child).apply(X, executor)[0][root.sample_indices]
    node_sizes = np.bincount(node_id_by_sample, minlength=tree.node_count)
    root_ids = np.flatnonzero(has_small_child & (node_sizes >= 2 * min_samples_leaf))
    if not len(root_ids):
        return tree.prune_nodes(has_small_child)

    sort_keys = node_id_by_sample.astype(np.min_scalar_type(tree.node_count))  # NumPy radix-sorts small integer types
    sorted_indices = root.sample_indices[sort_keys.argsort(kind="stable")]
    stops = node_sizes.cumsum()[root_ids]
    starts = stops - node_sizes[root_ids]
    roots = [
        RootSamples(sorted_indices[start:stop], root.weights)
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
    ]
    subtrees = grow_combined_tree(features, target, policy, roots, executor)
    return tree.mask_subtrees(has_small_child).replace_subtrees(root_ids, [subtrees], np.arange(len(roots)))
