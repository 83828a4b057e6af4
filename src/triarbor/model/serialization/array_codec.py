"""Trees and class labels as the NumPy arrays of a pickle, under the keys of the model file."""

from functools import cache
from typing import Any

import numpy as np
from msgspec import Struct, field
from msgspec.structs import fields

from triarbor.model.layout import CATEGORY_DTYPE, NODE_DTYPE, SPLIT_DTYPE
from triarbor.model.packing import FieldArrays, PackedTree
from triarbor.model.serialization.conversion import to_matrix, validate_sparse_value
from triarbor.model.serialization.file_format import StoredCategories, StoredConditions, StoredNodes, StrictStruct
from triarbor.model.sparse_rows import SparseRows
from triarbor.model.validation import require_valid
from triarbor.utils.arrays import Array


class ArrayTree(StrictStruct):
    """A `StoredTree` with a one-dimensional array, in the dtype that `PackedTree` selected, for each list."""

    nodes: dict[str, Any]
    conditions: dict[str, Any] = field(name="tests")
    categories: dict[str, Any] = field(name="levels")
    value: Any
    value_entry_counts: Any = field(name="value_counts", default=None)
    value_class_indices: Any = field(name="value_classes", default=None)


class ArrayClasses(StrictStruct):
    """A `StoredClasses` with the array of labels itself, so that labels of any type can be pickled."""

    dtype: str
    labels: Any


class ArrayCodec:
    """The `Codec` of pickles. It does not copy the arrays."""

    def store_tree(self, tree: PackedTree) -> ArrayTree:
        record = ArrayTree(
            nodes=_store_fields(tree.nodes, StoredNodes),
            conditions=_store_fields(tree.conditions, StoredConditions),
            categories=_store_fields(tree.categories, StoredCategories),
            value=None,
        )
        if isinstance(tree.value, SparseRows):
            record.value = tree.value.values
            record.value_entry_counts = tree.value.entry_counts
            record.value_class_indices = tree.value.column_indices
        else:
            record.value = tree.value.reshape(-1)
        return record

    def restore_tree(self, record: ArrayTree, class_count: int) -> PackedTree:
        nodes = _restore_fields(record.nodes, StoredNodes, NODE_DTYPE, "nodes")
        return PackedTree(
            nodes=nodes,
            conditions=_restore_fields(record.conditions, StoredConditions, SPLIT_DTYPE, "conditions"),
            categories=_restore_fields(record.categories, StoredCategories, CATEGORY_DTYPE, "categories"),
            value=_restore_value(record, len(nodes["weight"]), class_count),
        )

    def store_classes(self, classes: Array) -> ArrayClasses:
        return ArrayClasses(dtype=classes.dtype.name, labels=classes)

    def restore_classes(self, record: ArrayClasses) -> Array:
        require_valid(
            isinstance(record.labels, np.ndarray) and record.labels.dtype.name == record.dtype,
            f"classes.labels must be an array of dtype {record.dtype}",
        )
        return np.asarray(record.labels)


@cache
def _get_key_by_field_name(record_type: type[Struct]) -> dict[str, str]:
    """Return the key in the model file of each attribute of `record_type`."""
    return {info.name: info.encode_name for info in fields(record_type)}


def _store_fields(arrays: FieldArrays, record_type: type[Struct]) -> dict[str, Array]:
    return {key: arrays[name] for name, key in _get_key_by_field_name(record_type).items()}


def _restore_fields(
    array_by_key: dict[str, Any], record_type: type[Struct], dtype: np.dtype, array_name: str
) -> FieldArrays:
    """Invert `_store_fields`. Each array must fit its field of `dtype`. `array_name` is used in error messages."""
    key_by_name = _get_key_by_field_name(record_type)
    require_valid(array_by_key.keys() == set(key_by_name.values()), f"{array_name} has missing or unknown keys")
    return {
        name: _restore_array(array_by_key[key], dtype[name], f"{array_name}.{name}")
        for name, key in key_by_name.items()
    }


def _restore_value(record: ArrayTree, node_count: int, class_count: int) -> Array | SparseRows:
    values = _restore_array(record.value, np.float64, "value")
    if record.value_entry_counts is None:
        return to_matrix(values, node_count, "value")
    value = SparseRows(
        entry_counts=_restore_array(record.value_entry_counts, np.uint16, "value.entry_counts"),
        column_indices=_restore_array(record.value_class_indices, np.uint16, "value.column_indices"),
        values=values,
        column_count=class_count,
    )
    validate_sparse_value(value, node_count)
    return value


def _restore_array(array: Any, widest_dtype: Any, field_name: str) -> Array:
    """Return `array`. Raise InputError unless it is one-dimensional and can be cast safely to `widest_dtype`."""
    is_numeric_vector = isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind in "iuf"
    require_valid(
        is_numeric_vector and np.can_cast(array.dtype, widest_dtype),
        f"{field_name} must be a one-dimensional array of a supported dtype",
    )
    return np.asarray(array)  # joblib may have loaded it as a memmap
