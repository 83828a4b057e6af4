"""The arrays of trees while compiled code writes them."""

from typing import Annotated

from triarbor.engine.compiler.buffers import copy_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.structs import Float64Buffer, Int64Buffer, Owned, Struct, define_struct
from triarbor.engine.records import Candidate
from triarbor.model.layout import CATEGORY_DTYPE, NODE_DTYPE, SPLIT_DTYPE
from triarbor.model.tree import Tree
from triarbor.model.tree_block import TreeBlock
from triarbor.utils.arrays import Array


@define_struct
class TreeBuffers(Struct):
    """As in `Tree`. In a grower's buffers the nodes are in order of creation, and some elements may be unused."""

    nodes: Annotated[Array, Owned(NODE_DTYPE)]
    conditions: Annotated[Array, Owned(SPLIT_DTYPE)]
    categories: Annotated[Array, Owned(CATEGORY_DTYPE)]
    values: Float64Buffer  # (n_nodes, n_outputs)
    n_outputs: int
    n_nodes: int
    n_conditions: int
    n_categories: int

    # For exported trees, whose indices start at 0 in each: the three counts after each tree.
    tree_stops: Int64Buffer
    n_trees: int

    def get_block(self) -> TreeBlock:
        """Return the exported trees. They stay valid only if no other tree is exported."""
        arrays = Tree(
            nodes=self.nodes[: self.n_nodes],
            conditions=self.conditions[: self.n_conditions],
            categories=self.categories[: self.n_categories],
            value=self.values[: self.n_nodes * self.n_outputs].reshape(self.n_nodes, self.n_outputs),
        )
        return TreeBlock(arrays, self.tree_stops[: 3 * self.n_trees].reshape(self.n_trees, 3).copy())


@inline_function
def reserve_nodes(tree: TreeBuffers, count: int) -> None:
    """Make room for `count` more nodes."""
    tree.nodes = grow_buffer(tree.nodes, tree.n_nodes + count)
    tree.values = grow_buffer(tree.values, (tree.n_nodes + count) * tree.n_outputs)


@inline_function
def append_categories(tree: TreeBuffers, categories: Array, first_category: int, count: int) -> int:
    """Copy `count` of `categories` from `first_category` on, and return the index of the first copy."""
    start = tree.n_categories
    if count:
        tree.categories = grow_buffer(tree.categories, start + count)
        copy_items(categories, first_category, tree.categories, start, count)
        tree.n_categories = start + count
    return start


@inline_function
def append_condition(tree: TreeBuffers, split: Candidate, threshold: float) -> None:
    """Append the condition of `split`, whose categories are already in `tree`."""
    tree.conditions = grow_buffer(tree.conditions, tree.n_conditions + 1)
    condition = tree.conditions[tree.n_conditions]
    tree.n_conditions += 1
    condition.feature = split.feature
    condition.kind = split.kind
    condition.first_category = split.first_category
    condition.n_categories = split.n_categories
    condition.threshold = threshold
    condition.gain = split.gain
    condition.agreement = 1.0
