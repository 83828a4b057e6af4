"""Reader for delimited text, such as CSV and TSV.

Polars parses the file if its rows are regular. Otherwise the `csv` module does, so that an error can name its line.
"""

import re
from dataclasses import replace
from itertools import islice

import polars as pl

from triarbor.errors import InputError, Option
from triarbor.file_io.delimited_text import DelimitedText, detect_layout
from triarbor.file_io.header import find_header
from triarbor.file_io.problems import Problem, make_line_problem
from triarbor.file_io.raw_table import (
    RawTable,
    ReadOptions,
    Record,
    assemble_raw_table,
    is_blank,
    normalize_name,
    pad_cells,
)

_PLAIN_NUMBER_OR_BLANK_PATTERN = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?|")
# Neither a code of digits, nor a number such as 1.234 whose point may be a thousands separator.
_UNAMBIGUOUS_FLOAT_PATTERN = re.compile(r"-?(\d+\.(\d\d?|\d{4,})|0\.\d+)")


def read_delimited(content: bytes, options: ReadOptions) -> RawTable:
    """Read `content`, which must be UTF-8 with LF line endings."""
    text = detect_layout(content, options)
    sample = _align_row_names(text)
    header = find_header(sample, "line", options)
    first_line, first_cells = sample[header.record_index]
    # A quoted name may contain line breaks.
    header_end_line = first_line + "".join(first_cells).count("\n") if header.is_present else first_line - 1
    names = header.names

    float_indices = _find_float_columns(names, sample[header.record_index + header.is_present :], options)
    frame = _parse_with_polars(text, header_end_line, len(names), float_indices)
    problems: list[Problem] = []
    if frame is None:
        frame, problems = _parse_row_by_row(text, header_end_line, names, header.is_present)
    if text.has_quotes:
        _require_closed_quotes(text, frame)

    def find_line_number(row_index: int) -> int:
        # Only messages need line numbers, so the file is parsed again on demand.
        line_number, _ = next(islice(text.iter_data_records(header_end_line, len(names)), row_index, None))
        return line_number

    raw_table = assemble_raw_table(frame.get_columns(), names, find_line_number, options, f"Line {first_line}")
    return replace(
        raw_table,
        separator=text.separator,
        notices=header.notices,
        problems=raw_table.problems + problems,
        has_header=header.is_present,
    )


def _align_row_names(text: DelimitedText) -> list[Record]:
    """Return the sampled records, with a blank first name if each row starts with a name that R's header omits."""
    sample = text.sample
    if len(sample) < 2:
        return sample
    (header_line, header), *records = sample
    if any(len(cells) != len(header) + 1 for _, cells in records) or not any(cells[-1].strip() for _, cells in records):
        return sample
    row_names = [cells[0] for _, cells in records]
    is_quoted = text.content.startswith(text.quote.encode(), text.find_next_line(records[0][0] - 1)[1])
    # An unquoted decimal comma also adds a cell to every row.
    is_plausible = text.separator != "," or (is_quoted and all(map(str.isdecimal, row_names)))
    is_plausible &= is_quoted or text.separator in "\t "
    if len(set(row_names)) == len(row_names) and len(header) > 1 and is_plausible:
        return [(header_line, ["", *header]), *records]
    return sample


def _find_float_columns(header: list[str], sample: list[Record], options: ReadOptions) -> set[int]:
    """Return the indices of the columns to parse directly as floats, which is several times faster than as strings."""
    if options.missing_values is not None or options.column_missing_values or options.decimal == ",":
        return set()
    rows = [cells for _, cells in sample]
    if any(len(row) != len(header) for row in rows):
        return set()
    text_names = {*options.categorical, *options.ordinal}
    return {
        index
        for index, column in enumerate(zip(*rows, strict=True))
        if normalize_name(header[index]) not in text_names
        and all(map(_PLAIN_NUMBER_OR_BLANK_PATTERN.fullmatch, column))
        and any(map(_UNAMBIGUOUS_FLOAT_PATTERN.fullmatch, column))
    }


