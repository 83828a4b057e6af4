"""The cells of a file before type inference, in any format, and the options for reading them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl

from triarbor.data.text.notations import TYPED_NUMBER_PREFIX, DateOrder, DecimalMark
from triarbor.errors import CellError, InputError, Message, Option
from triarbor.file_io.problems import Problem
from triarbor.model.limits import MAX_COLUMNS, MAX_COMPRESSION_RATIO, MAX_UNCHECKED_CELLS
from triarbor.model.schema import CENTURY_START
from triarbor.utils.arrays import BoolArray, Int64Array

SAMPLE_RECORD_COUNT = 50  # records that are inspected to detect the header and the separator

LineUnit = Literal["line", "row"]  # what messages call a line: text files have lines, Excel and Parquet have rows

# One row of a file: the number of the line that it starts on, counting from 1, and its cells.
# It is a plain tuple because readers create one per row.
Record = tuple[int, list[str]]


class TypedNumber(str):
    """The text of a cell that its format stores as a number. Its decimal mark is a point, whatever other cells use."""

    __slots__ = ()


@dataclass(frozen=True)
class ReadOptions:
    """The options for reading a file. `read_table` documents those that the user sets."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing_values: Sequence[str] | None = None  # in addition to blank cells; None selects the default markers
    column_missing_values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    invalid_as_missing: bool = False
    header: bool | None = None
    names: Sequence[str] | None = None
    skip_lines: Sequence[int] = ()
    rename_duplicates: bool = False
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ignore: Sequence[str] = ()
    ordinal: Mapping[str, Sequence[str] | None] = field(default_factory=dict)  # None takes the order from the file
    missing_as_category: Sequence[str] = ()

    # What the target or the model tells about the file.
    expected_names: Sequence[str] = ()
    names_without_header: Sequence[Sequence[str]] = ()  # one of these, by its length, names a file without a header
    preferred_separator: str | None = None  # it wins a tie
    has_quoted_text: bool = False  # a single quote is part of a name or a category
    century_start: int = CENTURY_START
    # A model's thresholds are in terms of how its training file was read. Revision 1 took quotes, merged cells, typed
    # numbers, ARFF's date formats and all percent formats but the plain one for ordinary text or values.
    revision: Literal[1, 2] = 2


@dataclass(frozen=True)
class RawTable:
    """A file's cells under their column names, with the means to trace each row to its line."""

    cells: pl.DataFrame  # strings, with null for a blank cell; a column whose dtype is unambiguous has that dtype
    source_row_indices: Int64Array  # shape (n_rows,): the index of each row before any `select_rows`
    get_source_line_number: Callable[[int], int]  # maps an element of `source_row_indices` to its line number
    line_unit: LineUnit = "line"
    separator: str | None = None  # None unless the file is delimited text
    notices: list[Message] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # their rows are blank in `cells`
    has_header: bool = True
    typed_masks: dict[str, pl.Series] = field(default_factory=dict)  # by name: the cells that were a `TypedNumber`

    # What the file itself declares about its columns.
    categorical_names: frozenset[str] = frozenset()
    numeric_names: frozenset[str] = frozenset()
    ignored_names: frozenset[str] = frozenset()
    labels_by_name: dict[str, list[str]] = field(default_factory=dict)  # all categories, in the declared order
    ordered_names: frozenset[str] = frozenset()  # those whose order is meaningful

    def mark_typed_numbers(self, cells: pl.Series) -> pl.Series:
        """Return a column of this table for parsing as values, so that no decimal mark applies to its typed numbers."""
        if cells.name not in self.typed_masks or cells.dtype != pl.String:
            return cells
        is_typed = self.typed_masks[cells.name] & cells.str.contains(".", literal=True).fill_null(False)
        numbers = cells.cast(pl.Float64, strict=False)
        if is_typed.any() and (self.typed_masks[cells.name] & numbers.is_not_null()).sum() == cells.count():
            return numbers
        return (TYPED_NUMBER_PREFIX + cells).zip_with(is_typed, cells).alias(cells.name)

    def get_line_number(self, row_index: int) -> int:
        return self.get_source_line_number(int(self.source_row_indices[row_index]))

    def format_location(self, row_index: int) -> str:
        """Return the location of row `row_index` in the file, such as "line 12"."""
        return f"{self.line_unit} {self.get_line_number(row_index)}"

    def select_rows(self, row_mask: BoolArray) -> "RawTable":
        """Return the rows where `row_mask`, of shape (n_rows,), is True. They keep their line numbers."""
        if row_mask.all():
            return self
        mask = pl.Series(row_mask)
        return replace(
            self,
            cells=self.cells.filter(mask),
            source_row_indices=self.source_row_indices[row_mask],
            typed_masks={name: typed_mask.filter(mask) for name, typed_mask in self.typed_masks.items()},
        )

    def compute_nonblank_mask(self) -> BoolArray:
        """Return a mask of shape (n_rows,) that is True for the rows with at least one non-null cell."""
        if not all(column.has_nulls() for column in self.cells):
            return np.ones(len(self.cells), bool)
        return np.asarray(np.any([column.is_not_null().to_numpy() for column in self.cells], axis=0))

    @contextmanager
    def report_line_numbers(self) -> Iterator[None]:
        """Convert a `CellError` in the block to an `InputError` that names the line instead of the row index."""
        try:
            yield
        except CellError as error:
            raise InputError(f"{error.location}, {self.format_location(error.row)}: ", error.problem) from None


