"""Finding rows that are not data but would be read as data: totals, repeated headers and units."""

from collections.abc import Callable, Container

import numpy as np
import polars as pl

from triarbor.data.text.markers import DEFAULT_MARKERS
from triarbor.errors import Message, Option
from triarbor.file_io.problems import Problem
from triarbor.file_io.raw_table import RawTable

_TOTALS_PATTERN = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|mean|average|合计|总计|小计|平均值?)[:：]?$"
_MAX_TOTALS_ROWS = 3  # the last rows that are searched; a total may be followed by a mean
_MAX_HEADER_CANDIDATES = 100
# The start of a spreadsheet error such as #DIV/0!, of an infinity, or of a number. "(1000)" and "[1]" are units.
_VALUE_PATTERN = r"(?i)^(#|[-+]?inf(inity)?$|[^\w(\[]*\d)"

CategoryTest = Callable[[str, str], bool]  # whether a column, by its name, may have a label as a category


def find_non_data_rows(
    raw_table: RawTable, value_names: set[str], is_category: CategoryTest, integer_names: Container[str] = ()
) -> dict[int, Problem]:
    """Return a problem for each row of totals, repeated header, and row of units, by row index.

    `value_names` are the columns of numbers or dates. The columns in `integer_names` are known to contain no word.
    """
    string_columns = [column for column in raw_table.cells if column.dtype == pl.String]
    descriptions = _find_units_row(raw_table, value_names)
    if value_names:
        text_columns = [column for column in string_columns if column.name not in integer_names]
        descriptions |= _find_totals_rows(raw_table, text_columns, is_category)
    if len(string_columns) == raw_table.cells.width > 1:
        descriptions |= _find_repeated_headers(raw_table)

    problems = {}
    for row_index, description in sorted(descriptions.items()):
        remedy = Option("skip_lines", [raw_table.get_line_number(row_index)])
        location = raw_table.format_location(row_index).capitalize()
        problems[row_index] = Problem(Message(f"{location}: {description}. Remove it, or pass ", remedy, "."), remedy)
    return problems


def _find_totals_rows(raw_table: RawTable, text_columns: list[pl.Series], is_category: CategoryTest) -> dict[int, str]:
    """Find those of the last rows that have a label such as "Total", which occurs nowhere else in its column."""
    if not text_columns:
        return {}
    last_row_indices = np.flatnonzero(raw_table.compute_nonblank_mask())[-_MAX_TOTALS_ROWS:]
    last_cells = pl.concat([column.gather(last_row_indices) for column in text_columns])
    descriptions = {}
    for cell_index in last_cells.str.contains(_TOTALS_PATTERN).arg_true():
        column = text_columns[cell_index // len(last_row_indices)]
        row_index = int(last_row_indices[cell_index % len(last_row_indices)])
        label = column[row_index]
        if (column == label).sum() == 1 and not is_category(column.name, label):
            descriptions[row_index] = f"{label!r} in column {column.name!r} looks like a row of totals"
    return descriptions


def _find_repeated_headers(raw_table: RawTable) -> dict[int, str]:
    """Find the rows that equal the column names. All columns must be strings."""
    cells = raw_table.cells
    names = cells.columns
    candidate_indices = (cells[:, -1] == names[-1]).arg_true()[:_MAX_HEADER_CANDIDATES]
    return {index: "the header is repeated here" for index in candidate_indices if list(cells.row(index)) == names}


def _find_units_row(raw_table: RawTable, value_names: set[str]) -> dict[int, str]:
    """Find the first row if its cells in the columns `value_names` are words, and none is a value."""
    cells = raw_table.cells
    first_row = cells.row(0, named=True)
    first_cells = pl.Series(
        [cell for name, cell in first_row.items() if name in value_names], dtype=pl.String, strict=False
    )
    words = first_cells.filter(~first_cells.is_in(DEFAULT_MARKERS))
    if not raw_table.has_header or not len(words) or words.str.contains(_VALUE_PATTERN).any():
        return {}
    # A single word is more likely an invalid value than a unit, unless at least half of the row is blank.
    if len(words) == 1 and 2 * list(first_row.values()).count(None) < cells.width:
        return {}
    return {0: f"with {words[0]!r} above the values, it looks like a row of units"}
