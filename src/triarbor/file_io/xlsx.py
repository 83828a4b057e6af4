"""Loading a sheet of an .xlsx workbook with openpyxl, which unlike calamine gives number formats and formulas."""

import io
import re
import warnings
from functools import lru_cache
from typing import Any

from triarbor.errors import InputError
from triarbor.file_io.raw_table import ReadOptions, TypedNumber
from triarbor.file_io.sheets import Sheet, format_cell_value, select_title

# Built-in date formats, such as 年月日, that openpyxl does not recognize.
_EAST_ASIAN_DATE_FORMAT_IDS = {*range(27, 37), *range(50, 59)}
_LITERAL_PATTERN = re.compile(r'"[^"]*"|[\\_*].')  # in a number format: quoted or escaped text, and padding


def load_xlsx_sheet(content: bytes, path: str, options: ReadOptions) -> Sheet:
    """Load the sheet `options.sheet`, or the first visible one."""
    import openpyxl  # slow to import

    with warnings.catch_warnings(action="ignore"):  # they concern styles and extensions, which are not read
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
        visible_first = sorted(workbook.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
        titles = [sheet.title for sheet in visible_first]
        title = select_title(titles, options.sheet, path)
        rows = []
        formula_positions = []
        for row_index, cells in enumerate(_iter_rows(workbook[title])):
            rows.append([_format_cell(cell, options.revision) for cell in cells])
            formula_positions += [(row_index, index) for index, cell in enumerate(cells) if cell.data_type == "f"]
        if formula_positions:  # openpyxl reads either the formulas or their results
            results = list(
                _iter_rows(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)[title])
            )
            for row_index, column_index in formula_positions:
                rows[row_index][column_index] = _format_result(results[row_index][column_index], path, options.revision)
    return Sheet(title, [other_title for other_title in titles if other_title != title], rows)


def _iter_rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs record too few rows
    return sheet.iter_rows()


def _format_result(cell: Any, path: str, revision: int) -> str:
    if cell.value is None and cell.data_type != "str":  # that is a formula whose result is empty text
        raise InputError(
            f"{path}, cell {cell.coordinate}: the formula has no saved value. Open the workbook in a spreadsheet "
            "program, and save it."
        )
    return _format_cell(cell, revision)


def _format_cell(cell: Any, revision: int) -> str:
    """Return the text of `cell`. Its number format applies only if it is a percentage or pads with zeros."""
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return format_cell_value(value)
    if cell.style_array.numFmtId in _EAST_ASIAN_DATE_FORMAT_IDS:
        from openpyxl.utils.datetime import from_excel

        return format_cell_value(from_excel(value, cell.parent.parent.epoch))
    number_format = cell.number_format or ""
    percent_factor = _get_percent_factor(number_format) if revision > 1 else 100 * number_format.endswith("%")
    if percent_factor:
        return TypedNumber(f"{value * percent_factor:.15g}%")
    if isinstance(value, int) and set(number_format) == {"0"}:
        return str(value).zfill(len(number_format))
    return format_cell_value(value)


@lru_cache(maxsize=256)
def _get_percent_factor(number_format: str) -> int:
    """Return 100 for a percentage format, 1 if its percent sign is only a literal, and 0 if it shows none."""
    if "%" in _LITERAL_PATTERN.sub("", number_format):
        return 100
    return int("%" in number_format.replace("_%", ""))
