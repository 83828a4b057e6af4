"""Delimited text gives the same tree in any layout, or an error that names the line."""

import re

import pytest
from file_io.sales_data import CLEAN_CSV, SUMMARY_PATTERN, format_csv

TEXT_BY_LAYOUT = {
    "semicolons": format_csv(";"),
    "tabs": format_csv("\t"),
    "pipes": format_csv("|"),
    "byte-order mark": "\ufeff" + CLEAN_CSV,
    "CRLF": CLEAN_CSV.replace("\n", "\r\n"),
    "CR": CLEAN_CSV.replace("\n", "\r"),
    "no final newline": CLEAN_CSV.rstrip(),
    "blank lines": "\n" + CLEAN_CSV.replace("\n", "\n\n"),
    "blank rows": CLEAN_CSV + ",,,\n,,,\n",
    "spaces": format_csv(";", padding=" "),
    "title": "Sales in 2024\n\n" + CLEAN_CSV,
    "padded title": "Sales in 2024,,,\n,,,\n" + CLEAN_CSV,
    "trailing separator": CLEAN_CSV.replace("\n", ",\n"),
    "trailing separator below the header": CLEAN_CSV.replace("yes\n", "yes,\n").replace("no\n", "no,\n"),
}


@pytest.mark.parametrize("layout", TEXT_BY_LAYOUT)
def test_layout_does_not_change_the_output(fit_csv, layout):
    result = fit_csv(TEXT_BY_LAYOUT[layout])
    assert result.status == 0
    assert result.stdout == fit_csv(CLEAN_CSV).stdout
    assert re.search(SUMMARY_PATTERN, result.stdout)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "empty"),
        ("a,sold\n", "no rows"),
        ("^a$,sold\n1,no\n", "the column name '^a$' is not supported"),
        ("sold\nyes\nno\n", "no feature column to predict"),
        ("a,a,sold\n1,2,3\n", "two columns 'a'. Rename one, or pass --rename-duplicates"),
        (CLEAN_CSV.replace("937.25,", ""), "Line 3 has 3 cells"),
        (CLEAN_CSV.replace("937.25", "937,25"), "Line 3 has 5 cells"),
        (CLEAN_CSV.replace("937.25,", "").replace("974.25", "974,25"), "Line 3 has 3 cells"),
        (CLEAN_CSV.replace("974.25,no", '974.25,"no'), "Line 4"),
        ('a,sold\n1,no\n2,"no\n3,yes\n', "Line 3 opens a quote"),
    ],
)
def test_malformed_file_is_rejected(fit_csv, text, expected_message):
    result = fit_csv(text)
    assert result.status == 2
    assert expected_message in result.stderr


def test_skip_lines_keeps_the_original_line_numbers(fit_csv):
    text = CLEAN_CSV.replace("sold\n", "sold\n,,EUR,\n") + "oops\n,Total,25000,24\n"
    assert "--skip-lines 27" in fit_csv(text, "--skip-lines", "2").stderr
    assert fit_csv(text, "--skip-lines", "2,27-28") == fit_csv(CLEAN_CSV)


def test_rename_duplicates_numbers_the_second_column(fit_csv):
    result = fit_csv("a,a,sold\n1,2,x\n3,4,y\n", "--rename-duplicates")
    assert re.search(r"a \(2\) +number", result.stdout)
