"""A sheet of a workbook as text. A column may mix types, so the cells are parsed later, as in a CSV file."""

import datetime as dt
from collections.abc import Sequence
from typing import Any, NamedTuple

from triarbor.errors import InputError, Option
from triarbor.file_io.raw_table import TypedNumber
from triarbor.model.schema import format_label

CellRange = tuple[tuple[int, int], tuple[int, int]]  # the first and the last (row, column), counting from 0


class Sheet(NamedTuple):
    """One sheet of a workbook."""

    title: str
    other_titles: list[str]  # of the workbook's remaining sheets
    rows: list[list[str]]  # from row 1, including blank ones


def select_title(titles: Sequence[str], requested_title: str | None, path: str) -> str:
    """Return `requested_title`, or the first of `titles` if that is None."""
    if requested_title is None:
        return titles[0]
    if requested_title not in titles:
        listed_titles = ", ".join(map(repr, titles))
        raise InputError(Option("sheet"), f": there is no sheet {requested_title!r}. {path} has {listed_titles}.")
    return requested_title


def format_cell_value(value: Any) -> str:
    """Return `value` as a spreadsheet would save it in a CSV file, but at full precision. A duration is in seconds."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dt.timedelta):
        value = value.total_seconds()
    if isinstance(value, int | float):
        return TypedNumber(format_label(value))
    return str(value)
