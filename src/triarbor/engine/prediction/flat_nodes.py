"""The layout of trees for prediction: a compact record per node that routes most rows without a branch instruction."""

from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.jit import kernel
from triarbor.model.layout import CATEGORY_DTYPE, DISTRIBUTE_FRACTIONALLY, LESS_EQUAL, NODE_DTYPE, SPLIT_DTYPE, SUBSET
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, BoolArray, Int32Array

# For a value that is not missing, the next node is
#     base_node + (value > threshold) + category_offsets[first_offset + min(value, max_code)].
# Where a compact node cannot route a row, the next node is the node itself, and its split conditions must be evaluated.
_COMPACT_NODE_DTYPE = np.dtype(
    [
        ("threshold", np.float64),  # NaN at a leaf, and infinity at a categorical split
        ("feature", np.uint32),
        ("base_node", np.uint32),  # the left child of a numeric split, and otherwise the node itself
        ("missing_node", np.uint32),  # the next node for a missing value
        ("first_offset", np.uint32),  # 0 if the node has no category offsets; `category_offsets[0]` is 0
        ("max_code", np.uint32),  # one more than the split's largest category code: it stands for all larger codes
    ]
)
_MAX_CATEGORY_OFFSETS = 1 << 24  # over all trees; the categories of the remaining splits are binary searched
_MAX_FLOAT = float(np.finfo(float).max)


class FlatNodes(NamedTuple):
    """The concatenated nodes of one or more trees."""

    compact_nodes: Array  # (n_nodes,) of _COMPACT_NODE_DTYPE
    category_offsets: Int32Array  # for each categorical split and category code, the next node minus the split's node
    nodes: Array  # as in `Tree`; this and the next two are empty if `compact_nodes` can route every row
    conditions: Array
    categories: Array
    is_fractional: BoolArray  # (n_nodes,): a row that stops there is distributed over the children; empty if none is
    max_node_count: int  # of one tree


def build_predictor_nodes(concatenated: Tree, max_node_count: int) -> FlatNodes:
    """Return the nodes of one tree, or of several that have at most `max_node_count` nodes each."""
    nodes = concatenated.nodes
    conditions = concatenated.conditions
    categories = concatenated.categories

    offset_count_bound = int(categories["code"].sum(dtype=np.int64)) + 2 * len(categories)
    category_offsets = np.empty(1 + min(offset_count_bound, _MAX_CATEGORY_OFFSETS), np.int32)
    compact_nodes = np.empty(len(nodes), _COMPACT_NODE_DTYPE)
    offset_count, routes_all_rows, has_fractional_nodes = _fill_compact_nodes(
        nodes, conditions, categories, compact_nodes, category_offsets
    )

    if has_fractional_nodes:
        is_fractional = (nodes["default_branch"] == DISTRIBUTE_FRACTIONALLY) & (nodes["n_children"] > 0)
    else:
        is_fractional = np.empty(0, bool)
    if routes_all_rows:
        nodes = _make_empty_readonly(NODE_DTYPE)
        conditions = _make_empty_readonly(SPLIT_DTYPE)
        categories = _make_empty_readonly(CATEGORY_DTYPE)
    return FlatNodes(
        compact_nodes=compact_nodes,
        category_offsets=category_offsets[:offset_count].copy(),
        nodes=nodes,
        conditions=conditions,
        categories=categories,
        is_fractional=is_fractional,
        max_node_count=max_node_count,
    )


def _make_empty_readonly(dtype: np.dtype[np.void]) -> Array:
    """Return an empty array that is read-only like the arrays of a `Tree`, so that one kernel signature serves both."""
    array = np.empty(0, dtype)
    array.flags.writeable = False
    return array


@kernel
def _fill_compact_nodes(
    nodes: Array, conditions: Array, categories: Array, compact_nodes: Array, category_offsets: Int32Array
) -> tuple[int, bool, bool]:
    """Write `compact_nodes`, of shape (n_nodes,), and a prefix of `category_offsets`, from the arrays of a `Tree`.

    Return the length of that prefix, whether the two arrays can route every row, and whether any node distributes rows
    fractionally.
    """
    category_offsets[0] = 0
    offset_count = 1
    routes_all_rows = True
    has_fractional_nodes = False
    for node_id in range(len(nodes)):
        node = nodes[node_id]
        compact_node = compact_nodes[node_id]
        compact_node.threshold = np.nan
        compact_node.feature = 0
        compact_node.first_offset = 0
        compact_node.max_code = 0
        compact_node.base_node = node_id
        compact_node.missing_node = node_id
        if node.n_children == 0:
            continue

        condition = conditions[node.first_condition]
        compact_node.threshold = np.inf
        compact_node.feature = condition.feature
        if node.n_conditions == 1 and node.default_branch >= 0:
            compact_node.missing_node = node.first_child + node.default_branch
        else:
            routes_all_rows = False
        has_fractional_nodes |= node.default_branch == DISTRIBUTE_FRACTIONALLY

        if condition.kind == LESS_EQUAL:
            compact_node.threshold = min(condition.threshold, _MAX_FLOAT)
            compact_node.base_node = node.first_child
            continue
        if condition.kind < SUBSET:  # a numeric split with its branches reversed
            routes_all_rows = False
            continue

        category_stop = condition.first_category + condition.n_categories
        max_code = categories[category_stop - 1].code + 1
        if offset_count + max_code + 1 > len(category_offsets):
            routes_all_rows = False
            continue
        compact_node.first_offset = offset_count
        compact_node.max_code = max_code
        # A subset split treats an unlisted category as missing. At a multiway split, the row stops.
        unlisted_offset = np.int64(compact_node.missing_node) - node_id if condition.kind == SUBSET else 0
        for code in range(max_code + 1):
            category_offsets[offset_count + code] = unlisted_offset
        for index in range(condition.first_category, category_stop):
            category = categories[index]
            category_offsets[offset_count + category.code] = node.first_child + category.branch - node_id
        offset_count += max_code + 1
        routes_all_rows &= condition.kind == SUBSET
    return offset_count, routes_all_rows, has_fractional_nodes
