"""Reader for workbooks: Excel, old and new, and OpenDocument."""

import io
import zipfile
from dataclasses import replace
from itertools import islice
from typing import Any

from triarbor.errors import InputError, Message, Option
from triarbor.file_io.file_bytes import require_compression_ratio
from triarbor.file_io.header import find_header
from triarbor.file_io.raw_table import (
    SAMPLE_RECORD_COUNT,
    RawTable,
    ReadOptions,
    build_raw_table,
    is_blank,
    pad_cells,
    require_table_size,
)
from triarbor.file_io.sheets import CellRange, Sheet, format_cell_value, select_title
from triarbor.file_io.xlsx import load_xlsx_sheet

_XLSX_EXTENSIONS = (".xlsx", ".xlsm")
WORKBOOK_EXTENSIONS = (*_XLSX_EXTENSIONS, ".xls", ".ods")


def read_workbook(content: bytes, path: str, extension: str, options: ReadOptions) -> RawTable:
    """Read the sheet `options.sheet`, or the first visible one."""
    sheet, merged_ranges = _load_sheet(content, path, extension, options)
    rows = sheet.rows
    # A title or a header that spans several columns stays in the first, so that it is recognized as such.
    _fill_merged_cells(rows, [(first, (last[0], first[1])) for first, last in merged_ranges])
    records = list(enumerate(rows, 1))
    skipped_rows = set(options.skip_lines)
    nonblank_records = (record for record in records if not is_blank(record[1]) and record[0] not in skipped_rows)
    sample = list(islice(nonblank_records, SAMPLE_RECORD_COUNT))
    header = find_header(sample, "row", options)
    header_row_number = sample[header.record_index][0]
    first_index = header_row_number if header.is_present else header_row_number - 1
    _fill_merged_cells(rows, [cell_range for cell_range in merged_ranges if cell_range[0][0] >= first_index])
    while is_blank(records[-1][1]):  # formatting alone creates trailing rows
        records.pop()

    notices = header.notices
    if sheet.other_titles and options.sheet is None:
        listed_titles = ", ".join(map(repr, sheet.other_titles))
        notices.append(
            Message(f"Read the sheet {sheet.title!r}. ", Option("sheet"), f" selects another: {listed_titles}.")
        )
    names = pad_cells(header.names, len(rows[0]))
    raw_table = build_raw_table(names, records[first_index:], options, f"Row {header_row_number}")
    return replace(raw_table, line_unit="row", notices=notices, has_header=header.is_present)


def _load_sheet(content: bytes, path: str, extension: str, options: ReadOptions) -> tuple[Sheet, list[CellRange]]:
    """Return a sheet, with rows of equal length, and its merged cells."""
    import python_calamine

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            byte_count = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
            require_compression_ratio(path, byte_count, len(content), "If it is a real table, save it as CSV.")
        sheet = load_xlsx_sheet(content, path, options) if extension in _XLSX_EXTENSIONS else None
        if sheet:
            require_table_size(len(sheet.rows), max(map(len, sheet.rows), default=0), len(content))

        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible_first = sorted(workbook.sheets_metadata, key=lambda item: item.visible != item.visible.Visible)
        titles = [item.name for item in visible_first if item.typ == item.typ.WorkSheet]
        title = sheet.title if sheet else select_title(titles, options.sheet, path)
        has_merged_cells = extension != ".ods" and options.revision > 1  # calamine does not find those of .ods
        calamine_sheet = workbook.get_sheet_by_name(title, load_merged_cells=has_merged_cells)
        if sheet is None:
            other_titles = [other_title for other_title in titles if other_title != title]
            sheet = Sheet(title, other_titles, _format_rows(calamine_sheet, len(content)))
        merged_ranges = calamine_sheet.merged_cell_ranges if has_merged_cells else []
    except InputError:
        raise
    except Exception as error:  # the libraries propagate whatever their parsers raise
        raise InputError(
            f"{path} is not a valid workbook, or has a password: {error}. If it is text, rename it to .csv."
        ) from None
    column_count = max(map(len, sheet.rows), default=0)
    return sheet._replace(rows=[pad_cells(row, column_count) for row in sheet.rows]), merged_ranges


def _format_rows(calamine_sheet: Any, byte_count: int) -> list[list[str]]:
    last_row, last_column = calamine_sheet.end or (0, 0)
    require_table_size(last_row + 1, last_column + 1, byte_count)
    rows = calamine_sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # Of the cells, only an error such as #DIV/0! has the attribute `value`.
    return [[format_cell_value(getattr(cell, "value", cell)) for cell in row] for row in rows]


def _fill_merged_cells(rows: list[list[str]], merged_ranges: list[CellRange]) -> None:
    """Give every cell of each range the value of its first cell."""
    for (first_row, first_column), (last_row, last_column) in merged_ranges:
        for row in rows[first_row : last_row + 1]:
            for column_index in range(first_column, min(last_column + 1, len(row))):
                row[column_index] = rows[first_row][first_column]
