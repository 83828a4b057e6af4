"""The type that a column's cells give it, each with a similar column that must get another."""

import datetime as dt

import polars as pl
import pytest

from triarbor import InputError

AMOUNTS = [str(amount) for amount in range(7, 2007)]


@pytest.fixture
def read_cells(read_text):
    """A function that returns the series and the warnings for a column of cells."""

    def read_cells(cells, name="a", **options):
        table, notices = read_text(f"{name};b\n" + "".join(f"{cell};x\n" for cell in cells), **options)
        return table[name], notices

    return read_cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["00:10", "9:05", "23:59:30"], [dt.time(0, 10), dt.time(9, 5), dt.time(23, 59, 30)]),
        (["12:30 AM", "12:30 pm", "1:15PM"], [dt.time(0, 30), dt.time(12, 30), dt.time(13, 15)]),
        (["1:30", "25:00"], [dt.timedelta(minutes=90), dt.timedelta(hours=25)]),
        (
            ["2018-01", "2018/11", "2019年3月", "Apr 2020"],
            [dt.date(*day, 1) for day in [(2018, 1), (2018, 11), (2019, 3), (2020, 4)]],
        ),
        (["2018Q1", "2018-Q4"], [dt.date(2018, 1, 1), dt.date(2018, 10, 1)]),
        (
            ["2024-03-01 10:00:00+00", "2024-03-01 12:00:00+02", "2024-03-01 10:00:00 UTC"],
            [dt.datetime(2024, 3, 1, 10, tzinfo=dt.UTC)] * 3,
        ),
        (["25/03/55", "26/03/39", "27/03/40"], [dt.date(1955, 3, 25), dt.date(2039, 3, 26), dt.date(1940, 3, 27)]),
        (["25/03/2055", "26/03/1939"], [dt.date(2055, 3, 25), dt.date(1939, 3, 26)]),
        (["$100", "$1,200.50", "300"], [100, 1200.5, 300]),
        (["¥100", "200元"], [100, 200]),
        (["1.1万", "5000", "2亿元"], [11_000, 5_000, 200_000_000]),
        (["2024/3", "11/2024"], [dt.date(2024, 3, 1), dt.date(2024, 11, 1)]),
        (["2024年1月2日 10时30分"], [dt.datetime(2024, 1, 2, 10, 30)]),
    ],
)
def test_values(read_cells, cells, expected):
    assert read_cells(cells)[0].to_list() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["1:2", "3:1", "2:2"],
        ["2011-12", "2012-13", "2013-14"],
        ["2010-11", "2011-12", "2012-13"],
        ["1.2.3", "1.10.0", "2.0.1"],
        ["1041", "XY 77", "2290", "5513"],
        ["85123A", "71053", "22752", "21730"],
        [f"{1000 + 37 * index}-KWRT{letter}" for index, letter in enumerate("ABCDEFGHIJKLM")],
        ["02134", *map(str, range(10001, 10100))],
        [f"{count} {unit}" for count in range(1, 8) for unit in ("BHK", "Bedroom")] * 5,
    ],
)
def test_codes_stay_text(read_cells, cells):
    assert read_cells(cells)[0].cast(pl.String).to_list() == cells


@pytest.mark.parametrize(
    ("cells", "expected_message"),
    [
        (["1041", "about 5", "2290", "5513"], "line 3: 'about 5' is not a number"),
        (["1041", "USD 77", "2290", "5513"], "line 3: 'USD 77' is not a number"),
        (["O12", *AMOUNTS], "line 2: 'O12' is not a number"),
        ([f"{amount} kg" for amount in AMOUNTS], "line 2: '7 kg' is a number with a unit"),
        (["$100", "¥100", "€100"], "line 3: '¥100' is in another currency"),
        (["1:02:03", "58:30"], "line 3: '58:30' has no hours or no seconds"),
        (["10:00", "11:00", "10:75"], "line 4: '10:75' is not a time of day"),
        (["2018-01", "2018-02", "2018-13"], "line 4: '2018-13' is not a month"),
        (["unknown"] * 3000 + AMOUNTS, r"line 2: 'unknown' is not a number.* has 3,000 such cells"),
    ],
)
def test_invalid_cell_is_reported(read_cells, cells, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_cells(cells)


def test_a_name_such_as_id_makes_words_among_numbers_codes(read_cells):
    cells = [*AMOUNTS[:40], "LOHARU"]
    assert read_cells(cells, "LOCATION_ID")[0].cast(pl.String).to_list() == cells
    with pytest.raises(InputError, match="'LOHARU' is not a number"):
        read_cells(cells, "paid")


def test_one_leading_zero_does_not_make_amounts_codes(read_cells):
    values, notices = read_cells(["05", *AMOUNTS])
    assert values.head(2).to_list() == [5, 7]
    assert "few cells have a leading zero" in notices


def test_only_two_digit_years_get_a_notice(read_cells):
    assert "as 1940 to 2039" in read_cells(["25/03/55"])[1]
    assert not read_cells(["25/03/1955"])[1]


@pytest.mark.parametrize(
    ("cells", "options"),
    [(["01/02/2024", "05/13/2024"], {"date_order": "dmy"}), (["1.200", "3.5"], {"decimal": ","})],
)
def test_a_cell_that_contradicts_an_option_is_reported(read_cells, cells, options):
    with pytest.raises(InputError, match=f"line 3: '{cells[1]}' is not a"):
        read_cells(cells, **options)
    assert read_cells(cells)[0].count() == 2


def test_numeric_drops_a_unit_and_invalid_as_missing_drops_cells(read_cells):
    assert read_cells(["36 months", "60 Months", "0"], numeric=["a"])[0].to_list() == [36, 60, 0]
    with pytest.raises(InputError, match="'12' lacks the unit 'months'"):
        read_cells(["36 months", "60 months", "12"], numeric=["a"])
    values, notices = read_cells(["1", "about 5", "inf", "2"], invalid_as_missing=True)
    assert values.to_list() == [1, None, None, 2]
    assert "the first being 'about 5' on line 3" in notices


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Yes", "yes", "YES", "Yes", "No", "no", "No"], ["Yes"] * 4 + ["No"] * 3),
        (["café", "cafe\u0301", "café"], ["café"] * 3),
        (["ＶＩＰ", "VIP", "VIP", "new  york", "New York"], ["VIP"] * 3 + ["New York"] * 2),
        (["AA", "Aa", "aa", "m", "M", "No", "NO"], ["AA", "Aa", "aa", "m", "M", "No", "NO"]),
        (["cafe", "café"], ["cafe", "café"]),
    ],
)
def test_spellings_of_one_category_are_merged(read_cells, cells, expected):
    assert read_cells(cells)[0].to_list() == expected
