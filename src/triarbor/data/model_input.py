"""Encoding new rows for a fitted model, and warning about input that is probably not what the model expects."""

import warnings

import numpy as np

from triarbor.data.column_matching import format_names, match_columns
from triarbor.data.columns import count_rows_per_label, to_categorical
from triarbor.data.encoding import encode_table
from triarbor.data.table import Table
from triarbor.model.base import Model
from triarbor.model.schema import Column
from triarbor.utils.arrays import Array

_MIN_ROWS_TO_EXPECT_FREQUENT_CATEGORY = 100


def encode_for_model(table: Table, model: Model, model_name: str = "the model", check_finite: bool = True) -> Array:
    """Return `table` encoded for `model`, with shape (n_rows, n_features). See `encode_table` for the options."""
    return encode_table(table, model.schema, model_name, check_finite, model.threshold_aliases)


def encode_without_bins(table: Table, model: Model) -> Array:
    """Return `table` as `encode_for_model` does, but with the values of binned features instead of bin indices."""
    return encode_table(table, model.schema.remove_bins(), aliases=model.threshold_aliases)


def warn_about_input(table: Table, model: Model, X_encoded: Array, stacklevel: int) -> None:
    """Warn if columns are matched by position although the model has names, or if most categories are unseen.

    `X_encoded` is `table` encoded for `model`. `stacklevel` is as if the caller had called `warnings.warn`.
    """
    schema = model.schema
    if schema.has_explicit_names and not table.has_names:
        names = format_names(column.name for column in schema.columns)
        message = f"X has no column names, but the model was fitted with names. The columns are taken to be {names}."
        warnings.warn(message, UserWarning, stacklevel=stacklevel + 1)
    if not model.used_categorical_features:
        return
    column_indices = match_columns(table, schema)
    for feature in model.used_categorical_features:
        column = schema.columns[feature]
        description = _describe_unseen_categories(table, column_indices[feature], column, X_encoded[:, feature])
        if description:
            warnings.warn(description, UserWarning, stacklevel=stacklevel + 1)


def _describe_unseen_categories(table: Table, column_index: int, column: Column, codes: Array) -> str | None:
    """Return a warning if most of a column's rows or categories were not seen in training, and otherwise None.

    `codes`, of shape (n_rows,), is column `column_index` of `table`, encoded for the schema's `column`.
    """
    is_unmatched = codes == len(column.categories) if column.has_infrequent else np.isnan(codes)
    if not column.categories or not is_unmatched.any():
        return None

    raw_column = to_categorical(table.get_column(column_index))
    labels = raw_column.labels
    row_counts = count_rows_per_label(raw_column.data, len(labels))
    unseen_row_counts = count_rows_per_label(raw_column.data[is_unmatched], len(labels))
    row_count = int(row_counts.sum())
    unseen_row_count = int(unseen_row_counts.sum())

    if column.has_infrequent:  # new categories are expected here, so only two patterns are suspicious
        known_spellings = {_normalize_spelling(category) for category in column.categories}
        is_respelled = np.array([_normalize_spelling(label) in known_spellings for label in labels], bool)
        has_mostly_respelled_rows = 2 * unseen_row_counts[is_respelled].sum() > row_count
        lacks_frequent_categories = unseen_row_count == row_count and row_count >= _MIN_ROWS_TO_EXPECT_FREQUENT_CATEGORY
        is_suspicious = has_mostly_respelled_rows or (lacks_frequent_categories and not column.identifies_rows)
    else:
        has_mostly_unseen_categories = 2 * np.count_nonzero(unseen_row_counts) > np.count_nonzero(row_counts)
        has_mostly_unseen_rows = 2 * unseen_row_count > row_count
        is_suspicious = has_mostly_unseen_categories or has_mostly_unseen_rows
    if not is_suspicious:
        return None

    example = labels[int(unseen_row_counts.argmax())]
    treatment = "infrequent categories" if column.has_infrequent else "missing"
    return (
        f"Column {column.name!r} has categories that were not seen in training, such as {example!r}, in "
        f"{unseen_row_count:,} of {table.n_rows:,} rows. They are treated as {treatment}. "
        f"The known categories are {format_names(column.categories)}."
    )


def _normalize_spelling(label: object) -> str:
    return str(label).strip().casefold()
