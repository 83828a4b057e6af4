"""The notations of numbers, dates and times. Each parser returns null for a cell that it cannot parse."""

from typing import Literal

import polars as pl

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]

DECIMAL_MARKS: tuple[DecimalMark, DecimalMark] = (".", ",")
DATE_ORDERS: tuple[DateOrder, DateOrder] = ("dmy", "mdy")

# Precedes a number that a workbook or JSON stored as a number, so that no decimal mark applies to it. No text has it.
TYPED_NUMBER_PREFIX = "\0"

_THOUSANDS_SEPARATOR_BY_DECIMAL_MARK = {".": ",", ",": "."}
_CURRENCY_PATTERN = r"[$€£¥元]"
_CURRENCY_OR_PERCENT_PATTERN = r"^([-+]?)\s*[$€£¥]\s*|\s*[%€元]$"  # group 1 is the sign before a currency symbol
_NUMBER_WITH_UNIT_PATTERN = r"^[-+]?[0-9][0-9.,]*\s*([^\d\s.,_-][^\d\s.,]{0,7})$"

_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p")
_YEAR_FIRST_FORMATS = ("%Y-%m-%d",)
_YEAR_LAST_FORMATS_BY_ORDER = {"dmy": ("%d-%m-%y", "%d-%m-%Y"), "mdy": ("%m-%d-%y", "%m-%d-%Y")}
_MONTH_NAME_FORMATS = ("%d %B %y", "%d %B %Y", "%d-%B-%y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y")
_MONTH_NAME_PATTERN = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
_TIME_ZONE_PATTERN = r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$"
_DATE_PATTERN = (
    r"^(\d{4}[-/.年]\d{1,2}[-/.月]\d{1,2}(\D|$)"  # 2024-03-01
    r"|\d{1,2}[-/.年]\d{1,2}[-/.月](\d\d|\d{4})([ T日]|$)"  # 1.3.2024
    rf"|\d{{1,2}}[ -]{_MONTH_NAME_PATTERN}[ -]\d{{2,4}}"  # 1 Mar 2024
    rf"|{_MONTH_NAME_PATTERN} \d{{1,2}},? \d{{4}})"  # March 1, 2024
)
_SHORT_YEAR_PATTERN = r"^\d{1,2}[-/. ](\d{1,2}|[A-Za-z]+)[-/. ]\d\d(\D|$)"
_TIME_PATTERN = (
    r"^(?<hours>[0-9]{1,3})[:：](?<minutes>[0-5][0-9])(?:[:：](?<seconds>[0-5][0-9](?:\.[0-9]+)?))?"
    r" ?(?i:(?<half>[ap])m)?$"
)
_YEAR_PATTERN = r"((?:1[6-9]|2[01])[0-9]{2})"
_MONTH_PATTERN = (
    rf"^({_YEAR_PATTERN}([-/][0-9]{{1,2}}|年[0-9]{{1,2}}月)"  # 2024-03
    rf"|({_MONTH_NAME_PATTERN}[- ]|(0[1-9]|1[0-2])/){_YEAR_PATTERN})$"  # Mar 2024, 03/2024
)
_QUARTER_PATTERN = rf"^{_YEAR_PATTERN}[- ]?[Qq]([1-4])$"


def parse_numbers(cells: pl.Series, decimal_mark: DecimalMark) -> pl.Series:
    """Parse the strings `cells` as Float64.

    Thousands separators, full-width digits, and a currency or percent sign are accepted. "12%" is 12, and
    "1.5万" is 15000.
    """
    plain_numbers = cells.cast(pl.Float64 if decimal_mark == "." else pl.Int64, strict=False)
    if plain_numbers.count() == cells.count():
        return plain_numbers.cast(pl.Float64).fill_nan(None)
    if decimal_mark == "," and not cells.str.contains(".", literal=True).any():
        plain_numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if plain_numbers.count() == cells.count():
            return plain_numbers.fill_nan(None)

    text = cells.str.normalize("NFKC").str.replace("−", "-", literal=True)
    text = text.str.replace_all(_CURRENCY_OR_PERCENT_PATTERN, "${1}").str.replace_many(["万", "亿"], ["e4", "e8"])
    thousands_pattern = f"[{_THOUSANDS_SEPARATOR_BY_DECIMAL_MARK[decimal_mark]} '’]"
    integer_pattern = rf"(\d*|[1-9]\d{{0,2}}({thousands_pattern}\d{{3}})+)"
    finite_pattern = rf"^[-+]?{integer_pattern}([{decimal_mark}]\d*)?([eE][-+]?\d+)?$"
    is_well_formed = text.str.contains(rf"{finite_pattern}|(?i)^[-+]?inf(inity)?$")
    plain_text = text.str.replace_all(thousands_pattern, "").str.replace(decimal_mark, ".", literal=True)
    numbers = plain_text.cast(pl.Float64, strict=False).set(~is_well_formed.fill_null(True), None)

    is_typed = cells.str.starts_with(TYPED_NUMBER_PREFIX).fill_null(False)
    if not is_typed.any():
        return numbers
    return text.str.slice(1).cast(pl.Float64, strict=False).zip_with(is_typed, numbers)


