"""A compact, lossless representation of a tree, for ensembles and model files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from triarbor.model.layout import CATEGORY_DTYPE, NODE_DTYPE, SPLIT_DTYPE
from triarbor.model.sparse_rows import SparseRows
from triarbor.model.tree import Tree, build_validated_tree
from triarbor.model.validation import require_valid
from triarbor.utils.arrays import Array, compute_offsets

Item = TypeVar("Item")
FieldArrays = dict[str, Array]  # a record array as one array per field name

_OFFSET_FIELDS = ("first_child", "first_condition", "first_category")  # not stored, as the counts determine them
_NARROW_DTYPES = tuple(map(np.dtype, (np.int8, np.uint16, np.float32)))  # in order of size
_N_PROBED_VALUES = 64  # these rule out most dtypes, without converting the rest
_MAX_DENSE_CLASSES = 16


@dataclass(frozen=True, eq=False)
class PackedTree:
    """A `Tree` in breadth-first order, with each field in a narrow dtype that represents it exactly."""

    nodes: FieldArrays
    conditions: FieldArrays
    categories: FieldArrays
    value: Array | SparseRows  # shape (n_nodes, n_outputs); sparse above `_MAX_DENSE_CLASSES` classes

    @classmethod
    def from_tree(cls, tree: Tree) -> "PackedTree":
        return cls.from_records(tree.to_breadth_first())

    @classmethod
    def from_records(cls, tree: Tree) -> "PackedTree":
        """Pack the arrays of `tree` in the order in which they are."""
        return cls.from_fields(
            nodes=to_field_arrays(tree.nodes),
            conditions=to_field_arrays(tree.conditions),
            categories=to_field_arrays(tree.categories),
            value=tree.value,
        )

    @classmethod
    def from_fields(
        cls, nodes: FieldArrays, conditions: FieldArrays, categories: FieldArrays, value: Array | SparseRows
    ) -> "PackedTree":
        """Pack the fields of a tree whose nodes are in breadth-first order."""
        return cls(
            nodes=_downcast_fields(nodes),
            conditions=_downcast_fields(conditions),
            categories=_downcast_fields(categories),
            value=_pack_value(value),
        )

    def narrow_fields(self) -> "PackedTree":
        """Return the tree with dtypes that depend only on its own values."""
        return self.from_fields(self.nodes, self.conditions, self.categories, self.value)

    @property
    def node_count(self) -> int:
        return len(self.nodes["n_children"])

    @property
    def n_leaves(self) -> int:
        return int((self.nodes["n_children"] == 0).sum())

    def unpack(self, validate: bool = False) -> Tree:
        """Return the `Tree`. With `validate`, raise InputError unless its structure is consistent."""
        value = self.value.to_dense() if isinstance(self.value, SparseRows) else self.value.astype(np.float64)
        nodes, conditions, categories = self._unpack_records()
        if validate:
            return build_validated_tree(nodes, conditions, categories, value)
        return Tree(nodes, conditions, categories, value)

    def unpack_splits(self, node_counts: Array | None = None) -> Tree:
        """Return the `Tree` with a `value` of shape (n_nodes, 0), which is much cheaper if there are many classes.

        `node_counts` is for a result of `concatenate_packed_trees`.
        """
        nodes, conditions, categories = self._unpack_records()
        if node_counts is not None:  # each earlier tree has a root, which is nobody's child
            nodes["first_child"] += np.arange(len(node_counts), dtype=np.int32).repeat(node_counts)
        return Tree(nodes, conditions, categories, value=np.empty((self.node_count, 0)))

    def _unpack_records(self) -> tuple[Array, Array, Array]:
        """Return the record arrays of the nodes, the conditions and the categories, with their offsets restored."""
        nodes = _to_records(self.nodes, NODE_DTYPE, "nodes")
        conditions = _to_records(self.conditions, SPLIT_DTYPE, "conditions")
        categories = _to_records(self.categories, CATEGORY_DTYPE, "categories")
        nodes["first_child"] = 1 + compute_offsets(nodes["n_children"])
        nodes["first_condition"] = compute_offsets(nodes["n_conditions"])
        conditions["first_category"] = compute_offsets(conditions["n_categories"])
        return nodes, conditions, categories


def concatenate_packed_trees(trees: Sequence[PackedTree]) -> tuple[PackedTree, Array]:
    """Return the fields of `trees` concatenated, and the node count of each."""
    trees = list(trees)
    values: list[Any] = [tree.value for tree in trees]
    concatenated = PackedTree(
        nodes=_concatenate_fields([tree.nodes for tree in trees]),
        conditions=_concatenate_fields([tree.conditions for tree in trees]),
        categories=_concatenate_fields([tree.categories for tree in trees]),
        value=SparseRows.concatenate(values) if isinstance(values[0], SparseRows) else np.concatenate(values),
    )
    return concatenated, np.array([tree.node_count for tree in trees])


def _concatenate_fields(fields_by_tree: list[FieldArrays]) -> FieldArrays:
    return {name: np.concatenate([fields[name] for fields in fields_by_tree]) for name in fields_by_tree[0]}


def to_field_arrays(records: Array) -> FieldArrays:
    """Return a view of each field that a `PackedTree` stores."""
    field_names = records.dtype.names or ()
    return {name: records[name] for name in field_names if name not in _OFFSET_FIELDS}


def _to_records(fields: FieldArrays, dtype: np.dtype, array_name: str) -> Array:
    """Return `fields` as a record array, with 0 in any other field of `dtype`. `array_name` is for the error."""
    lengths = {len(values) for values in fields.values()}
    require_valid(len(lengths) == 1, f"all fields of {array_name} must have the same length")
    records = np.zeros(lengths.pop(), dtype)
    for name, values in fields.items():
        records[name] = values
    return records


def _pack_value(value: Array | SparseRows) -> Array | SparseRows:
    if not isinstance(value, SparseRows):
        if value.shape[1] <= _MAX_DENSE_CLASSES:
            return _downcast_array(value)
        value = SparseRows.from_dense(value)
    return value._replace(values=_downcast_array(value.values))


def _downcast_fields(fields: FieldArrays) -> FieldArrays:
    return {name: _downcast_array(values) for name, values in fields.items()}


def _downcast_array(array: Array) -> Array:
    """Return a copy of `array` in the first of `_NARROW_DTYPES` that is smaller and loses nothing, if there is one."""
    array = np.array(array)  # contiguous, so that the conversions are vectorized
    first_values = array[:_N_PROBED_VALUES]
    with np.errstate(all="ignore"):
        for dtype in _NARROW_DTYPES:
            if dtype.itemsize < array.itemsize and _is_exact(first_values.astype(dtype), first_values):
                converted = array.astype(dtype)
                if _is_exact(converted, array):
                    return converted
    return array


def _is_exact(converted: Array, original: Array) -> bool:
    is_equal = converted == original
    return bool(is_equal.all() or (is_equal | np.isnan(converted)).all())


class LazyTreeSequence(Sequence[Item]):
    """The sequence of `make_item(tree.unpack())` for each of `trees`, computed on every access and never cached."""

    def __init__(self, trees: Sequence[PackedTree], make_item: Callable[[Tree], Item]) -> None:
        self._trees = trees
        self._make_item = make_item

    def __len__(self) -> int:
        return len(self._trees)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return LazyTreeSequence(self._trees[index], self._make_item)
        return self._make_item(self._trees[index].unpack())