def _make_schema(column_count: int, float_indices: set[int]) -> dict[str, type[pl.DataType]]:
    return {str(index): pl.Float64 if index in float_indices else pl.String for index in range(column_count)}


def _parse_with_polars(
    text: DelimitedText, header_end_line: int, column_count: int, float_indices: set[int]
) -> pl.DataFrame | None:
    """Return the cells after line number `header_end_line`, or None if they need `_parse_row_by_row`.

    The columns in `float_indices` are Float64. If any cell in them is not a float, all columns are strings.
    """
    skipped_line_count, data_offset = text.find_next_line(header_end_line)
    if data_offset == len(text.content):
        return None
    if (
        text.has_quotes and f"{text.separator} {text.quote}".encode() in text.content
    ):  # Polars needs a quote to start its cell
        return None
    attempts = [float_indices, set()] if float_indices else [float_indices]
    for indices in attempts:
        schema = _make_schema(column_count, indices)
        try:
            frame = pl.read_csv(
                text.content,
                has_header=False,
                separator=text.separator,
                quote_char=text.quote,
                skip_lines=skipped_line_count,
                schema=schema,
            )
        except pl.exceptions.PolarsError:
            continue
        if _has_short_rows(frame, text, data_offset):
            return None
        return frame.with_columns(
            column.fill_nan(None) for column in frame if column.dtype.is_float() and column.is_nan().any()
        )
    return None


def _has_short_rows(frame: pl.DataFrame, text: DelimitedText, data_offset: int) -> bool:
    """Return True if the separators after byte `data_offset` do not add up to the shape of `frame`.

    Polars silently pads a short row with nulls.
    """
    if not frame[:, -1].has_nulls():
        return False
    separator = text.separator
    quoted_count = 0
    if text.has_quotes:
        string_columns = [column for column in frame if column.dtype == pl.String]
        quoted_count = sum(int(column.str.count_matches(separator, literal=True).sum()) for column in string_columns)
    separator_count = text.content.count(separator.encode(), data_offset) - quoted_count
    return separator_count != (frame.width - 1) * len(frame)


def _parse_row_by_row(
    text: DelimitedText, header_end_line: int, names: list[str], has_header: bool
) -> tuple[pl.DataFrame, list[Problem]]:
    """Return the cells after line number `header_end_line` as strings, and a problem if rows have the wrong length.

    A row may omit the cells of unnamed trailing columns, and may have extra cells if they are blank.
    """
    column_count = len(names)
    min_cell_count = max((index for index, name in enumerate(names) if name.strip()), default=0) + 1
    rows = []
    cell_count_by_line = {}
    for line_number, cells in text.iter_data_records(header_end_line, column_count):
        if len(cells) != column_count:
            if (len(cells) < min_cell_count and not is_blank(cells)) or not is_blank(cells[column_count:]):
                cell_count_by_line[line_number] = len(cells)
                cells = []
            cells = pad_cells(cells[:column_count], column_count)
        rows.append(cells)
    problems = []
    if cell_count_by_line:
        line_number, cell_count = next(iter(cell_count_by_line.items()))
        noun = "cells" if cell_count > 1 else "cell"
        subject = "the header has" if has_header else "the others have"
        description = f"Line {line_number} has {cell_count} {noun}, but {subject} {min_cell_count}."
        advice = (", or set ", Option("separator"), " to the file's separator. A cell that contains it needs quotes")
        problems.append(make_line_problem(description, list(cell_count_by_line), len(rows), *advice))
    return pl.DataFrame(rows, schema=_make_schema(column_count, set()), orient="row"), problems


def _require_closed_quotes(text: DelimitedText, frame: pl.DataFrame) -> None:
    """Reject an unclosed quote in the last column, which consumes the rest of the file but leaves every row valid."""
    if not len(frame):
        return
    last_cell = next((cell for cell in reversed(frame.row(-1)) if cell), "")
    if "\n" in str(last_cell) and text.content.count(text.quote.encode()) % 2 == 1:
        line_number, _ = list(text.iter_records())[-1]
        raise InputError(f"Line {line_number} opens a quote that is never closed.")
