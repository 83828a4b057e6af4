"""Converting a file's columns of cells to `RawColumn`s, with a problem or a notice for the cells that need one."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from triarbor.data.columns import RawColumn, to_categorical
from triarbor.data.polars_frames import from_series
from triarbor.data.text.markers import parse_numeric_markers
from triarbor.data.text.value_parsing import CellProblem
from triarbor.errors import InputError, Message, MessagePart, Option
from triarbor.file_io.problems import Problem
from triarbor.file_io.raw_table import RawTable
from triarbor.model.schema import format_label
from triarbor.utils.arrays import BoolArray

INVALID_AS_MISSING = Option("invalid_as_missing", True)
MISSING_VALUES_ADVICE = Message("Correct it, list it with ", Option("missing_values"), " as missing, or pass ")

# The option that selects a convention, and its values, by whether the column has dates.
_CONVENTION_OPTIONS = {
    False: (Option("decimal", "."), Option("decimal", ",")),
    True: (Option("date_order", "dmy"), Option("date_order", "mdy")),
}
_MAX_QUOTED_LENGTH = 60


@dataclass
class ColumnReport:
    """The problems and notices about the columns of `raw_table`."""

    raw_table: RawTable
    problems: list[Problem] = field(default_factory=list)
    notices: list[Message] = field(default_factory=list)

    def add_problem(self, name: str, problem: CellProblem, remedy: Option, *advice: MessagePart) -> None:
        """Record `problem` of the column `name`. `advice` follows its description."""
        cell, location, count = self._locate_first_cell(name, problem.mask)
        description = problem.description if problem.cause == "infinite" else f"{cell} {problem.description}"
        count_text = f" The column has {count:,} such cells." if count > 1 else ""
        message = Message(f"Column {name!r}, {location}: {description}. ", *advice, count_text)
        self.problems.append(Problem(message, remedy))

    def add_ambiguity(self, column: RawColumn, problem: CellProblem) -> None:
        remedy, _ = _CONVENTION_OPTIONS[column.kind == "date"]
        self.add_problem(column.name, problem, remedy, "Pass ", describe_conventions(column), " to select one.")

    def add_invalid_notice(self, name: str, mask: pl.Series) -> None:
        cell, location, count = self._locate_first_cell(name, mask)
        self.notices.append(
            Message(f"Read the invalid cells of {name!r} as missing: {count:,}, the first being {cell} on {location}.")
        )

    def _locate_first_cell(self, name: str, mask: pl.Series) -> tuple[str, str, int]:
        """Return the first cell of `mask` in quotes, its location, and the number of such cells."""
        row_indices = mask.fill_null(False).arg_true()
        cell = repr(self.raw_table.cells[name][row_indices[0]])
        if len(cell) > _MAX_QUOTED_LENGTH:
            cell = cell[:_MAX_QUOTED_LENGTH] + "…"
        return cell, self.raw_table.format_location(row_indices[0]), len(row_indices)


def describe_conventions(column: RawColumn) -> Message:
    """Return the two options that say how to read the numbers or dates of `column`."""
    first_option, second_option = _CONVENTION_OPTIONS[column.kind == "date"]
    return Message(first_option, " or ", second_option)


def convert_typed_cells(cells: pl.Series) -> RawColumn:
    """Convert `cells` according to its dtype, without parsing strings."""
    if cells.dtype.is_nested():
        raise InputError(
            f"Column {cells.name!r} contains lists or records. Pass ", Option("ignore"), " for this column."
        )
    return from_series(cells.name, cells)


def parse_category_column(cells: pl.Series) -> RawColumn:
    """Return `cells`, of any dtype, as a categorical column whose labels are strings."""
    column = convert_typed_cells(cells)
    if cells.dtype != pl.String:
        column = to_categorical(column)
        column = replace(column, labels=[format_label(label) for label in column.labels])
    return replace(column, is_declared=True)


def replace_values(column: RawColumn, mask: BoolArray) -> RawColumn:
    """Return a column of numbers with missing values at `mask`."""
    return replace(column, data=np.where(mask, np.nan, column.data)) if mask.any() else column


def replace_numeric_markers(column: RawColumn, markers: frozenset[str]) -> RawColumn:
    """Return a column of numbers in which a marker such as "-999" is missing, however it was written."""
    values = parse_numeric_markers(markers)
    return replace_values(column, np.isin(column.data, values)) if values and column.kind == "number" else column
