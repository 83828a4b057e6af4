"""`read_table`, the command line's file reader as a Python function."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl

from triarbor.data.columns import RawColumn
from triarbor.data.roles import is_many_valued
from triarbor.data.text.notations import DATE_ORDERS, DECIMAL_MARKS
from triarbor.errors import InputError
from triarbor.file_io.parsing import read_file
from triarbor.file_io.raw_table import ReadOptions
from triarbor.model.schema import MICROSECONDS_PER_DAY
from triarbor.utils.atomic_write import StrPath

_SECONDS_PER_DAY = 86_400


def read_table(
    path: StrPath,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    missing_values: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    missing_as_category: Sequence[str] = (),
    invalid_as_missing: bool = False,
    header: bool | None = None,
    names: Sequence[str] | None = None,
    skip_lines: Sequence[int] = (),
    rename_duplicates: bool = False,
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> pl.DataFrame:
    """Read delimited text, a workbook, or a Parquet, JSON Lines, ARFF, SPSS, Stata or SAS file as typed columns.

    The file is parsed as the command line parses it, except that identifiers and free text are not dropped.

    Parameters
    ----------
    path : str or path-like
        The file, or "-" for standard input. Its extension selects the format, and an unknown extension means
        delimited text. A final .gz, .bz2, .xz or .zip means that the file is compressed.
    encoding : str, default="utf-8"
        The encoding of a text file, such as "gbk" or "cp1252". It is never guessed.
    separator : str, default=None
        The separator of delimited text, as one ASCII character. None detects a comma, semicolon, tab, "|"
        or spaces.
    sheet : str, default=None
        The name of the sheet in a workbook. None selects the first visible sheet.
    decimal : {".", ","}, default=None
        The decimal mark of every number. None infers it from the file.
    date_order : {"dmy", "mdy"}, default=None
        Whether the day or the month comes first in dates such as "01/02/2024". None infers it from the file.
    missing_values : sequence of str, or dict, default=None
        The strings that mean a missing value, in place of the default ones such as "NA" and "?".
        A blank cell is always missing. A dict gives them by column name; among numbers and dates the default ones
        then still apply.
    missing_as_category : sequence of str, default=()
        The categorical columns in which a missing value becomes the category "(missing)".
    invalid_as_missing : bool, default=False
        If True, a cell of a numeric, date or time column that does not parse is missing. If False, it is an error.
    header : bool, default=None
        Whether the file has a header. None decides by its first rows. Without one, the columns are "column_1" and so
        on, or have the names of a C4.5 .names file beside it.
    names : sequence of str, default=None
        The names of all columns, in place of a header.
    skip_lines : sequence of int, default=()
        The numbers of the lines to skip, counting from 1. For formats other than text they are row numbers.
    rename_duplicates : bool, default=False
        If True, two columns named "a" become "a" and "a (2)". If False, they are an error.
    categorical : sequence of str, default=()
        The columns to read as strings, even if they contain numbers or dates.
    numeric : sequence of str, default=()
        The columns to read as numbers, even if they look like codes such as "007" or have a unit such as "kg".
    ignore : sequence of str, default=()
        The columns to drop.

    Returns
    -------
    table : polars.DataFrame
        The non-blank rows, in columns of dtype Float64, Date, Datetime, Time or String. Missing values are null.
        Many-valued codes are Categorical, and those that the file declares as ordered are an Enum.
        A Float32 column in a Parquet file keeps its dtype.

    Raises
    ------
    InputError
        If the file cannot be read, or a cell is invalid or ambiguous. The message lists every problem and its remedy.

    Warns
    -----
    UserWarning
        For each decision that may need to be overridden, such as reading "NA" as missing.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from triarbor import read_table
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "sales.csv")
    ...     _ = path.write_text("day;zip;price\\n01.02.2024;007;2,50\\n03.02.2024;120;\\n")
    ...     table = read_table(path, date_order="dmy")
    >>> table.rows()
    [(datetime.date(2024, 2, 1), '007', 2.5), (datetime.date(2024, 2, 3), '120', None)]
    """
    if decimal is not None and decimal not in DECIMAL_MARKS:
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    if date_order is not None and date_order not in DATE_ORDERS:
        raise InputError(f"date_order must be 'dmy' or 'mdy', not {date_order!r}.")
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"separator must be one ASCII character, not {separator!r}.")
    column_missing_values = {}
    if isinstance(missing_values, Mapping):
        column_missing_values = {str(name): _to_string_list(markers) for name, markers in missing_values.items()}
        missing_values = None
    options = ReadOptions(
        encoding=encoding,
        separator=separator,
        sheet=sheet,
        decimal=decimal,
        date_order=date_order,
        missing_values=None if missing_values is None else _to_string_list(missing_values),
        column_missing_values=column_missing_values,
        missing_as_category=_to_string_list(missing_as_category),
        invalid_as_missing=invalid_as_missing,
        header=header,
        names=None if names is None else _to_string_list(names),
        skip_lines=skip_lines,
        rename_duplicates=rename_duplicates,
        categorical=_to_string_list(categorical),
        numeric=_to_string_list(numeric),
        ignore=_to_string_list(ignore),
    )
    parsed_file = read_file(os.fspath(path), options)
    notices = [str(notice) for notice in parsed_file.notices]
    ordered_names = [name for name, column in parsed_file.columns.items() if column.is_ordered]
    if ordered_names:
        notices.append(f"The file declares ordered categories. To use that, fit with ordinal_features={ordered_names}.")
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
    value_names = parsed_file.value_names | parsed_file.raw_table.categorical_names
    return pl.DataFrame({name: _to_series(column, name in value_names) for name, column in parsed_file.columns.items()})


def _to_string_list(items: Sequence[object]) -> list[str]:
    """Convert each of `items` to a string. A single value is one item, not a sequence of characters."""
    if isinstance(items, str | int | float):
        return [str(items)]
    return list(map(str, items))


def _to_series(column: RawColumn, may_have_values: bool) -> pl.Series:
    """Convert `column` to Polars. Dates get the dtype Date unless they have a time zone or a time of day."""
    if column.is_coded:
        strings = pl.Series([*column.labels, None], dtype=pl.String).gather(
            column.data
        )  # the missing code, -1, is None
        if column.is_ordered:
            return strings.cast(pl.Enum(list(dict.fromkeys([*column.declared_labels, *column.labels]))))
        # As String, `fit` would examine the text again.
        is_reexamined = may_have_values and is_many_valued(len(column.labels), len(strings))
        return strings.cast(pl.Categorical) if is_reexamined else strings
    values = pl.Series(column.data, nan_to_null=True)
    if column.kind == "number":
        return values
    if column.kind == "time":
        nanoseconds = (values * 1e6).round().cast(pl.Int64) * 1000
        return nanoseconds.cast(pl.Duration("ns") if (values >= _SECONDS_PER_DAY).any() else pl.Time)
    datetimes = values.cast(pl.Int64).cast(pl.Datetime("us", "UTC" if column.in_utc else None))
    if column.in_utc or (column.data % MICROSECONDS_PER_DAY > 0).any():
        return datetimes
    return datetimes.cast(pl.Date)
