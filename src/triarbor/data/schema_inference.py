"""Inferring a `Schema` from training data: each column's kind, precision and categories.

Inference has two steps, so that a distributed fit can merge the statistics of its partitions between them:
`compute_column_statistics`, then `build_schema`.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from triarbor.data.column_matching import format_names, match_columns
from triarbor.data.columns import CATEGORICAL_FEATURES_OPTION, RawColumn, get_label_kind, to_categorical
from triarbor.data.declarations import (
    ORDINAL_FEATURES_OPTION,
    ColumnOptions,
    apply_column_options,
    declare_missing_category,
    to_storable_labels,
)
from triarbor.data.encoding import encode_column
from triarbor.data.roles import MAX_UNGROUPED_CATEGORIES, is_many_valued
from triarbor.data.table import Table
from triarbor.errors import CellError, InputError
from triarbor.model.limits import MAX_CATEGORIES, MAX_COLUMNS
from triarbor.model.schema import MICROSECONDS_PER_DAY, Column, Kind, Label, Schema
from triarbor.utils.arrays import Array

# With min_category_count="auto", a minimum row count applies only to columns that have many categories.
_AUTO_MIN_CATEGORY_COUNT = 10
_IDENTIFIER_FRACTION = 0.8  # a column identifies rows if this fraction of its categories have one row each
_MAX_CACHED_COLUMNS = 4096
_N_PROBED_LABELS = 40
_VALUE_START_PATTERN = re.compile(r"\W*\d|[A-Za-z]{3,9}[ -]\d")  # of every number, date and time

# One column's row count per category. Empty for numbers and dates, and None if every value is missing.
CategoryCounts = dict[Label, int] | None


class ColumnStatistics(NamedTuple):
    """Statistics of each column of a table, over a set of rows. The lists have length n_columns."""

    columns: list[Column]  # with `categories` not yet set
    category_counts: list[CategoryCounts]
    has_names: bool
    # By feature, the labels of each text column of undeclared type. Like `row_count`, they cover all rows of the
    # table, so that every fold infers the same types.
    text_labels: dict[int, Sequence[str]]
    row_count: int


def infer_schema(
    table: Table,
    row_indices: Array,
    options: ColumnOptions,
    min_category_count: int | str,
    max_code_count: int | None = None,
) -> Schema:
    """Return the schema of the rows `row_indices` of `table`.

    See `compute_column_statistics` and `build_schema` for the other parameters.
    """
    statistics = compute_column_statistics(table, row_indices, options)
    return build_schema(statistics, min_category_count, max_code_count)


def compute_column_statistics(table: Table, row_indices: Array, options: ColumnOptions) -> ColumnStatistics:
    """Return the statistics of the rows `row_indices` of `table`, which must be distinct."""
    if len(table.names) > MAX_COLUMNS:
        raise InputError(f"The table has {len(table.names):,} columns; the limit is {MAX_COLUMNS:,}.")
    declared_columns = apply_column_options(table, options)
    row_selector = row_indices if len(row_indices) < table.n_rows else slice(None)  # a slice copies nothing
    matrix = table.matrix
    missing_counts = [] if matrix is None else _count_missing_values(table, row_selector)
    is_float32_matrix = matrix is not None and matrix.dtype == np.float32

    statistics = ColumnStatistics([], [], table.has_names, text_labels={}, row_count=table.n_rows)
    category_counts: CategoryCounts
    for index, name in enumerate(table.names):
        if matrix is not None and index not in declared_columns:  # wide tables skip the per-column conversion
            column = _make_numeric_column(name, missing_counts[index] > 0, is_float32_matrix)
            category_counts = {} if missing_counts[index] < len(row_indices) else None
        else:
            raw_column = declared_columns.get(index) or table.get_column(index)
            if raw_column.is_ordered:
                column, category_counts = _summarize_ordinal(raw_column, row_selector)
            elif raw_column.kind == "category":
                column, category_counts = _summarize_categorical(to_categorical(raw_column), row_selector)
                if not raw_column.is_declared and raw_column.labels and isinstance(raw_column.labels[0], str):
                    statistics.text_labels[index] = raw_column.labels
            else:
                column, category_counts = _summarize_numeric(raw_column, row_selector)
        statistics.columns.append(column)
        statistics.category_counts.append(category_counts)
    return statistics


def _count_missing_values(table: Table, row_selector: Array | slice) -> list[int]:
    """Return, for each column of `table.matrix`, the number of NaN in the selected rows."""
    if table.has_finite_matrix:
        return [0] * len(table.names)
    assert table.matrix is not None
    return list(np.count_nonzero(np.isnan(table.matrix)[row_selector], axis=0).tolist())


@lru_cache(_MAX_CACHED_COLUMNS)
def _make_numeric_column(name: str, has_missing: bool, single_precision: bool) -> Column:
    """Return a `Column` that fits share, because constructing one is the largest cost per column of a small fit."""
    return Column(name, "number", has_missing, single_precision)


def _summarize_categorical(raw_column: RawColumn, row_selector: Array | slice) -> tuple[Column, CategoryCounts]:
    """Return the statistics of the selected rows of a column that `to_categorical` returned."""
    shifted_codes = np.add(raw_column.data[row_selector], 1, dtype=np.intp)  # missing values go to bin 0
    missing_count, *row_counts = np.bincount(shifted_codes, minlength=len(raw_column.labels) + 1).tolist()
    category_counts: dict[Label, int] = {}
    for label, row_count in zip(raw_column.labels, row_counts, strict=True):
        if row_count:  # labels may repeat after conversion to text, as 1 and "1" do
            category_counts[label] = category_counts.get(label, 0) + row_count
    column = Column(
        raw_column.name,
        "category",
        has_missing=missing_count > 0,
        spellings=raw_column.spellings,
        missing_is_category=raw_column.missing_is_category,
    )
    return column, category_counts or None


def _summarize_ordinal(raw_column: RawColumn, row_selector: Array | slice) -> tuple[Column, CategoryCounts]:
    """Return the statistics of the selected rows of an ordered column. A category outside its order is an error."""
    column = Column(
        raw_column.name,
        "ordinal",
        has_missing=bool(raw_column.is_missing[row_selector].any()),
        categories=tuple(to_storable_labels(raw_column.name, raw_column.declared_labels)),
        spellings=raw_column.spellings,
        missing_is_category=raw_column.missing_is_category,
    )
    codes = np.empty(len(raw_column.data))
    encode_column(raw_column, column, codes)
    is_unlisted = np.isnan(codes) & ~raw_column.is_missing
    if is_unlisted.any():
        advice = (ORDINAL_FEATURES_OPTION, f", which has {format_names(column.categories)}. Add it there.")
        raise raw_column.make_cell_error(is_unlisted, "{} is not listed in ", *advice)
    return column, {}


def _summarize_numeric(raw_column: RawColumn, row_selector: Array | slice) -> tuple[Column, CategoryCounts]:
    """Return the statistics of the selected rows of a column of values. A mixed column raises `CellError`."""
    if raw_column.kind == "mixed":
        raise _make_mixed_types_error(raw_column)
    values = raw_column.data[row_selector]
    missing_count = int(np.count_nonzero(np.isnan(values)))
    column = _make_numeric_column(raw_column.name, missing_count > 0, values.dtype == np.float32)
    if raw_column.kind == "date":
        has_time = (values % MICROSECONDS_PER_DAY > 0).any() or raw_column.in_utc
        kind: Kind = "datetime" if has_time else "date"
        column = replace(column, kind=kind, in_utc=raw_column.in_utc, period=None if has_time else raw_column.period)
    elif raw_column.kind == "time":
        column = replace(column, kind="time")
    return column, None if missing_count == len(values) else {}


def _make_mixed_types_error(raw_column: RawColumn) -> CellError:
    """Return the error for the first cell whose kind is not the most frequent kind in the column."""
    cell_kinds = np.array([get_label_kind(label) for label in raw_column.labels] + [""])[raw_column.data]
    is_known = cell_kinds != ""
    kinds, cell_counts = np.unique(cell_kinds[is_known], return_counts=True)
    majority_kind = kinds[cell_counts.argmax()]
    return raw_column.make_cell_error(
        is_known & (cell_kinds != majority_kind),
        f"{{}} differs in type from the column's {majority_kind} values. ",
        "Correct it, or list the column in ",
        CATEGORICAL_FEATURES_OPTION,
        ".",
    )


def merge_column_statistics(*partitions: ColumnStatistics) -> ColumnStatistics:
    """Return the statistics of a table, given those of its row `partitions`."""
    row_count = sum(partition.row_count for partition in partitions)
    merged = ColumnStatistics([], [], partitions[0].has_names, text_labels={}, row_count=row_count)
    for feature in {feature for partition in partitions for feature in partition.text_labels}:
        labels = {label for partition in partitions for label in partition.text_labels.get(feature, ())}
        merged.text_labels[feature] = sorted(labels)
    summaries_by_partition = [
        zip(partition.columns, partition.category_counts, strict=True) for partition in partitions
    ]
    for column_summaries in zip(*summaries_by_partition, strict=True):
        column, category_counts = _merge_column(column_summaries)
        merged.columns.append(column)
        merged.category_counts.append(category_counts)
    return merged


def _merge_column(summaries: Sequence[tuple[Column, CategoryCounts]]) -> tuple[Column, CategoryCounts]:
    """Merge the statistics of one column, given as one pair per partition."""
    # A partition in which every value is missing does not determine the column's type.
    typed_columns = [column for column, category_counts in summaries if category_counts is not None]
    has_known_values = bool(typed_columns)
    if not has_known_values:
        first_column, _ = summaries[0]
        typed_columns = [first_column]

    total_counts: Counter[Label] = Counter()
    for _, category_counts in summaries:
        total_counts.update(category_counts)

    # "date" and "datetime" are compatible, and merge to "datetime", which sorts last.
    column_types = {
        (column.kind.replace("datetime", "date"), column.in_utc, column.categories) for column in typed_columns
    }
    if len(column_types) > 1 or len(set(map(get_label_kind, total_counts))) > 1:
        raise InputError(f"Column {typed_columns[0].name!r} is not of the same type in every partition.")
    merged_column = replace(
        max(typed_columns, key=lambda column: column.kind),
        has_missing=any(column.has_missing for column, _ in summaries),
        single_precision=all(column.single_precision for column in typed_columns),
    )
    return merged_column, total_counts if has_known_values else None


def build_schema(
    statistics: ColumnStatistics, min_category_count: int | str, max_code_count: int | None = None
) -> Schema:
    """Return the schema for `statistics`.

    Categories with fewer than `min_category_count` rows (an integer or "auto") are infrequent and share one code.
    If a column would still have over `max_code_count` codes, only its most frequent categories keep their own.
    """
    columns = []
    for feature, (column, category_counts) in enumerate(
        zip(statistics.columns, statistics.category_counts, strict=True)
    ):
        if category_counts is None:
            column = replace(column, is_empty=True)
        elif category_counts:
            text_labels = statistics.text_labels.get(feature, ())
            column = _infer_value_column(column, text_labels, statistics.row_count) or _assign_categories(
                column, category_counts, min_category_count, max_code_count
            )
        columns.append(column)
    return Schema(tuple(columns), statistics.has_names)


def _infer_value_column(column: Column, labels: Sequence[str], row_count: int) -> Column | None:
    """Return the column of numbers, dates or times that the text `labels` spell, or None if they are categories."""
    if not is_many_valued(len(labels), row_count):
        return None
    if not any(map(_VALUE_START_PATTERN.match, labels[:: len(labels) // _N_PROBED_LABELS + 1])):
        return None
    if row_count >= _AUTO_MIN_CATEGORY_COUNT * len(labels) and all(map(str.isdigit, labels)):
        return None  # frequent integer codes, which `astype(str)` is the usual way to declare
    from triarbor.data.text.table_columns import parse_labels  # Polars is slow to import

    result = parse_labels(column.name, labels, row_count)
    if result is None:
        return None
    label_values, notation = result
    value_column, _ = _summarize_numeric(label_values, slice(None))
    return replace(value_column, has_missing=value_column.has_missing or column.has_missing, text_notation=notation)


def _assign_categories(
    column: Column, category_counts: dict[Label, int], min_category_count: int | str, max_code_count: int | None
) -> Column:
    """Return `column` with `categories`, `has_infrequent` and `identifies_rows` set, as `build_schema` describes."""
    distinct_count = len(category_counts)
    if isinstance(min_category_count, str):
        min_category_count = _AUTO_MIN_CATEGORY_COUNT if distinct_count > MAX_UNGROUPED_CATEGORIES else 1
    categories = sorted(label for label, row_count in category_counts.items() if row_count >= min_category_count)

    code_count = len(categories)
    if len(categories) < distinct_count:
        code_count += 1  # the code of the infrequent categories
    if max_code_count and code_count > max_code_count:
        by_descending_count = sorted(categories, key=lambda category: -category_counts[category])
        categories = sorted(by_descending_count[: max_code_count - 1])
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"Column {column.name!r} has {len(categories):,} categories; the limit is {MAX_CATEGORIES:,}. "
            "Is it an identifier?"
        )

    kept_categories = set(categories) if column.spellings else ()
    singleton_count = list(category_counts.values()).count(1)
    return replace(
        column,
        categories=tuple(categories),
        spellings=tuple(pair for pair in column.spellings if pair[1] in kept_categories),
        has_infrequent=len(categories) < distinct_count,
        identifies_rows=singleton_count >= _IDENTIFIER_FRACTION * distinct_count,
    )


def restore_omitted_categories(
    schema: Schema, table: Table, row_indices: Array, min_category_count: int | str
) -> Schema:
    """Return `schema` with the categories that a saved model omits inferred again from `row_indices` of `table`."""
    columns = list(schema.columns)
    for feature, column_index in enumerate(match_columns(table, schema)):
        if not columns[feature].omitted_category_type:
            continue
        raw_column = to_categorical(table.get_column(column_index))
        if columns[feature].missing_is_category:
            raw_column = declare_missing_category(raw_column)
        _, category_counts = _summarize_categorical(raw_column, row_indices)
        if category_counts:
            column = replace(columns[feature], omitted_category_type=None)
            columns[feature] = _assign_categories(column, category_counts, min_category_count, max_code_count=None)
    return replace(schema, columns=tuple(columns))
