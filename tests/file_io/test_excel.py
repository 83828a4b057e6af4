"""Sheets, error cells and number formats of Excel workbooks."""

import datetime as dt
import re
import zipfile

import openpyxl
import pytest
from file_io.sales_data import CLEAN_CSV, ROWS, write_workbook
from support import run_cli

from triarbor import InputError, read_table

CHINESE_DATE_FORMAT_ID = 31  # 年月日, which is built into Chinese Excel


def test_sheet_is_selected_by_its_exact_name(fit_csv, fit_file, tmp_path):
    path = tmp_path / "a.xlsx"
    write_workbook(path, has_cover_sheet=True)
    assert fit_file(path, "--sheet", "Sales").stdout == fit_csv(CLEAN_CSV).stdout
    assert "has 'Sheet', 'Sales'" in fit_file(path, "--sheet", "sales").stderr


def test_error_cell_is_reported_with_its_row(fit_file, tmp_path):
    path = tmp_path / "a.xlsx"
    write_workbook(path, [*ROWS, (dt.date(2024, 5, 1), "Lima", "#DIV/0!", "no")])
    assert "'price', row 28: '#DIV/0!' is not a number" in fit_file(path).stderr


def test_date_time_and_percentage_formats(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in (["day", "time", "rate"], [45352, dt.time(1, 30), 0.1], [45353, dt.time(2), 0.25]):
        sheet.append(row)
    for cell in (sheet["A2"], sheet["A3"]):
        cell.number_format = "0"
        cell._style.numFmtId = CHINESE_DATE_FORMAT_ID
    sheet["C2"].number_format = "0%"
    path = tmp_path / "a.xlsx"
    workbook.save(path)
    with pytest.raises(InputError, match=r"row 3: .* has no percent sign"):
        read_table(path)

    sheet["C3"].number_format = "0%"
    workbook.save(path)
    with pytest.warns(UserWarning, match="12% is 12"):
        assert read_table(path).rows() == [
            (dt.date(2024, 3, 1), dt.time(1, 30), 10),
            (dt.date(2024, 3, 2), dt.time(2), 25),
        ]


def save_rows(path, rows, number_format=None, merged_ranges=()):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cell in workbook.active["A"][1:] if number_format else ():
        cell.number_format = number_format
    for merged_range in merged_ranges:
        workbook.active.merge_cells(merged_range)
    workbook.save(path)
    return path


@pytest.mark.filterwarnings("ignore:Read the percentages")
@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [(12, "0\\%", 12), (12, '0"%"', 12), (0.12, "0.0%;(0.0%)", 12), (-0.125, "0.0%_)", -12.5), (0.12, "0.00", 0.12)],
)
def test_a_percentage_is_the_number_that_is_shown(tmp_path, value, number_format, expected):
    assert read_table(save_rows(tmp_path / "a.xlsx", [["rate"], [value]], number_format)).item() == expected


def test_typed_numbers_are_not_parsed_again(tmp_path):
    path = save_rows(tmp_path / "a.xlsx", [["typed", "text", "mixed"], [1.234, "1,5", 1.234], [2.5, "1.234", "2,5"]])
    assert read_table(path).rows() == [(1.234, 1.5, 1.234), (2.5, 1234, 2.5)]


def test_merged_cells_repeat_their_value_but_a_merged_title_is_no_header(tmp_path):
    rows = [["Sales"], ["region", "x", "y"], ["north", 1, 2], [None, 3, 4], [None, 5, 6]]
    with pytest.warns(UserWarning, match="as a title"):
        table = read_table(save_rows(tmp_path / "a.xlsx", rows, merged_ranges=["A1:C1", "A3:A4"]))
    assert table.rows() == [("north", 1, 2), ("north", 3, 4), (None, 5, 6)]


def test_a_formula_needs_a_saved_value(tmp_path):
    path = save_rows(tmp_path / "a.xlsx", [["x", "y"], [1, 2], [3, "=A3*2"]])
    with pytest.raises(InputError, match="cell B3: the formula has no saved value"):
        read_table(path)

    with zipfile.ZipFile(path) as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>6</v>", source.read(name)))
    assert read_table(tmp_path / "b.xlsx").rows() == [(1, 2), (3, 6)]


@pytest.mark.parametrize(("revision", "expected"), [(1, "high"), (2, "low")])
def test_a_model_reads_percent_formats_as_its_training_file_was_read(fit_csv, tmp_path, revision, expected):
    model_path = tmp_path / "model"
    fit_csv("rate,sold\n" + "10%,low\n1000%,high\n" * 5, "--output", model_path)
    model_path.write_text(model_path.read_text().replace('"revision":2', f'"revision":{revision}'))
    path = save_rows(tmp_path / "a.xlsx", [["rate"], [12]], "0\\%")
    assert run_cli("predict", model_path, path)[1].splitlines()[1].startswith(expected)
