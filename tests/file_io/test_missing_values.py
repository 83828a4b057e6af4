"""Which strings are missing values, and which are categories."""

import re

import pytest
from file_io.sales_data import CLEAN_CSV, SUMMARY_PATTERN, format_csv

from triarbor import read_table


@pytest.mark.parametrize("marker", ["NA", "N/A", "?", "NaN", "null", "-"])
def test_marker_among_numbers_equals_a_blank_cell(fit_csv, marker):
    result = fit_csv(format_csv(missing_marker=marker))
    assert result.status == 0
    assert result.stdout == fit_csv(CLEAN_CSV).stdout
    assert re.search(SUMMARY_PATTERN, result.stdout)


@pytest.mark.filterwarnings("ignore:Read", "ignore:Kept")
@pytest.mark.parametrize(
    ("marker", "labels", "expected_missing_count"),
    [("无", "有" * 19 + "无", 0), ("-", "+-" * 10, 0), ("-", "ab-a" * 5, 0), ("-", "ab" * 9 + "--", 2)],
)
def test_marker_of_a_numeric_column_can_be_a_category_in_another(tmp_path, marker, labels, expected_missing_count):
    lines = (f"{marker if row_index == 3 else row_index},{label}\n" for row_index, label in enumerate(labels))
    path = tmp_path / "a.csv"
    path.write_text("x,y\n" + "".join(lines), "utf-8")
    assert read_table(path).null_count().row(0) == (1, expected_missing_count)


def test_a_class_none_stays_although_none_is_missing_among_numbers(fit_csv):
    rows = "".join(
        f"{'None' if index == 3 else index % 7},{target}\n"
        for index, target in enumerate(["Mild", "Severe"] * 9 + ["None"])
    )
    stdout = fit_csv("x,sold\n" + rows).stdout
    assert "Read 19 rows" in stdout
    assert "3 categories" in stdout
    assert "Read 18 rows" in fit_csv("x,sold\n" + rows.replace("None", "NA")).stdout


def test_markers_for_one_column(read_text, fit_csv):
    text = "age,count,garage,sold\n-1,-1,NA,a\nNA,2,attached,b\n30,3,,a\n"
    table, _ = read_text(text, missing_values={"age": [-1], "garage": []})
    assert table.drop("sold").rows() == [(None, -1, "NA"), (None, 2, "attached"), (30, 3, None)]
    assert re.search(
        "age +number, 30 to 30, 2 missing\n +count +number, -1", fit_csv(text, "--missing-values", "age=-1").stdout
    )
    assert read_text(text, missing_as_category=["garage"])[0]["garage"].to_list() == [
        "(missing)",
        "attached",
        "(missing)",
    ]
