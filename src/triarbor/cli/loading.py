"""Loading a training file as a `Dataset`, and printing how each column was read."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from triarbor.cli.output import print_notices
from triarbor.cli.read_options import make_training_read_options
from triarbor.cli.task import select_task
from triarbor.data.columns import RawColumn
from triarbor.data.dataset import Dataset, read_dataset
from triarbor.data.leaks import find_leaking_features
from triarbor.data.table import make_table
from triarbor.errors import InputError, Message, Option
from triarbor.file_io.parsing import ParsedFile, read_file
from triarbor.file_io.raw_table import normalize_name
from triarbor.formatting.tables import format_table
from triarbor.formatting.values import escape_text, format_decimal, truncate_text
from triarbor.learn.registry import ALGORITHMS
from triarbor.model.schema import format_period, format_time, to_datetime
from triarbor.model.serialization.file_format import FileDialect

_EXACT_INTEGER_LIMIT = 2**53  # from this magnitude, a float64 may be a rounded integer
_SIGNIFICANT_DIGITS = 15
_MAX_ORDER_WIDTH = 80


class TrainingFile(NamedTuple):
    """The result of `load_training_file`."""

    dataset: Dataset
    dialect: FileDialect  # saved with the model, so that `predict` reads its input in the same way


@contextmanager
def load_training_file(options: Namespace, algorithm_name: str = "cart") -> Iterator[TrainingFile]:
    """Read the file `options.data`, print a summary of its columns and the task, and yield it.

    Inside the block, an error about a cell reports the cell's line number in the file.
    """
    target_name = normalize_name(options.target)
    weight_name = None if options.weight is None else normalize_name(options.weight)
    if weight_name == target_name:
        raise InputError("--weight and --target name the same column.")
    read_options = make_training_read_options(options)
    parsed_file = read_file(options.data, read_options, target_name=target_name, weight_name=weight_name)
    print_notices(*parsed_file.notices)

    target = parsed_file.columns[target_name]
    weights = None if weight_name is None else parsed_file.columns[weight_name]
    features = [column for name, column in parsed_file.columns.items() if name not in (target_name, weight_name)]
    if not features and parsed_file.exclusion_reasons:
        raise InputError(f"There is no feature column to predict {target.name!r} from, since all were left out.")
    if not features:
        raise InputError(
            f"There is no feature column to predict {target.name!r} from. Does the file need a different --separator?"
        )
    task = select_task(target, options.task, supports_regression=ALGORITHMS[algorithm_name].regressor is not None)

    row_count = len(target.data)
    with parsed_file.raw_table.report_line_numbers():
        y = target if task.is_regression or target.is_coded else _convert_to_classes(target)
        dataset = read_dataset(make_table(features, row_count), y, weights, task.is_regression)
        print(f"Read {row_count:,} rows.")
        print(_format_column_summary(parsed_file, target_name, weight_name))
        print(task.format_summary())
        if dataset.classes is not None and len(dataset.classes) == 1:
            print_notices(f"The target {target.name!r} has only one class, so there is nothing to learn.")
        for name in find_leaking_features(dataset):
            print_notices(
                Message(
                    f"Column {name!r} alone nearly determines the target. If it is derived from the target or "
                    "recorded after it, that is a leak: pass ",
                    Option("ignore", [name]),
                    ".",
                )
            )
        yield TrainingFile(dataset, parsed_file.dialect)


def _convert_to_classes(target: RawColumn) -> RawColumn:
    """Return a numeric `target` as categories. The labels are integers if all values are, and otherwise strings."""
    distinct_values, codes = np.unique(target.data, return_inverse=True)
    values = distinct_values.tolist()
    are_integers = all(value.is_integer() and abs(value) < _EXACT_INTEGER_LIMIT for value in values)
    labels = [int(value) if are_integers else repr(value) for value in values]
    return RawColumn(target.name, "category", codes, labels)


def _format_column_summary(parsed_file: ParsedFile, target_name: str, weight_name: str | None) -> str:
    """Return a table with a line for each of the file's columns: its role and contents, or why it was excluded."""
    rows = []
    for name in parsed_file.raw_table.cells.columns:
        if name in parsed_file.exclusion_reasons:
            description = f"excluded: {parsed_file.exclusion_reasons[name]}"
        else:
            description = _describe_column(parsed_file.columns[name])
        if name == target_name:
            description = f"target: {description}"
        elif name == weight_name:
            description = f"weight: {description}"
        rows.append((name, description))
    return format_table(rows, left_aligned_count=2)


def _describe_column(column: RawColumn) -> str:
    """Return the column's type, its category count or range, and its count of missing values if it has any."""
    if column.is_ordered:
        description = (
            f"ordered, {truncate_text(' < '.join(map(escape_text, column.declared_labels)), _MAX_ORDER_WIDTH)}"
        )
    elif column.is_coded:
        noun = "category" if len(column.labels) == 1 else "categories"
        description = f"categorical, {len(column.labels):,} {noun}"
    elif column.is_missing.all():
        description = column.kind
    else:
        minimum = _format_value(column, np.nanmin(column.data))
        maximum = _format_value(column, np.nanmax(column.data))
        description = f"{column.period or column.kind}, {minimum} to {maximum}"
    missing_count = int(column.is_missing.sum())
    if missing_count:
        description += f", {missing_count:,} missing"
    return description


def _format_value(column: RawColumn, value: float) -> str:
    if column.period:
        return format_period(value, column.period)
    if column.kind == "time":
        return format_time(value)
    if column.kind == "date":
        return str(to_datetime(value)).removesuffix(" 00:00:00")
    return format_decimal(value, _SIGNIFICANT_DIGITS)
