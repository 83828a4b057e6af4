"""The tree structure that every algorithm shares: immutable flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from triarbor.model.layout import MULTIWAY, STOP_AT_NODE
from triarbor.model.validation import validate_tree_arrays
from triarbor.utils.arrays import (
    Array,
    BoolArray,
    Float64Array,
    Int32Array,
    Int64Array,
    compute_offsets,
    concatenate_ranges,
    concatenate_records,
)


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """The structure of a fitted decision tree, available as an estimator's `tree_`.

    A node's ID is its index in the per-node arrays. The root is node 0, and a node's children have consecutive IDs
    that are greater than its own. A tree is immutable.

    Attributes
    ----------
    node_count : int
        The number of nodes.
    n_leaves : int
        The number of leaves. The empty branches of multiway splits are not stored, and are not counted.
    max_depth : int
        The depth of the deepest node. The root has depth 0.
    feature : ndarray of shape (node_count,)
        The index of the feature that each node splits on, or -1 at a leaf.
    threshold : ndarray of shape (node_count,)
        The threshold of each binary split on a numeric feature: values up to it go to the first child. It is inf if
        the split separates non-missing from missing values, and NaN at leaves, categorical splits and multiway splits.
    value : ndarray of shape (node_count, n_classes) or (node_count, 1)
        The training weight of each class at each node or, for regression, the prediction.
    impurity : ndarray of shape (node_count,)
        The impurity of each node, per unit of weight.
    n_node_samples : ndarray of shape (node_count,)
        The number of training samples that reach each node.
    weighted_n_node_samples : ndarray of shape (node_count,)
        The total weight of the training samples that reach each node.
    is_leaf : ndarray of bool of shape (node_count,)
        Whether each node is a leaf.
    parent : ndarray of shape (node_count,)
        The ID of each node's parent, or -1 for the root.
    nodes, conditions, categories : structured ndarray
        The internal records of the nodes, their split conditions and the conditions' category codes. Their dtypes are
        defined in `triarbor.model.layout`.

    Examples
    --------
    >>> from triarbor import CARTClassifier
    >>> tree = CARTClassifier(pruning="none").fit([[1], [2], [3], [4]], ["a", "a", "b", "b"]).tree_
    >>> tree
    Tree(node_count=3, n_leaves=2, max_depth=1)
    >>> float(tree.threshold[0])
    2.5
    >>> [tree.value[child].tolist() for child in tree.children(0)]
    [[2.0, 0.0], [0.0, 2.0]]
    """

    nodes: Array
    conditions: Array
    categories: Array
    value: Array

    def __post_init__(self) -> None:
        for array in (self.nodes, self.conditions, self.categories, self.value):
            array.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return build_validated_tree, (self.nodes, self.conditions, self.categories, self.value)

    def __repr__(self) -> str:
        return f"Tree(node_count={self.node_count}, n_leaves={self.n_leaves}, max_depth={self.max_depth})"

    @property
    def node_count(self) -> int:
        return len(self.nodes)

    @property
    def is_leaf(self) -> BoolArray:
        return np.asarray(self.nodes["n_children"] == 0)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.is_leaf))

    @property
    def max_depth(self) -> int:
        return int(self.depths.max())

    @cached_property
    def depths(self) -> Int64Array:
        """The depth of each node."""
        # Pointer jumping: `distances` is from each node to its entry in `ancestor_ids`, and doubles until the root.
        ancestor_ids = np.maximum(self.parent, 0)
        distances = np.minimum(np.arange(self.node_count), 1)
        while ancestor_ids.any():
            distances = distances + distances[ancestor_ids]
            ancestor_ids = ancestor_ids[ancestor_ids]
        return distances

    @property
    def feature(self) -> Int32Array:
        return self.get_primary_field("feature", leaf_value=-1)

    @property
    def threshold(self) -> Float64Array:
        return self.get_primary_field("threshold", leaf_value=np.nan)

    @property
    def is_multiway(self) -> BoolArray:
        """Whether each node has a multiway split."""
        return np.asarray(self.get_primary_field("kind", leaf_value=-1) == MULTIWAY)

    @property
    def n_node_samples(self) -> Int32Array:
        return self.nodes["n_samples"]

    @property
    def weighted_n_node_samples(self) -> Float64Array:
        return self.nodes["weight"]

    @property
    def impurity(self) -> Float64Array:
        return np.asarray(self.nodes["total_impurity"] / self.nodes["weight"])

    @cached_property
    def parent(self) -> Int64Array:
        parent_ids = np.full(self.node_count, -1, np.int64)
        child_counts = self.nodes["n_children"].astype(np.intp)
        child_ids = concatenate_ranges(self.nodes["first_child"], child_counts)
        parent_ids[child_ids] = np.arange(self.node_count).repeat(child_counts)
        return parent_ids

    def children(self, node: int) -> range:
        """Return the children of a node.

        Parameters
        ----------
        node : int
            The node's ID.

        Returns
        -------
        range
            The IDs of the children, in branch order. Empty for a leaf.
        """
        first_child = int(self.nodes["first_child"][node])
        return range(first_child, first_child + int(self.nodes["n_children"][node]))

    def gather_children(self, node_ids: Array) -> Array:
        """Return the IDs of the children of each of `node_ids`, concatenated."""
        return concatenate_ranges(self.nodes["first_child"][node_ids], self.nodes["n_children"][node_ids])

    def get_primary_field(self, field_name: str, leaf_value: float) -> Array:
        """Return the SPLIT_DTYPE field `field_name` of each node's primary split, or `leaf_value` at a leaf."""
        internal_ids = np.flatnonzero(self.nodes["n_children"])
        values = np.full(self.node_count, leaf_value, self.conditions.dtype[field_name])
        values[internal_ids] = self.conditions[field_name][self.nodes["first_condition"][internal_ids]]
        return values

    def iter_depth_levels(self, leaf_mask: BoolArray | None = None) -> Iterator[Array]:
        """Yield the node IDs at each depth, from the root down. Nodes in `leaf_mask` are treated as leaves."""
        node_ids: Array = np.zeros(1, np.int64)
        while len(node_ids):
            yield node_ids
            if leaf_mask is not None:
                node_ids = node_ids[~leaf_mask[node_ids]]
            node_ids = self.gather_children(node_ids)

    def sum_over_children(self, values: Array) -> Array:
        """Return, for each node, the sum of `values` over its children. `values` has shape (node_count,)."""
        return np.bincount(self.parent[1:], weights=values[1:], minlength=self.node_count)

    @cached_property
    def _is_breadth_first(self) -> bool:
        """Whether the nodes are in breadth-first order and all reachable from the root, as after `prune_nodes`."""
        child_counts = self.nodes["n_children"]
        has_expected_offset = (self.nodes["first_child"] == 1 + compute_offsets(child_counts)) | (child_counts == 0)
        return bool(child_counts.sum() == self.node_count - 1 and has_expected_offset.all())

    def find_roots(self, root_count: int) -> Array:
        """Return the ID of each node's root, for several trees that are rooted at the first `root_count` nodes."""
        # Start from each node's parent, with a root as its own parent, and apply pointer jumping.
        root_ids = np.arange(self.node_count)
        root_ids[self.gather_children(root_ids)] = root_ids.repeat(self.nodes["n_children"])
        while root_ids.max() >= root_count:
            root_ids = root_ids[root_ids]
        return root_ids

    def split_by_root(self, root_count: int) -> list["Tree"]:
        """Return the separate trees rooted at the first `root_count` nodes, which must be in breadth-first order."""
        root_ids = self.find_roots(root_count)
        # NumPy's stable sort is a radix sort for narrow integer dtypes.
        order = root_ids.astype(np.min_scalar_type(root_count)).argsort(kind="stable")
        tree_sizes = np.bincount(root_ids)
        return [self._extract_nodes(node_ids) for node_ids in np.split(order, tree_sizes.cumsum()[:-1])]

    def mask_subtrees(self, leaf_mask: BoolArray) -> "Tree":
        """Return the tree in which the nodes in `leaf_mask` are leaves.

        Unlike `prune_nodes`, this keeps the unreachable descendants in the arrays, so no node ID changes.
        """
        nodes = _copy_records(self.nodes)
        _convert_to_leaves(nodes, leaf_mask)
        return Tree(nodes, self.conditions, self.categories, self.value)

    def replace_subtrees(self, node_ids: Array, subtrees: list["Tree"], root_ids: Array | None = None) -> "Tree":
        """Return the tree in which the subtree at each of `node_ids` is replaced, in breadth-first order.

        By default `subtrees[i]` replaces `node_ids[i]`. If `root_ids` is given, `subtrees` is a single `Tree` with
        several roots, and its node `root_ids[i]` replaces `node_ids[i]`.
        """
        combined, node_offsets = concatenate_trees([self, *subtrees])
        replacement_ids = node_offsets[1:] if root_ids is None else node_offsets[1] + root_ids
        nodes = _copy_records(combined.nodes)
        nodes[node_ids] = nodes[replacement_ids]
        value = combined.value.copy()
        value[node_ids] = value[replacement_ids]
        return Tree(nodes, combined.conditions, combined.categories, value).extract_subtree(0)

    def extract_subtree(self, root_id: int) -> "Tree":
        """Return the subtree at `root_id` as a new tree, in breadth-first order."""
        ids_by_depth = [np.array([root_id])]
        while len(ids_by_depth[-1]):
            ids_by_depth.append(self.gather_children(ids_by_depth[-1]))
        return self._extract_nodes(np.concatenate(ids_by_depth))

    def to_breadth_first(self) -> "Tree":
        """Return the tree with its nodes in breadth-first order, and without unreachable nodes."""
        if self._is_breadth_first:
            return self
        return self.prune_nodes(np.zeros(self.node_count, bool))

    def find_retained_nodes(self, leaf_mask: BoolArray) -> Array:
        """Return the IDs of the nodes that have no ancestor in `leaf_mask`, in breadth-first order."""
        if not self._is_breadth_first:
            return np.concatenate(list(self.iter_depth_levels(leaf_mask)))
        # Pointer jumping, as in `depths`.
        ancestor_ids = np.maximum(self.parent, 0)
        is_removed = leaf_mask[self.parent]
        is_removed[0] = False
        while np.count_nonzero(ancestor_ids):
            is_removed = is_removed | is_removed[ancestor_ids]
            ancestor_ids = ancestor_ids[ancestor_ids]
        return np.flatnonzero(~is_removed)

    def prune_nodes(self, leaf_mask: BoolArray) -> "Tree":
        """Return the tree in which the nodes in `leaf_mask` are leaves, renumbered in breadth-first order."""
        return self._extract_nodes(self.find_retained_nodes(leaf_mask), leaf_mask)

    def _extract_nodes(self, node_ids: Array, leaf_mask: BoolArray | None = None) -> "Tree":
        """Return the tree of `node_ids`, which are in breadth-first order, with only their conditions and categories.

        The nodes in `leaf_mask`, of shape (node_count,), become leaves.
        """
        nodes = self.nodes.take(node_ids)
        if leaf_mask is not None:
            _convert_to_leaves(nodes, leaf_mask[node_ids])
        conditions = self.conditions.take(concatenate_ranges(nodes["first_condition"], nodes["n_conditions"]))
        categories = self.categories.take(concatenate_ranges(conditions["first_category"], conditions["n_categories"]))
        nodes["first_child"] = 1 + compute_offsets(nodes["n_children"])
        nodes["first_condition"] = compute_offsets(nodes["n_conditions"])
        conditions["first_category"] = compute_offsets(conditions["n_categories"])
        return Tree(nodes, conditions, categories, self.value.take(node_ids, axis=0))


