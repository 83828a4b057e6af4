"""Totals, units and repeated headers are not read as data."""

import pytest
from file_io.sales_data import CLEAN_CSV


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (CLEAN_CSV + ",Total,25000,24\n", "looks like a row of totals. Remove it, or pass --skip-lines 26"),
        (
            CLEAN_CSV.replace("sold\n", "sold\n,,EUR,\n"),
            "Line 2: with 'EUR' above the values, it looks like a row of units",
        ),
        (CLEAN_CSV + CLEAN_CSV, "Line 26: the header is repeated here"),
    ],
    ids=["totals", "units", "repeated header"],
)
def test_non_data_row_is_rejected(fit_csv, text, expected_message):
    result = fit_csv(text)
    assert result.status == 2
    assert expected_message in result.stderr
