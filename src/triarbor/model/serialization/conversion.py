"""Conversion of models to and from the records of a model file."""

import math
from typing import Any, Protocol

import numpy as np
from msgspec.structs import asdict

from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble
from triarbor.model.packing import PackedTree
from triarbor.model.rule_set import Clause, RuleSet
from triarbor.model.schema import Column, Schema
from triarbor.model.serialization.file_format import (
    ClassesRecord,
    StoredClause,
    StoredColumn,
    StoredEnsemble,
    StoredModel,
    StoredRuleSet,
    StoredSchema,
    StoredTreeModel,
    TreeRecord,
)
from triarbor.model.sparse_rows import SparseRows
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.model.validation import require_valid
from triarbor.utils.arrays import Array


class Codec(Protocol[TreeRecord, ClassesRecord]):
    """The representation of trees and class labels: JSON lists in a model file, and NumPy arrays in a pickle."""

    def store_tree(self, tree: PackedTree) -> TreeRecord: ...

    def restore_tree(self, record: TreeRecord, class_count: int) -> PackedTree:
        """Invert `store_tree`, without validating the structure. A sparse `value` gets `class_count` columns."""

    def store_classes(self, classes: Array) -> ClassesRecord: ...

    def restore_classes(self, record: ClassesRecord) -> Array: ...


def store_model(model: Model, codec: Codec[TreeRecord, ClassesRecord]) -> StoredModel[TreeRecord, ClassesRecord]:
    """Return the record for `model`."""
    base_fields: dict[str, Any] = {
        "schema": _store_schema(model.schema),
        "target_name": model.target_name,
        "criterion": model.criterion,
        "classes": None if model.classes is None else codec.store_classes(model.classes),
        "loss": None if model.loss is None else _to_flat_list(model.loss),
        "tie_tolerance": model.tie_tolerance,
    }
    if isinstance(model, TreeModel):
        return StoredTreeModel(
            **base_fields,
            tree=store_tree(model.tree, codec),
            prior_scale=None if model.prior_scale is None else model.prior_scale.tolist(),
        )
    if isinstance(model, Ensemble):
        return StoredEnsemble(
            **base_fields,
            trees=[codec.store_tree(tree) for tree in model.trees],
            link=model.link,
            baseline_prediction=model.baseline_prediction.tolist(),
        )
    assert isinstance(model, RuleSet)
    return StoredRuleSet(
        **base_fields,
        clauses=tuple(_store_clauses(rule_clauses) for rule_clauses in model.clauses),
        class_indices=model.class_indices.tolist(),
        value=_to_flat_list(model.value),
    )


def restore_model(record: StoredModel[TreeRecord, ClassesRecord], codec: Codec[TreeRecord, ClassesRecord]) -> Model:
    """Return the model in `record`. Raise InputError unless it is valid."""
    classes = None if record.classes is None else codec.restore_classes(record.classes)
    base_fields: dict[str, Any] = {
        "schema": _restore_schema(record.schema),
        "target_name": record.target_name,
        "criterion": record.criterion,
        "classes": classes,
        "loss": None if record.loss is None else to_matrix(record.loss, math.isqrt(len(record.loss)), "loss"),
        "tie_tolerance": record.tie_tolerance,
    }
    class_count = 1 if classes is None else len(classes)
    model: Model
    if isinstance(record, StoredTreeModel):
        model = TreeModel(
            **base_fields,
            tree=restore_tree(record.tree, class_count, codec),
            prior_scale=None if record.prior_scale is None else np.array(record.prior_scale),
        )
    elif isinstance(record, StoredEnsemble):
        trees = tuple(codec.restore_tree(tree, class_count) for tree in record.trees)
        sparse_count = sum(isinstance(tree.value, SparseRows) for tree in trees)
        require_valid(sparse_count in (0, len(trees)), "value must be sparse in all trees or in none")
        model = Ensemble(
            **base_fields,
            trees=trees,
            link=record.link,
            baseline_prediction=np.array(record.baseline_prediction),
        )
    else:
        model = RuleSet(
            **base_fields,
            clauses=tuple(_restore_clauses(rule_clauses) for rule_clauses in record.clauses),
            class_indices=np.array(record.class_indices, np.int64),
            value=to_matrix(record.value, len(record.clauses), "value"),
        )
    model.validate()
    return model


def store_tree(tree: Tree, codec: Codec[TreeRecord, Any]) -> TreeRecord:
    """Return the record for `tree`, with its nodes in breadth-first order."""
    return codec.store_tree(PackedTree.from_tree(tree))


def restore_tree(record: TreeRecord, class_count: int, codec: Codec[TreeRecord, Any]) -> Tree:
    """Return the tree in `record`, with its structure validated. A sparse `value` gets `class_count` columns."""
    return codec.restore_tree(record, class_count).unpack(validate=True)


def _store_schema(schema: Schema) -> StoredSchema:
    columns = tuple(StoredColumn(**vars(column)) for column in schema.columns)
    return StoredSchema(columns=columns, has_names=schema.has_names, century_start=schema.century_start)


def _restore_schema(record: StoredSchema) -> Schema:
    columns = tuple(Column(**asdict(column)) for column in record.columns)
    return Schema(columns=columns, has_names=record.has_names, century_start=record.century_start)


def _store_clauses(clauses: tuple[Clause, ...]) -> tuple[StoredClause, ...]:
    return tuple(StoredClause(**vars(clause)) for clause in clauses)


def _restore_clauses(records: tuple[StoredClause, ...]) -> tuple[Clause, ...]:
    return tuple(Clause(**asdict(record)) for record in records)


def _to_flat_list(matrix: Array) -> list[float]:
    return matrix.reshape(-1).tolist()


def to_matrix(values: list[float] | Array, row_count: int, field_name: str) -> Array:
    """Reshape the row-major `values` to `row_count` rows. `field_name` is used in the error message."""
    require_valid(
        row_count > 0 and len(values) % row_count == 0,
        f"{field_name} has {len(values)} entries, which do not form a matrix of {row_count} rows",
    )
    return np.asarray(values).reshape(row_count, -1)


def validate_sparse_value(value: SparseRows, node_count: int) -> None:
    """Raise InputError unless `value` holds valid class weights for `node_count` nodes."""
    value.validate()
    require_valid(len(value.entry_counts) == node_count, "value.entry_counts must have one entry per node")