def parse_dates(cells: pl.Series, date_order: DateOrder, century_start: int) -> pl.Series:
    """Parse the strings `cells` as microseconds since 1970.

    `date_order` applies only to dates that have neither a leading year nor a month name. A two-digit year is in the
    hundred years from `century_start` on.
    """
    zone_format = "%#z" if match_time_zones(cells).any() else ""
    if zone_format:
        cells = cells.str.replace(r" ?(UTC|GMT)$", "Z")
    cells = cells.str.replace(r"^(\d{1,4})[/.年](\d{1,2})[/.月](\d{1,4})日?", "${1}-${2}-${3}")
    cells = cells.str.replace(r"(\d)T(\d)", "${1} ${2}")
    if cells.str.contains("时", literal=True).any():
        cells = cells.str.replace(r"时(\d+)分(\d+)秒", ":${1}:${2}").str.replace(r"时(\d+)分", ":${1}")
    is_year_first = cells.str.contains(r"^\d{4}")
    year_last_formats = _YEAR_LAST_FORMATS_BY_ORDER[date_order] + _MONTH_NAME_FORMATS

    timestamps = pl.Series([None], dtype=pl.Int64).new_from_index(0, len(cells))
    for date_formats, is_applicable in ((_YEAR_FIRST_FORMATS, is_year_first), (year_last_formats, ~is_year_first)):
        formats = (date + time + zone_format for time in _TIME_FORMATS for date in date_formats)
        for datetime_format in formats:
            is_pending = (is_applicable & timestamps.is_null()).fill_null(False)
            if not is_pending.any():
                break
            datetimes = parse_datetimes(cells.set(~is_pending, None), datetime_format, century_start)
            timestamps = timestamps.fill_null(datetimes.dt.epoch("us"))
    return timestamps


def parse_datetimes(cells: pl.Series, datetime_format: str, century_start: int) -> pl.Series:
    """Parse the strings `cells` by one strptime format, as Datetime. `century_start` applies to "%y"."""
    datetimes = cells.str.to_datetime(datetime_format, time_unit="us", strict=False)
    if "%y" not in datetime_format:
        return datetimes
    is_too_late = (datetimes.dt.year() >= century_start + 100).fill_null(False)
    return datetimes.dt.offset_by("-100y").zip_with(is_too_late, datetimes)


def parse_times(cells: pl.Series) -> pl.Series:
    """Parse strings such as "13:30", "13:30:05" and "1:30 PM" as seconds."""
    hours = pl.col("hours").cast(pl.Float64)
    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(hours).when(hours <= 12).then(hours % 12 + 12 * (half == "p"))
    seconds = 3600 * hours + 60 * pl.col("minutes").cast(pl.Float64) + pl.col("seconds").cast(pl.Float64).fill_null(0)
    return cells.str.extract_groups(_TIME_PATTERN).struct.unnest().select(seconds).to_series()


def parse_periods(cells: pl.Series) -> pl.Series:
    """Parse months such as "2024-03" and quarters such as "2024Q1" as their first days, in microseconds since 1970."""
    year = cells.str.extract(_QUARTER_PATTERN, 1)
    first_month = 3 * cells.str.extract(_QUARTER_PATTERN, 2).cast(pl.Int64) - 2
    months = cells.set(~match_months(cells).fill_null(False), None).str.replace("月", "").str.replace("[/年 ]", "-")
    months = months.str.replace(r"^(\d\d)-(\d{4})$", "${2}-${1}")
    first_days = months.fill_null(year + "-" + first_month.cast(pl.String)) + "-01"
    datetimes = first_days.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    return datetimes.fill_null(first_days.str.to_datetime("%B-%Y-%d", time_unit="us", strict=False)).dt.epoch("us")


def has_scale_symbols(cells: pl.Series) -> bool:
    """Return whether any cell may have a currency or percent sign."""
    return bool(cells.str.contains_any(list("%％$＄€£￡¥￥元")).any())


def extract_currencies(cells: pl.Series) -> pl.Series:
    """Return each cell's currency symbol, or null."""
    return cells.str.normalize("NFKC").str.extract(_CURRENCY_PATTERN, 0).replace("元", "¥")


def extract_units(cells: pl.Series) -> pl.Series:
    """Return the unit of each cell such as "12 kg", or null."""
    return cells.str.extract(_NUMBER_WITH_UNIT_PATTERN, 1)


def match_value_starts(cells: pl.Series) -> pl.Series:
    """Return a mask that includes every number, date and time. It is quick, and excludes most other text."""
    return cells.str.contains(rf"^(\W*(\d|(?i:inf(inity)?$))|{_MONTH_NAME_PATTERN}[ -]\d)")


def match_numbers(cells: pl.Series) -> pl.Series:
    """Return a mask of the cells that are numbers under either decimal mark."""
    is_number = parse_numbers(cells, ".").is_not_null()
    return is_number if is_number.all() else is_number | parse_numbers(cells, ",").is_not_null()


def match_percentages(cells: pl.Series) -> pl.Series:
    """Return a mask of the cells that end in a percent sign."""
    return cells.str.ends_with("%") | cells.str.ends_with("％")


def match_dates(cells: pl.Series) -> pl.Series:
    """Return a mask of the cells that start like a date, valid or not."""
    return cells.str.contains(_DATE_PATTERN)


def match_short_years(cells: pl.Series) -> pl.Series:
    """Return a mask of the dates that have a two-digit year."""
    return cells.str.contains(_SHORT_YEAR_PATTERN)


def match_times(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_TIME_PATTERN)


def match_months(cells: pl.Series) -> pl.Series:
    """Return a mask of the cells that look like a month, valid or not."""
    return cells.str.contains(_MONTH_PATTERN)


def match_quarters(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_QUARTER_PATTERN)


def match_time_zones(cells: pl.Series) -> pl.Series:
    """Return a mask of the cells that end in a time followed by "Z", "UTC" or an offset."""
    return cells.str.contains(_TIME_ZONE_PATTERN)
