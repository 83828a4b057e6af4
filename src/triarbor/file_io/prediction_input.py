"""Reading a file for a fitted model, according to the model's schema and the dialect of its training file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from triarbor.data.model_input import encode_for_model
from triarbor.data.table import Table, make_table, read_features
from triarbor.errors import InputError, Message
from triarbor.file_io.column_options import require_column
from triarbor.file_io.dispatch import read_raw_table
from triarbor.file_io.non_data_rows import CategoryTest, find_non_data_rows
from triarbor.file_io.prediction_columns import PredictionColumnParser
from triarbor.file_io.problems import raise_problems
from triarbor.file_io.raw_table import RawTable, ReadOptions, normalize_name
from triarbor.model.base import Model
from triarbor.model.schema import Schema
from triarbor.model.serialization.file_format import FileDialect
from triarbor.utils.arrays import Array


class PredictionInput(NamedTuple):
    """The result of `read_prediction_input`. It has every row of the file, including blank ones."""

    table: Table  # the schema's columns
    X_encoded: Array  # shape (n_rows, n_features): `table` as the schema encodes it
    kept_columns: list[pl.Series]  # the unparsed columns to copy to the output
    notices: list[Message]


def read_prediction_input(
    path: str, model: Model, dialect: FileDialect | None, options: ReadOptions, keep: Sequence[str] = ()
) -> PredictionInput:
    """Read and encode the features of `model` from `path`, for a command.

    `dialect` describes the training file, and is None if the model was fitted on a table in memory.
    `keep` names the columns to return in `kept_columns`.
    """
    schema = model.schema
    user_marked_names = list(options.column_missing_values)
    options = _resolve_options(options, model, dialect, keep)
    raw_table = read_raw_table(path, options)
    for name in keep:
        require_column("--keep", name, raw_table.cells.columns, raw_table.has_header)
    for name in user_marked_names:
        require_column("--missing-values", name, raw_table.cells.columns, raw_table.has_header)
    feature_cells = _select_features(raw_table, schema, keep)
    value_names = {
        cells.name
        for cells, feature in zip(feature_cells, schema.columns, strict=True)
        if not feature.has_categories and not feature.is_empty
    }
    row_problems = find_non_data_rows(raw_table, value_names, _make_category_test(model))
    problems = [*raw_table.problems, *row_problems.values()]
    notices = [*raw_table.notices, *_describe_blank_rows(raw_table)]

    with raw_table.report_line_numbers():
        if problems or _needs_parsing(feature_cells, schema, dialect, options):
            is_data = np.ones(len(raw_table.cells), bool)
            is_data[list(row_problems)] = False
            data_table = raw_table.select_rows(is_data)
            parser = PredictionColumnParser(data_table, schema, dialect, options)
            columns = parser.parse_features(_select_features(data_table, schema, keep))
            raise_problems(problems + parser.report.problems)
            notices += parser.report.notices
            table = make_table(columns, len(raw_table.cells))
        else:
            # This copies the cells once, whereas converting each column would copy them twice.
            cells_by_name = {feature.name: cells for cells, feature in zip(feature_cells, schema.columns, strict=True)}
            table = read_features(pl.DataFrame(cells_by_name))
        X_encoded = encode_for_model(table, model)
    kept_columns = [raw_table.cells[name] for name in keep]
    return PredictionInput(table=table, X_encoded=X_encoded, kept_columns=kept_columns, notices=notices)


def _resolve_options(
    options: ReadOptions, model: Model, dialect: FileDialect | None, keep: Sequence[str]
) -> ReadOptions:
    """Return `options` with what the model and `dialect` tell. `categorical` lists the columns to read as strings."""
    columns = model.schema.columns
    names = [normalize_name(feature.name) for feature in columns]
    string_names = [
        name for name, feature in zip(names, columns, strict=True) if feature.has_categories or feature.kind == "time"
    ]
    texts = [*names, *(str(category) for feature in columns for category in feature.categories)]
    options = replace(
        options,
        categorical=[*keep, *string_names],
        expected_names=names if model.schema.has_names else (),
        has_quoted_text=any(text.startswith("'") for text in texts),
        century_start=model.schema.century_start,
    )
    if dialect is None:
        return options
    comma_names = [name for name, decimal_mark in dialect.decimal_separators.items() if decimal_mark == ","]
    file_names = dialect.column_names or []
    names_without_target = [name for name in file_names if name != model.target_name]
    return replace(
        options,
        encoding=options.encoding or dialect.encoding,
        missing_values=dialect.missing_values if options.missing_values is None else options.missing_values,
        column_missing_values={**dialect.column_missing_values, **options.column_missing_values},
        invalid_as_missing=options.invalid_as_missing or dialect.invalid_as_missing,
        categorical=[*options.categorical, *comma_names],
        names_without_header=[file_names, names_without_target] if file_names else (),
        preferred_separator=dialect.separator,
        revision=dialect.revision,
        has_quoted_text=options.has_quoted_text or dialect.revision == 1,
    )


def _make_category_test(model: Model) -> CategoryTest:
    """Return the test of whether a label such as "average" is, or may have been, a category in training."""
    feature_by_name = {normalize_name(feature.name): feature for feature in model.schema.columns}

    def is_category(name: str, label: str) -> bool:
        feature = feature_by_name.get(name)
        if feature is None:
            return name == model.target_name and label in model.primitive_classes
        has_unsaved_categories = feature.omitted_category_type is not None or feature.has_infrequent
        is_known = any(str(category).casefold() == label.casefold() for category in feature.categories)
        return is_known or (has_unsaved_categories and _is_plain_word(label))

    return is_category


def _is_plain_word(label: str) -> bool:
    """Return whether `label` can be a grade, unlike "Total"."""
    return label.casefold() in ("average", "mean", "平均")


def _select_features(raw_table: RawTable, schema: Schema, keep: Sequence[str]) -> list[pl.Series]:
    """Return the cells of each feature in `schema`.

    Features are matched by name. If the model has no names, the columns not in `keep` are matched by position.
    """
    file_names = raw_table.cells.columns
    file_name_set = set(file_names)
    names = [normalize_name(feature.name) for feature in schema.columns]
    if not schema.has_names and not file_name_set.issuperset(names):
        names = [name for name in file_names if name not in keep]
        if len(names) != len(schema.columns):
            raise InputError(
                f"The model was fitted on {len(schema.columns)} columns without names, so the file must have exactly "
                f"those, in order, under any header. It has {len(names)}."
            )
    for name in names:
        if name not in file_name_set:
            require_column("The model needs all its columns", name, file_names, raw_table.has_header)
    return [raw_table.cells[name] for name in names]


def _needs_parsing(
    feature_cells: list[pl.Series], schema: Schema, dialect: FileDialect | None, options: ReadOptions
) -> bool:
    """Return False if `feature_cells` are all floats that the model can use unchanged."""
    if options.missing_values is not None or options.column_missing_values or options.invalid_as_missing:
        return True
    if dialect is not None and dialect.percent_columns:
        return True
    if any(feature.kind != "number" for feature in schema.columns):
        return True
    return any(cells.dtype != pl.Float64 for cells in feature_cells)


def _describe_blank_rows(raw_table: RawTable) -> list[Message]:
    """Return a notice about the blank rows, or an empty list if there is none."""
    is_blank_row = ~raw_table.compute_nonblank_mask()
    if not is_blank_row.any():
        return []
    first_location = raw_table.format_location(int(is_blank_row.argmax()))
    notice = Message(
        f"Blank rows get a prediction too, to keep the rows aligned: {is_blank_row.sum():,}, "
        f"the first on {first_location}."
    )
    return [notice]
