"""Converting the flags for reading a file to `ReadOptions`."""

import csv
import re
from argparse import Namespace
from dataclasses import replace

from triarbor.file_io.raw_table import ReadOptions, normalize_name

# A marker in double quotes may contain "=".
_COLUMN_LIST_PATTERN = re.compile(r'(?P<name>[^="]+)=(?P<items>.*)', re.DOTALL)


def make_read_options(options: Namespace) -> ReadOptions:
    """Return the options that describe the file's format. They apply to both training and prediction."""
    missing_values, column_missing_values = _parse_missing_values(options.missing_values or [])
    return ReadOptions(
        encoding=options.encoding,
        separator=options.separator,
        sheet=options.sheet,
        decimal=options.decimal,
        date_order=options.date_order,
        missing_values=missing_values,
        column_missing_values=column_missing_values,
        invalid_as_missing=options.invalid_as_missing,
        header=options.header,
        names=None if options.names is None else parse_list_flag([options.names]),
        skip_lines=options.skip_lines,
        rename_duplicates=options.rename_duplicates,
    )


def make_training_read_options(options: Namespace) -> ReadOptions:
    """Return `make_read_options` with the column types. `--task regression` implies a numeric target."""
    categorical_names = parse_list_flag(options.categorical)
    numeric_names = parse_list_flag(options.numeric)
    target_name = normalize_name(options.target)
    if options.task == "regression" and target_name not in categorical_names:
        numeric_names.append(target_name)
    return replace(
        make_read_options(options),
        categorical=categorical_names,
        numeric=numeric_names,
        ignore=parse_list_flag(options.ignore),
        ordinal=parse_ordinal_flag(options.ordinal),
        missing_as_category=parse_list_flag(options.missing_as_category),
    )


def _parse_missing_values(flag_values: list[str]) -> tuple[list[str] | None, dict[str, list[str]]]:
    """Return the markers of `--missing-values` for the whole file, or None if there are none, and those by column."""
    file_markers = None
    markers_by_name: dict[str, list[str]] = {}
    for flag_value in flag_values:
        match = _COLUMN_LIST_PATTERN.fullmatch(flag_value)
        if match:
            markers_by_name.setdefault(normalize_name(match["name"]), []).extend(parse_list_flag([match["items"]]))
        else:
            file_markers = (file_markers or []) + parse_list_flag([flag_value])
    return file_markers, markers_by_name


def parse_ordinal_flag(flag_values: list[str]) -> dict[str, list[str] | None]:
    """Return the categories of each column in `--ordinal`, or None where the flag gives only a name."""
    order_by_name: dict[str, list[str] | None] = {}
    for flag_value in flag_values:
        name, separator, items = flag_value.partition("=")
        order_by_name[normalize_name(name)] = parse_list_flag([items]) if separator else None
    return order_by_name


def parse_list_flag(flag_values: list[str]) -> list[str]:
    """Return the normalized, non-blank items of a repeatable flag whose values are comma-separated lists.

    As in CSV, an item that contains a comma is written in double quotes.
    """
    items: list[str] = []
    for flag_value in flag_values:
        cells = next(csv.reader([normalize_name(flag_value)]), [])
        items.extend(normalize_name(cell) for cell in cells if cell.strip())
    return items


def parse_kept_names(options: Namespace) -> list[str]:
    """Return the column names in `--keep`, in order and without duplicates."""
    return list(dict.fromkeys(parse_list_flag(options.keep)))
