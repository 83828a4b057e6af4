"""Parsing a file into typed columns, with a notice for each decision that the user may want to override."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from triarbor.data.columns import RawColumn
from triarbor.data.text.markers import CATEGORY_LIKE_MARKERS
from triarbor.errors import InputError, Message
from triarbor.file_io.column_options import validate_column_options
from triarbor.file_io.column_types import ColumnTypes, infer_column_types
from triarbor.file_io.dispatch import read_raw_table
from triarbor.file_io.feature_exclusion import IGNORED_REASON, find_uninformative_features
from triarbor.file_io.missing_values import select_markers
from triarbor.file_io.non_data_rows import find_non_data_rows
from triarbor.file_io.problems import raise_problems
from triarbor.file_io.raw_table import RawTable, ReadOptions
from triarbor.file_io.training_columns import TrainingColumnParser
from triarbor.model.serialization.file_format import FileDialect
from triarbor.utils.arrays import BoolArray


@dataclass
class ParsedFile:
    """The result of `read_file`."""

    raw_table: RawTable  # all the file's columns, with the same rows as `columns`
    dialect: FileDialect
    notices: list[Message]
    exclusion_reasons: dict[str, str]  # by column name, as the command line prints them; empty without a target
    columns: dict[str, RawColumn]  # by name, without the ignored and excluded ones
    value_names: set[str]  # the columns whose cells mostly look like values, even if they were read as categories


def read_file(
    path: str, options: ReadOptions, target_name: str | None = None, weight_name: str | None = None
) -> ParsedFile:
    """Read `path`, and parse each column as numbers, dates, times or categories.

    If `target_name` is given, the rows that have no target and the uninformative features are dropped. The columns
    `target_name` and `weight_name` must exist, and are kept even if `options.ignore` lists them.
    """
    non_feature_names = [name for name in (target_name, weight_name) if name is not None]
    raw_table = read_raw_table(path, replace(options, expected_names=non_feature_names))
    raw_table = raw_table.select_rows(raw_table.compute_nonblank_mask())
    validate_column_options(raw_table, options, target_name, weight_name)
    if not len(raw_table.cells):
        raise_problems(raw_table.problems)
        raise InputError("The file has no rows below its header.")

    declared_names = {*options.categorical, *options.numeric, *options.ordinal, *options.missing_as_category}
    ignored_names = {*options.ignore, *(raw_table.ignored_names - declared_names)}.difference(non_feature_names)
    column_types = infer_column_types(raw_table, options, ignored_names)
    value_names = {name for name, column_type in column_types.type_by_name.items() if column_type.has_values}
    row_problems = find_non_data_rows(
        raw_table,
        value_names.difference(options.categorical, options.ordinal),
        lambda name, label: name in raw_table.categorical_names or label in (options.ordinal.get(name) or ()),
        column_types.integer_names,
    )

    file_declared_names = raw_table.categorical_names.difference(options.numeric)
    categories_by_name = _collect_protected_labels(column_types, options, target_name)
    markers_by_name, notices = select_markers(
        column_types.cells_by_name,
        column_types.observed_markers,
        value_names,
        file_declared_names,
        categories_by_name,
        options,
    )
    cells_by_name = {name: column_types.replace_markers(name, markers) for name, markers in markers_by_name.items()}
    is_data = np.ones(len(raw_table.cells), bool)
    is_data[list(row_problems)] = False
    is_parsed = is_data if target_name is None else is_data & cells_by_name[target_name].is_not_null().to_numpy()
    if not is_parsed.all():
        cells_by_name = {name: cells.filter(pl.Series(is_parsed)) for name, cells in cells_by_name.items()}

    parser = TrainingColumnParser(raw_table.select_rows(is_parsed), options, non_feature_names, markers_by_name)
    columns = parser.parse_columns(cells_by_name, column_types)
    raise_problems([*raw_table.problems, *row_problems.values(), *parser.report.problems])
    notices = [*raw_table.notices, *notices, *parser.report.notices]
    if target_name is None:
        return ParsedFile(raw_table, parser.dialect, notices, {}, columns, value_names)

    is_known = ~columns[target_name].is_missing  # an invalid target may have become missing
    if not is_known.all():
        columns = {name: replace(column, data=column.data[is_known]) for name, column in columns.items()}
    has_target = is_parsed.copy()
    has_target[is_parsed] = is_known
    notices += _describe_missing_targets(raw_table, has_target, target_name)
    features = [column for name, column in columns.items() if name not in non_feature_names]
    reasons = find_uninformative_features(features, declared_names, raw_table, has_target.nonzero()[0])
    notices += [Message(f"Left out {name!r}: {reason}.") for name, reason in reasons.items()]
    reasons |= {name: IGNORED_REASON if name in options.ignore else "the names file says so" for name in ignored_names}
    columns = {name: column for name, column in columns.items() if name not in reasons}
    return ParsedFile(raw_table.select_rows(has_target), parser.dialect, notices, reasons, columns, value_names)


def _collect_protected_labels(
    column_types: ColumnTypes, options: ReadOptions, target_name: str | None
) -> dict[str, Collection[str]]:
    """Return, by column name, the labels that are categories even if other columns use them for a missing value."""
    labels_by_name: dict[str, Collection[str]] = {}
    if target_name is not None and not column_types.type_by_name[target_name].has_values:
        labels_by_name[target_name] = CATEGORY_LIKE_MARKERS  # as missing, they would drop a whole class
    return labels_by_name | {name: order for name, order in options.ordinal.items() if order}


def _describe_missing_targets(raw_table: RawTable, has_target: BoolArray, target_name: str) -> list[Message]:
    if not has_target.any():
        raise InputError(f"The target {target_name!r} is missing in every row.")
    if has_target.all():
        return []
    first_location = raw_table.format_location(int(has_target.argmin()))
    return [Message(f"Dropped the rows that have no target: {(~has_target).sum():,}, the first on {first_location}.")]
