"""Many trees in one set of arrays, which spares an ensemble of small trees the cost of objects for each."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from triarbor.model.packing import PackedTree
from triarbor.model.sparse_rows import SparseRows
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, compute_offsets, concatenate_records


class TreeBlock(NamedTuple):
    """Trees in breadth-first order whose arrays are concatenated. The indices within each tree start at 0."""

    arrays: Tree
    stops: Array  # (n_trees, 3): where each tree's nodes, conditions and categories end

    @classmethod
    def from_trees(cls, trees: Sequence[Tree]) -> "TreeBlock":
        arrays = Tree(
            nodes=concatenate_records([tree.nodes for tree in trees]),
            conditions=concatenate_records([tree.conditions for tree in trees]),
            categories=concatenate_records([tree.categories for tree in trees]),
            value=np.concatenate([tree.value for tree in trees]),
        )
        sizes = [(len(tree.nodes), len(tree.conditions), len(tree.categories)) for tree in trees]
        return cls(arrays, np.cumsum(sizes, axis=0))

    def list_trees(self) -> list[Tree]:
        """Return a view of each tree."""
        arrays = self.arrays
        if len(self.stops) == 1:
            return [arrays]
        return [
            Tree(arrays.nodes[nodes], arrays.conditions[conditions], arrays.categories[categories], arrays.value[nodes])
            for nodes, conditions, categories in (_get_slices(self.stops, index) for index in range(len(self.stops)))
        ]


def _get_slices(stops: Array, tree_index: int) -> list[slice]:
    starts = stops[tree_index - 1].tolist() if tree_index else [0, 0, 0]
    return list(map(slice, starts, stops[tree_index].tolist()))


class PackedBlock:
    """A `TreeBlock` whose trees share the narrow dtype of each field."""

    def __init__(self, arrays: PackedTree, stops: Array) -> None:
        self._arrays = arrays
        self._stops = stops

    @classmethod
    def from_block(cls, block: TreeBlock) -> "PackedBlock":
        return cls(PackedTree.from_records(block.arrays), block.stops)

    def __len__(self) -> int:
        return len(self._stops)

    def get_tree(self, tree_index: int) -> PackedTree:
        """Return a view of one tree."""
        nodes, conditions, categories = _get_slices(self._stops, tree_index)
        arrays = self._arrays
        value = arrays.value
        if isinstance(value, SparseRows):
            entries = slice(self._entry_offsets[nodes.start], self._entry_offsets[nodes.stop])
            value = SparseRows(
                value.entry_counts[nodes], value.column_indices[entries], value.values[entries], value.column_count
            )
        else:
            value = value[nodes]
        return PackedTree(
            nodes={name: field[nodes] for name, field in arrays.nodes.items()},
            conditions={name: field[conditions] for name, field in arrays.conditions.items()},
            categories={name: field[categories] for name, field in arrays.categories.items()},
            value=value,
        )

    @cached_property
    def _entry_offsets(self) -> Array:
        assert isinstance(self._arrays.value, SparseRows)
        return np.append(0, self._arrays.value.entry_counts.cumsum(dtype=np.int64))


class BlockTreeSequence(Sequence[PackedTree]):
    """The trees of `blocks`. `locations`, of shape (n_trees, 2), has each tree's block and its index in that block."""

    def __init__(self, blocks: Sequence[PackedBlock], locations: Array) -> None:
        self._blocks = blocks
        self._locations = locations

    @classmethod
    def from_blocks(cls, blocks: Sequence[PackedBlock], interleave: bool = False) -> "BlockTreeSequence":
        """Return the trees block by block or, with `interleave`, the first of each, then the second, and so on."""
        sizes = np.array([len(block) for block in blocks])
        block_indices = np.arange(len(blocks)).repeat(sizes)
        tree_indices = np.arange(len(block_indices)) - compute_offsets(sizes)[block_indices]
        locations = np.column_stack([block_indices, tree_indices])
        return cls(blocks, locations[tree_indices.argsort(kind="stable")] if interleave else locations)

    def __len__(self) -> int:
        return len(self._locations)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return BlockTreeSequence(self._blocks, self._locations[index])
        block_index, tree_index = self._locations[index].tolist()
        return self._blocks[block_index].get_tree(tree_index)
