"""Numbers and dates give the same tree in any notation, or an error that names the cell."""

import re

import pytest
from file_io.sales_data import CLEAN_CSV, SUMMARY_PATTERN, format_csv, format_european_number

FULL_WIDTH_OFFSET = ord("０") - ord("0")
DATE_FORMATS = ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%Y年%m月%d日", "%Y-%m-%dT00:00:00")


def format_full_width(value):
    return "".join(chr(ord(character) + FULL_WIDTH_OFFSET) for character in str(value))


TEXT_BY_NOTATION = {
    "decimal commas": format_csv(";", format_price=lambda price: str(price).replace(".", ",")),
    "thousands": format_csv(format_price="{:,}".format),
    "European": format_csv(";", "%d.%m.%Y", format_european_number),
    "currency": format_csv(format_price="${:,}".format),
    "full-width digits": format_csv(format_price=format_full_width),
    **{f"dates as {date_format}": format_csv(date_format=date_format) for date_format in DATE_FORMATS},
}


@pytest.mark.parametrize("notation", TEXT_BY_NOTATION)
def test_notation_does_not_change_the_output(fit_csv, notation):
    result = fit_csv(TEXT_BY_NOTATION[notation])
    assert result.status == 0
    assert result.stdout == fit_csv(CLEAN_CSV).stdout
    assert re.search(SUMMARY_PATTERN, result.stdout)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (CLEAN_CSV.replace("937.25", "#DIV/0!"), "'price', line 3: '#DIV/0!' is not a number"),
        (
            "Title\n\n" + CLEAN_CSV.replace("\n", "\n\n").replace("937.25", "937 kg"),
            "'price', line 7: '937 kg' is not a number",
        ),
        (CLEAN_CSV.replace("937.25", "inf"), "'price', line 3: the value is infinite"),
        (CLEAN_CSV.replace("2024-01-08", "2024-02-30"), "'day', line 3: '2024-02-30' is not a date"),
        (format_csv(format_price="{} kg".format), "a number with a unit"),
        ("a,sold\n01/02/2024,no\n03/02/2024,yes\n", "line 2: '01/02/2024' can be read in two ways. Pass --date-order"),
        ("a;sold\n1.234;no\n2.345;yes\n", "line 2: '1.234' can be read in two ways. Pass --decimal"),
    ],
)
def test_invalid_or_ambiguous_cell_is_rejected(fit_csv, text, expected_message):
    result = fit_csv(text)
    assert result.status == 2
    assert expected_message in result.stderr


def test_invalid_cell_beyond_the_sampled_rows_is_reported(fit_csv):
    lines = [f"{row_index + 0.25},{row_index % 2}" for row_index in range(3000)]
    lines[2500] = "12 kg,1"
    assert "'a', line 2502: '12 kg' is not a number" in fit_csv("a,sold\n" + "\n".join(lines)).stderr