def concatenate_trees(trees: Sequence[Tree]) -> tuple[Tree, Int64Array]:
    """Return one `Tree` that holds all of `trees`, and the ID of each tree's root in it."""
    if len(trees) == 1:
        return trees[0], np.zeros(1, np.int64)
    node_counts = np.array([len(tree.nodes) for tree in trees])
    condition_counts = np.array([len(tree.conditions) for tree in trees])
    category_counts = np.array([len(tree.categories) for tree in trees])
    node_offsets = compute_offsets(node_counts)

    nodes = concatenate_records([tree.nodes for tree in trees])
    conditions = concatenate_records([tree.conditions for tree in trees])
    categories = concatenate_records([tree.categories for tree in trees])
    nodes["first_child"] += node_offsets.repeat(node_counts)
    nodes["first_condition"] += compute_offsets(condition_counts).repeat(node_counts)
    conditions["first_category"] += compute_offsets(category_counts).repeat(condition_counts)
    value = np.concatenate([tree.value for tree in trees])
    return Tree(nodes, conditions, categories, value), node_offsets


def build_validated_tree(nodes: Array, conditions: Array, categories: Array, value: Array) -> Tree:
    """Build a tree from untrusted arrays. Raise InputError unless they are safe for kernels without bounds checks."""
    validate_tree_arrays(nodes, conditions, categories, value)
    return Tree(
        nodes=np.ascontiguousarray(nodes),
        conditions=np.ascontiguousarray(conditions),
        categories=np.ascontiguousarray(categories),
        value=np.ascontiguousarray(value),
    )


def _copy_records(records: Array) -> Array:
    """Return a writable copy. This is faster than `records.copy()`, which copies field by field."""
    return concatenate_records([records])


def _convert_to_leaves(nodes: Array, leaf_mask: BoolArray) -> None:
    """Remove the splits of the `nodes` in `leaf_mask`, in place."""
    nodes["n_children"][leaf_mask] = 0
    nodes["n_conditions"][leaf_mask] = 0
    nodes["default_branch"][leaf_mask] = STOP_AT_NODE
