"""Trees and class labels as the JSON lists of a model file."""

from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from triarbor.model.layout import CATEGORY_DTYPE, GREATER, NODE_DTYPE, SPLIT_DTYPE
from triarbor.model.packing import FieldArrays, PackedTree
from triarbor.model.serialization.conversion import to_matrix, validate_sparse_value
from triarbor.model.serialization.file_format import (
    StoredCategories,
    StoredClasses,
    StoredConditions,
    StoredNodes,
    StoredTree,
)
from triarbor.model.serialization.json_values import from_json_value, to_json_value
from triarbor.model.sparse_rows import SparseRows
from triarbor.model.validation import require_valid
from triarbor.utils.arrays import Array


class JSONCodec:
    """The `Codec` of model files."""

    def store_tree(self, tree: PackedTree) -> StoredTree:
        tree = tree.narrow_fields()  # so that a whole number is written as one, whichever trees were packed with it
        record = StoredTree(
            nodes=StoredNodes(**_to_field_lists(tree.nodes)),
            conditions=StoredConditions(**_to_field_lists(tree.conditions)),
            categories=StoredCategories(**_to_field_lists(tree.categories)),
            value=[],
        )
        if isinstance(tree.value, SparseRows):
            record.value = tree.value.values.tolist()
            record.value_entry_counts = tree.value.entry_counts.tolist()
            record.value_class_indices = tree.value.column_indices.tolist()
        else:
            record.value = tree.value.reshape(-1).tolist()
        return record

    def restore_tree(self, record: StoredTree, class_count: int) -> PackedTree:
        nodes = _to_field_arrays(record.nodes, NODE_DTYPE)
        conditions = _to_field_arrays(record.conditions, SPLIT_DTYPE)
        categories = _to_field_arrays(record.categories, CATEGORY_DTYPE)
        # JSON has null for both NaN and inf. Only a categorical split has a NaN threshold.
        is_infinite = np.isnan(conditions["threshold"]) & (conditions["kind"] <= GREATER)
        conditions["threshold"][is_infinite] = np.inf
        value = _restore_value(record, class_count)
        return PackedTree.from_fields(nodes, conditions, categories, value)

    def store_classes(self, classes: Array) -> StoredClasses:
        is_temporal = classes.dtype.kind in "Mm"
        labels = classes.astype(np.int64) if is_temporal else classes
        dtype_name = "str" if classes.dtype.kind == "U" else classes.dtype.name
        return StoredClasses(dtype=dtype_name, labels=to_json_value(labels.tolist()))

    def restore_classes(self, record: StoredClasses) -> Array:
        labels = from_json_value(record.labels)
        require_valid(len(set(map(type, labels))) == 1, "classes.labels must be non-empty and of one type")
        is_scalar = not isinstance(labels[0], list | tuple | dict | np.ndarray | None)
        require_valid(is_scalar, "classes.labels must be non-null scalars")
        with np.errstate(over="ignore"):
            classes = np.array(labels, record.dtype)
        is_exact = self.store_classes(classes) == record
        require_valid(is_exact, f"classes.labels must be exact values of dtype {record.dtype}")
        return classes


def _restore_value(record: StoredTree, class_count: int) -> Array | SparseRows:
    node_count = len(record.nodes.weight)
    if record.value_entry_counts is None:
        return to_matrix(record.value, node_count, "value")
    value = SparseRows(
        entry_counts=np.array(record.value_entry_counts, np.uint16),
        column_indices=np.array(record.value_class_indices or [], np.uint16),
        values=np.array(record.value),
        column_count=class_count,
    )
    validate_sparse_value(value, node_count)
    return value


def _to_field_lists(fields: FieldArrays) -> dict[str, list[Any]]:
    return {name: array.tolist() for name, array in fields.items()}


def _to_field_arrays(record: Struct, dtype: np.dtype) -> FieldArrays:
    """Return each list in `record` as an array, with the type of the field of the same name in `dtype`."""
    return {name: np.array(values, dtype[name]) for name, values in asdict(record).items()}
