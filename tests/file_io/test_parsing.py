"""The type that each column gets, and the rows and columns that the commands drop."""

import re

import pytest


@pytest.mark.parametrize(
    ("cells", "flags", "expected_summary"),
    [
        ("01/02/2024 03/02/2024", ["--date-order", "dmy"], "date, 2024-02-01 to 2024-02-03"),
        ("01/02/2024 03/02/2024", ["--date-order", "mdy"], "date, 2024-01-02 to 2024-03-02"),
        ("2024-01-01T08:00+08:00 2024-01-01T08:00Z", [], "date, 2024-01-01 to 2024-01-01 08:00:00"),
        ("1.234 2.345", ["--decimal", ","], "number, 1234 to 2345"),
        ("007 120", [], "categorical, 2 categories"),
        ("007 120", ["--numeric", "a"], "number, 7 to 120"),
        ("110101199003071234 110101199003071235", [], "categorical, 2 categories"),
        ("1 2", ["--categorical", "a"], "categorical, 2 categories"),
        ("2 3 4 5more", [], "categorical, 4 categories"),
        ("1 2 -999", ["--missing-values=-999"], "number, 1 to 2, 6 missing"),
        ("NA None EU", [], "categorical, 3 categories"),
        ("NA None EU", ["--missing-values", "None"], "categorical, 2 categories, 6 missing"),
    ],
)
def test_column_type(fit_csv, cells, flags, expected_summary):
    lines = [f"{cell};yes\n" for cell in cells.split() * 6]
    result = fit_csv("a;sold\n" + "".join(lines), *flags)
    assert result.status == 0
    assert re.search(f"a +{expected_summary}\n", result.stdout)


def test_exclusions_and_ambiguous_categories_are_reported(fit_csv):
    lines = [",name,region,unused,sold\n"]
    for row_index in range(20):
        region = ["NA", "eu", "EU"][row_index % 3]
        target = "" if row_index == 5 else row_index % 2
        lines.append(f"{row_index},name{row_index},{region},{row_index % 4},{target}\n")
    result = fit_csv("".join(lines), "--ignore", "unused")
    assert "Read 19 rows" in result.stdout
    for name, reason in (("column 1", "a row counter"), ("name", "an identifier"), ("unused", "--ignore")):
        assert re.search(f"{name} +excluded: {reason}", result.stdout)
    for notice in ("no target: 1, the first on line 7", "Kept 'NA' as text in 'region'", "'EU' and 'eu'"):
        assert notice in result.stderr
