"""The types that the user declares for columns: categorical, ordered, and with missing values as a category."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from triarbor.data.column_matching import format_names
from triarbor.data.columns import (
    CATEGORICAL_FEATURES_OPTION,
    RawColumn,
    from_objects,
    to_categorical,
)
from triarbor.data.table import Table
from triarbor.errors import InputError, Option
from triarbor.model.schema import MISSING_LABEL, Label, format_label

ORDINAL_FEATURES_OPTION = Option("ordinal_features", flag="--ordinal")
MISSING_AS_CATEGORY_OPTION = Option("missing_as_category")


class ColumnOptions(NamedTuple):
    """The estimator parameters of the same names."""

    categorical_features: Any = None
    ordinal_features: Any = None
    missing_as_category: Any = None

    @classmethod
    def from_params(cls, params: Any) -> "ColumnOptions":
        return cls(params.categorical_features, params.ordinal_features, params.missing_as_category)


def apply_column_options(table: Table, options: ColumnOptions) -> dict[int, RawColumn]:
    """Return the columns of `table` that `options` name, by index, with their declared types."""
    columns = {}
    categorical_features = options.categorical_features
    if not isinstance(categorical_features, str):  # "from_dtype"
        for index in _resolve_columns(categorical_features, table, CATEGORICAL_FEATURES_OPTION):
            columns[index] = replace(to_categorical(table.get_column(index)), is_declared=True, is_ordered=False)

    ordinal_features = options.ordinal_features
    ordinal_indices = _resolve_columns(ordinal_features, table, ORDINAL_FEATURES_OPTION)
    orders = ordinal_features.values() if isinstance(ordinal_features, Mapping) else [None] * len(ordinal_indices)
    for index, order in zip(ordinal_indices, orders, strict=True):
        columns[index] = declare_order(table.get_column(index), order)

    for index in _resolve_columns(options.missing_as_category, table, MISSING_AS_CATEGORY_OPTION):
        columns[index] = declare_missing_category(columns.get(index) or table.get_column(index))
    return columns


def _resolve_columns(selection: Iterable[Any] | None, table: Table, option: Option) -> list[int]:
    """Return the column indices that `selection` lists by name, by index or as a boolean mask."""
    if selection is None:
        return []
    items = [item.item() if isinstance(item, np.generic) else item for item in selection]
    column_count = len(table.names)
    if items and all(isinstance(item, bool) for item in items):
        if len(items) != column_count:
            raise InputError(option, f" is a mask of {len(items)} values, but X has {column_count} columns.")
        return [index for index, is_selected in enumerate(items) if is_selected]

    index_by_name = {name: index for index, name in enumerate(table.names)}
    column_indices = []
    for item in items:
        if isinstance(item, str) and item in index_by_name:
            column_indices.append(index_by_name[item])
        elif isinstance(item, int) and -column_count <= item < column_count:
            column_indices.append(item % column_count)
        else:
            raise InputError(option, f" lists {item!r}, which is not one of the {column_count} columns of X.")
    return column_indices


def declare_order(column: RawColumn, order: Iterable[Any] | None) -> RawColumn:
    """Return `column` as ordered categories. Without an `order`, its dtype must list them."""
    if order is None:
        if not column.declared_labels:
            raise InputError(
                ORDINAL_FEATURES_OPTION,
                f" gives no order for column {column.name!r}, and its type has none. List its categories.",
            )
        return replace(column, is_ordered=True)
    labels = [] if isinstance(order, str) or not isinstance(order, Iterable) else list(order)
    categories = to_storable_labels(column.name, labels)
    if not categories or len(categories) < len(labels):
        raise InputError(
            ORDINAL_FEATURES_OPTION, f" must list each category of {column.name!r} once, not {format_names(labels)}."
        )
    return replace(to_categorical(column), declared_labels=categories, is_declared=True, is_ordered=True)


def to_storable_labels(name: str, labels: Sequence[Any]) -> list[Label]:
    """Return the distinct, non-missing `labels` in their order, as a model stores them."""
    return list(dict.fromkeys(to_categorical(from_objects(name, list(labels), is_categorical=True)).labels))


def declare_missing_category(column: RawColumn) -> RawColumn:
    """Return `column` with text labels, among which `MISSING_LABEL` replaces the missing values.

    In an ordered column it is the lowest category, unless the order lists it.
    """
    if not column.is_coded and not column.is_missing.all():
        raise InputError(
            MISSING_AS_CATEGORY_OPTION,
            f" lists {column.name!r}, which has no categories. List it in ",
            CATEGORICAL_FEATURES_OPTION,
            " too. CART with ",
            Option("missing", "learned"),
            " can split on a missing number.",
        )
    column = to_categorical(column)
    labels = [format_label(label) for label in column.labels]
    order = [format_label(label) for label in to_storable_labels(column.name, column.declared_labels)]
    if MISSING_LABEL not in order:
        order.insert(0, MISSING_LABEL)
    codes = column.data
    if column.is_missing.any():
        if MISSING_LABEL not in labels:
            labels.append(MISSING_LABEL)
        codes = np.where(column.is_missing, np.intp(labels.index(MISSING_LABEL)), codes)
    return replace(column, data=codes, labels=labels, declared_labels=order, is_declared=True, missing_is_category=True)
