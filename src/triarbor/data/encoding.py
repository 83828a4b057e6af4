"""Encoding a table as the float matrix that a schema describes.

Predicting one row passes through `encode_table`, so its fixed and per-column costs matter.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from triarbor.data.column_matching import match_columns
from triarbor.data.columns import RawColumn, require_finite, to_categorical, to_float_array
from triarbor.data.float_widths import match_threshold_precision, needs_precision_matching
from triarbor.data.table import Table
from triarbor.model.float_widths import Aliases
from triarbor.model.schema import CENTURY_START, Column, Schema, format_label
from triarbor.utils.arrays import Array

_CELLS_PER_BLOCK = 1 << 17  # bounds the temporary mask of the check for infinity


def encode_table(
    table: Table,
    schema: Schema,
    model_name: str = "the model",
    check_finite: bool = True,
    aliases: dict[int, Aliases] | None = None,
) -> Array:
    """Return `table` encoded for `schema`, as a contiguous float32 or float64 array of shape (n_rows, n_features).

    A float matrix that needs no conversion is not copied. If `check_finite` is False, the caller must check such a
    matrix for infinite values. `aliases` is a fitted model's `threshold_aliases`. Error messages use `model_name`.
    """
    aliases = aliases or {}
    column_indices = match_columns(table, schema, model_name)

    if schema.is_all_numeric and table.matrix is not None:
        matrix = table.matrix
        if column_indices != range(len(table.names)):
            matrix = matrix[:, column_indices]
        if not (matrix.flags.forc and matrix.flags.aligned):  # forc: Fortran- or C-contiguous
            matrix = np.array(matrix, order="C")
        if check_finite and not table.has_finite_matrix and _has_infinity(matrix):
            for column_index in column_indices:
                require_finite(table.get_column(column_index))
        if not needs_precision_matching(matrix, schema, aliases):
            return matrix

    is_float32 = (
        schema.is_all_numeric
        and not aliases
        and all(table.get_column(column_index).data.dtype == np.float32 for column_index in column_indices)
    )
    X_encoded = np.empty((table.n_rows, len(column_indices)), np.float32 if is_float32 else np.float64, order="F")
    for feature, (column_index, column) in enumerate(zip(column_indices, schema.columns, strict=True)):
        if column.omitted_category_type:  # no split uses the feature, so its cells are not even converted
            X_encoded[:, feature] = np.nan
            continue
        raw_column = table.get_column(column_index)
        encode_column(raw_column, column, X_encoded[:, feature], aliases.get(feature), schema.century_start)
    return X_encoded


def encode_column(
    raw_column: RawColumn,
    column: Column,
    output: Array,
    aliases: Aliases | None = None,
    century_start: int = CENTURY_START,
) -> None:
    """Write the encoded values of one feature to `output`, of shape (n_rows,)."""
    if column.is_empty:  # no split uses the feature
        output[:] = np.nan
        return
    if column.has_categories:
        _encode_categorical(raw_column, column, output)
    else:
        if raw_column.is_coded and (column.text_notation or column.period or column.kind == "time"):
            from triarbor.data.text.table_columns import parse_text_column  # Polars is slow to import

            raw_column = parse_text_column(raw_column, column, century_start)
        output[:] = _encode_numeric(raw_column, column, aliases)
    if column.bin_thresholds is not None:
        np.copyto(output, np.searchsorted(column.bin_thresholds, output), where=~np.isnan(output))


def _has_infinity(matrix: Array) -> bool:
    cells = matrix.reshape(-1, order="A")
    block_starts = range(0, len(cells), _CELLS_PER_BLOCK)
    return any(np.isinf(cells[start : start + _CELLS_PER_BLOCK]).any() for start in block_starts)


def _encode_categorical(raw_column: RawColumn, column: Column, output: Array) -> None:
    """Write each row's index in `column.categories` to `output`, float64 of shape (n_rows,), with NaN for missing.

    An unseen category gets the code of the infrequent categories if `column` has one, and is otherwise missing.
    """
    raw_column = to_categorical(raw_column)
    labels = raw_column.labels
    categories = column.categories
    code_by_label: Mapping[Any, int | None] = column.code_by_category

    # The same categories may have been read as text from one table and as numbers from another.
    has_type_mismatch = bool(labels and categories) and isinstance(labels[0], str) != isinstance(categories[0], str)
    boolean_codes = column.boolean_codes
    if boolean_codes:
        labels = [format_label(label) for label in labels]
        code_by_label = boolean_codes
    elif has_type_mismatch:
        code_by_label = column.code_by_number
        if not code_by_label:
            code_by_label = {format_label(category): code for code, category in enumerate(categories)}
    # A code of None marks a number that matches several categories, as 7 matches "7" and "007".
    if has_type_mismatch and (code_by_label.keys().isdisjoint(labels) or None in code_by_label.values()):
        template = "{} is not of the type of the categories seen in training, "
        raise raw_column.make_cell_error(~raw_column.is_missing, template, f"such as {categories[0]!r}.")

    unseen_code = np.nan if column.unseen_code is None else column.unseen_code
    missing_code = np.nan if column.missing_code is None else column.missing_code
    label_codes = [code_by_label.get(label, unseen_code) for label in labels]
    np.array([*label_codes, missing_code], float).take(
        raw_column.data, out=output, mode="wrap"
    )  # the default mode buffers `out`


def _encode_numeric(raw_column: RawColumn, column: Column, aliases: Aliases | None) -> Array:
    """Return numbers, dates or times as floats of shape (n_rows,), with NaN for missing."""
    has_type_mismatch = (raw_column.kind == "date") != column.is_date or raw_column.in_utc != column.in_utc
    if has_type_mismatch and not raw_column.is_missing.all():
        template = f"the column held {_describe_value_type(column)} in training, and now holds another type."
        raise raw_column.make_cell_error(~raw_column.is_missing, template)

    values = to_float_array(raw_column, "The column held numbers in training.")
    require_finite(RawColumn(raw_column.name, "number", values) if raw_column.is_coded else raw_column)
    return match_threshold_precision(values, column, aliases)


def _describe_value_type(column: Column) -> str:
    if column.kind == "number":
        return "numbers"
    if column.kind == "time":
        return "times of day"
    return "dates with a time zone" if column.in_utc else "dates without a time zone"