def normalize_name(name: str) -> str:
    """Strip `name`, and replace each run of whitespace in it by one space."""
    return " ".join(name.split())


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def pad_cells(cells: list[str], column_count: int) -> list[str]:
    """Return `cells` with empty strings appended, up to a length of `column_count`."""
    return cells + [""] * (column_count - len(cells))


def require_table_size(row_count: int, column_count: int, byte_count: int) -> None:
    """Check a table's shape before its cells are allocated. A sparse or compressed file can describe a huge table."""
    if column_count > MAX_COLUMNS:
        raise InputError(f"The file has {column_count:,} columns; the limit is {MAX_COLUMNS:,}.")
    if row_count * column_count > max(MAX_UNCHECKED_CELLS, MAX_COMPRESSION_RATIO * byte_count):
        raise InputError(
            f"The file describes {row_count:,} rows of {column_count:,} columns in {byte_count:,} bytes; the limit is "
            f"{MAX_COMPRESSION_RATIO} cells per byte. Remove isolated cells far from the table, or save it as CSV."
        )


def make_column_names(
    header: Sequence[str], header_location: str, rename_duplicates: bool
) -> tuple[list[str], list[Problem]]:
    """Return a unique name for each cell of `header`, and a problem if it has duplicates.

    `header_location`, such as "Line 1", starts that problem's message.
    """
    base_names = [normalize_name(name) or f"column {index + 1}" for index, name in enumerate(header)]
    for name in base_names:
        if name.startswith("^") and name.endswith("$"):  # Polars takes such a name for a pattern
            raise InputError(f"{header_location}: the column name {name!r} is not supported. Remove its ^ or its $.")
    names: dict[str, None] = {}
    suffix_by_name: dict[str, int] = {}
    for base_name in base_names:
        name = base_name
        while name in names:
            suffix_by_name[base_name] = suffix_by_name.get(base_name, 1) + 1
            name = f"{base_name} ({suffix_by_name[base_name]})"
        names[name] = None
    if not suffix_by_name or rename_duplicates:
        return list(names), []
    remedy = Option("rename_duplicates", True)
    description = (
        f"{header_location}: the header names two columns {next(iter(suffix_by_name))!r}. Rename one, or pass "
    )
    return list(names), [Problem(Message(description, remedy, "."), remedy)]


def assemble_raw_table(
    columns: Sequence[pl.Series],
    header: Sequence[str],
    get_line_number: Callable[[int], int],
    options: ReadOptions,
    header_location: str = "The file",
    typed_masks: Sequence[pl.Series] = (),
) -> RawTable:
    """Name `columns` after `header`, strip their strings, and drop those that have neither a name nor a value."""
    names, problems = make_column_names(header, header_location, options.rename_duplicates)
    frame = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])
    frame = frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    column_by_name = {
        name: column for name, cell, column in zip(names, header, frame, strict=True) if cell.strip() or column.count()
    }
    return RawTable(
        cells=pl.DataFrame(column_by_name),
        source_row_indices=np.arange(len(frame) if column_by_name else 0),
        get_source_line_number=get_line_number,
        problems=problems,
        typed_masks={name: mask for name, mask in zip(names, typed_masks, strict=False) if mask.any()},
    )


def build_raw_table(
    header: Sequence[str], records: list[Record], options: ReadOptions, header_location: str = "The file"
) -> RawTable:
    """Build a table from `records`, without those in `options.skip_lines`. No record may be longer than `header`."""
    skipped_lines = set(options.skip_lines)
    line_numbers = []
    rows = []
    for line_number, cells in records:
        if line_number not in skipped_lines:
            line_numbers.append(line_number)
            rows.append(pad_cells(cells, len(header)))
    columns = []
    typed_masks = []
    for index in range(len(header)):
        cells = [row[index] for row in rows]
        columns.append(pl.Series(cells, dtype=pl.String))
        typed_masks.append(pl.Series([type(cell) is TypedNumber for cell in cells], dtype=pl.Boolean))
    if options.revision == 1:
        typed_masks = []
    return assemble_raw_table(columns, header, line_numbers.__getitem__, options, header_location, typed_masks)


def build_typed_table(frame: pl.DataFrame, options: ReadOptions) -> RawTable:
    """Build a table from a file that stores typed columns. `options.skip_lines` are row numbers."""
    frame = frame.with_columns(pl.col(pl.Null).cast(pl.String), pl.col(pl.Float32, pl.Float64).fill_nan(None))
    raw_table = assemble_raw_table(frame.get_columns(), frame.columns, lambda row_index: row_index + 1, options)
    is_skipped = np.isin(raw_table.source_row_indices + 1, options.skip_lines)
    return replace(raw_table, line_unit="row").select_rows(~is_skipped)
