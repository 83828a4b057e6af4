"""Each error and notice that names an option shows a keyword in Python, and a flag on the command line."""

import pickle
import re
from typing import NamedTuple

import openpyxl
import polars as pl
import pytest
from file_io.sales_data import CLEAN_CSV, format_csv, write_workbook

from triarbor import InputError, read_table


class Case(NamedTuple):
    content: object  # the file's text, or a function that writes the file to a path
    python_text: str
    cli_text: str
    options: tuple[tuple[str, str], ...] = ()  # (keyword, value) pairs, which both front ends receive
    file_name: str = "a.csv"


def write_two_sheets(path):
    write_workbook(path)
    workbook = openpyxl.load_workbook(path)
    workbook.create_sheet("Notes")
    workbook.save(path)


def write_nested_parquet(path):
    pl.DataFrame({"a": [[1], [2]], "sold": ["no", "yes"]}).write_parquet(path)


def make_skip_lines_case(content, line_number, file_name="a.csv"):
    return Case(content, f"pass skip_lines=[{line_number}].", f"pass --skip-lines {line_number}.", file_name=file_name)


def make_unknown_column_case(keyword):
    suffix = ": there is no column 'prize'. Did you mean 'price'?"
    return Case(CLEAN_CSV, f"{keyword}={suffix}", f"--{keyword}{suffix}", options=((keyword, "prize"),))


def make_invalid_cell_case(text, problem):
    return Case(
        text,
        f"{problem}. Correct it, list it with missing_values= as missing, or pass categorical= or ignore= for",
        f"{problem}. Correct it, list it with --missing-values as missing, or pass --categorical or --ignore for",
    )


ERROR_CASES = {
    "wrong encoding": Case("a,sold\n\0,no\n", "Set encoding= to its encoding", "Set --encoding to its encoding"),
    "unknown encoding": Case(
        CLEAN_CSV, "encoding='utf-9' is not a text", "--encoding utf-9 is not a text", (("encoding", "utf-9"),)
    ),
    "sheet of a CSV file": Case(CLEAN_CSV, "sheet= applies only", "--sheet applies only", (("sheet", "Sales"),)),
    "unknown sheet": Case(
        write_workbook, "sheet=: there is no sheet 'x'", "--sheet: there is no sheet 'x'", (("sheet", "x"),), "a.xlsx"
    ),
    "duplicate name": Case("a,a,sold\n1,2,no\n", "pass rename_duplicates=True.", "pass --rename-duplicates."),
    "row length": Case(
        CLEAN_CSV.replace("937.25,", ""),
        "pass skip_lines=[3], or set separator= to",
        "pass --skip-lines 3, or set --separator to",
    ),
    "ARFF row length": make_skip_lines_case("@attribute sold real\n@data\n1,2\n", 3, "a.arff"),
    "invalid JSON": make_skip_lines_case('{"sold": 1}\n[]\n', 2, "a.jsonl"),
    "totals": make_skip_lines_case(CLEAN_CSV + ",Total,25000,24\n", 26),
    "repeated header": make_skip_lines_case(CLEAN_CSV + CLEAN_CSV, 26),
    "units row": make_skip_lines_case(CLEAN_CSV.replace("sold\n", "sold\n,,EUR,\n"), 2),
    "unknown categorical column": make_unknown_column_case("categorical"),
    "unknown numeric column": make_unknown_column_case("numeric"),
    "unknown ignored column": make_unknown_column_case("ignore"),
    "categorical and numeric": Case(
        CLEAN_CSV,
        "categorical= and numeric= both list the column 'price'.",
        "--categorical and --numeric both list the column 'price'.",
        (("categorical", "price"), ("numeric", "price")),
    ),
    "nested column": Case(write_nested_parquet, "Pass ignore= for", "Pass --ignore for", file_name="a.parquet"),
    "invalid number": make_invalid_cell_case(CLEAN_CSV.replace("937.25", "x"), "line 3: 'x' is not a number"),
    "invalid date": make_invalid_cell_case(CLEAN_CSV.replace("01-08", "02-30"), "is not a date like the others"),
    "number with a unit": Case(
        format_csv(format_price="{} kg".format),
        "pass categorical= or ignore= for",
        "pass --categorical or --ignore for",
    ),
    "ambiguous number": Case(
        "a;sold\n1.234;no\n", "Pass decimal='.' or decimal=',' to", "Pass --decimal . or --decimal , to"
    ),
    "ambiguous date": Case(
        "a,sold\n01/02/2024,no\n",
        "Pass date_order='dmy' or date_order='mdy' to",
        "Pass --date-order dmy or --date-order mdy to",
    ),
}

NOTICE_CASES = {
    "marker read as missing": Case(
        format_csv(missing_marker="NA"),
        "Read 'NA' as missing. Pass missing_values= to override that.",
        "Read 'NA' as missing. Pass --missing-values to override that.",
    ),
    "marker kept as text": Case(
        CLEAN_CSV.replace("Lima", "NA"),
        "not as missing. Pass missing_values= to override that.",
        "not as missing. Pass --missing-values to override that.",
    ),
    "other sheets": Case(
        write_two_sheets, "sheet= selects another: 'Notes'.", "--sheet selects another: 'Notes'.", file_name="a.xlsx"
    ),
}

FLAG_PATTERN = r"(^|\s)--[a-z]"


def write_case(case, directory):
    path = directory / case.file_name
    if callable(case.content):
        case.content(path)
    else:
        path.write_text(case.content, "utf-8")
    return path


def get_flags(case):
    return [f"--{keyword}={value}" for keyword, value in case.options]


@pytest.mark.parametrize("case", ERROR_CASES.values(), ids=ERROR_CASES)
def test_error_names_keywords_in_python_and_survives_pickling(tmp_path, case):
    with pytest.raises(InputError) as caught:
        read_table(write_case(case, tmp_path), **dict(case.options))
    text = str(caught.value)
    assert case.python_text in text
    assert not re.search(FLAG_PATTERN, text)
    assert str(pickle.loads(pickle.dumps(caught.value))) == text


@pytest.mark.parametrize("case", ERROR_CASES.values(), ids=ERROR_CASES)
def test_error_names_flags_on_the_command_line(fit_file, tmp_path, case):
    result = fit_file(write_case(case, tmp_path), *get_flags(case))
    assert result.status == 2
    assert case.cli_text in result.stderr


@pytest.mark.parametrize("case", NOTICE_CASES.values(), ids=NOTICE_CASES)
def test_notice_names_keywords_in_python(tmp_path, case):
    with pytest.warns(UserWarning) as caught:
        read_table(write_case(case, tmp_path))
    text = "\n".join(str(warning.message) for warning in caught)
    assert case.python_text in text
    assert not re.search(FLAG_PATTERN, text)


@pytest.mark.parametrize("case", NOTICE_CASES.values(), ids=NOTICE_CASES)
def test_notice_names_flags_on_the_command_line(fit_file, tmp_path, case):
    result = fit_file(write_case(case, tmp_path))
    assert result.status == 0
    assert case.cli_text in result.stderr


@pytest.mark.parametrize("user_text", ["{}", "{0} {name}", "{", "--skip-lines 3", "skip_lines=[3]", "%s"])
def test_column_name_and_cell_are_quoted_unchanged(fit_csv, tmp_path, user_text):
    result = fit_csv(CLEAN_CSV.replace("price", user_text).replace("937.25", user_text))
    expected = f"Column '{user_text}', line 3: '{user_text}' is not a number."
    assert expected in result.stderr
    with pytest.raises(InputError, match=re.escape(expected)):
        read_table(tmp_path / "data.csv")
