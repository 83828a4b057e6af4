"""Parsing a column of text as numbers, dates or times. An ambiguous or invalid cell is reported, never guessed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import polars as pl

from triarbor.data.columns import RawColumn
from triarbor.data.text.notations import (
    DATE_ORDERS,
    DECIMAL_MARKS,
    DateOrder,
    DecimalMark,
    extract_currencies,
    has_scale_symbols,
    match_dates,
    match_percentages,
    match_time_zones,
    parse_dates,
    parse_numbers,
    parse_periods,
    parse_times,
)
from triarbor.data.text.type_inference import ValueKind
from triarbor.model.schema import CENTURY_START, Column

ConventionT = TypeVar("ConventionT", DecimalMark, DateOrder)

_SAMPLE_SIZE = 1000
_SECONDS_PER_DAY = 86_400


class Conventions(NamedTuple):
    """The formats of numbers and dates. None means that it is not determined."""

    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None


class ParseSettings(NamedTuple):
    """How to parse one column."""

    required: Conventions = Conventions()  # from the user or from training: no other is tried
    preferred: Conventions = Conventions()  # from the file's other columns: it decides if the cells do not
    century_start: int = CENTURY_START
    unit: str = ""  # removed from the end of each cell


class CellProblem(NamedTuple):
    """Some cells of a column that cannot be read."""

    cause: Literal["invalid", "infinite", "ambiguous", "mixed percentages", "mixed scales"]
    mask: pl.Series
    description: str  # follows the first such cell in a message


class ParsedValues(NamedTuple):
    """The result of `parse_values`."""

    column: RawColumn  # an invalid cell is missing
    conventions: Conventions  # None where none applied, or both give the same values
    problems: list[CellProblem]
    has_percentages: bool = False


def get_value_kind(column: Column) -> ValueKind:
    """Return how to parse text for a model's `column`, which must not have categories."""
    if column.is_date:
        return column.period or "date"
    return "time" if column.kind == "time" else "number"


def parse_values(cells: pl.Series, kind: ValueKind, settings: ParseSettings) -> ParsedValues:
    """Parse the strings `cells`, in which missing values must already be null."""
    if kind == "number":
        return _parse_measurements(cells, settings) if settings.unit else _parse_number_cells(cells, settings)
    if kind == "time":
        seconds = parse_times(cells)
        column = RawColumn(cells.name, "time", seconds.to_numpy())
        problems = _find_invalid_cells(cells, seconds, "a time of day")
        has_seconds = cells.str.count_matches(":", literal=True) > 1
        may_be_minutes = ~has_seconds & (seconds > _SECONDS_PER_DAY)  # as in 58:30 beside 1:02:03
        if has_seconds.any() and may_be_minutes.any():
            problems.append(CellProblem("mixed scales", may_be_minutes, "has no hours or no seconds, unlike others"))
        return ParsedValues(column, Conventions(), problems)

    def parse_cells(date_order: DateOrder) -> pl.Series:
        if kind == "date":
            return parse_dates(cells, date_order, settings.century_start)
        timestamps = parse_periods(cells)
        if timestamps.count() == cells.count():
            return timestamps
        return timestamps.fill_null(parse_dates(cells, date_order, settings.century_start))

    timestamps, date_order, problems = _parse_with_best_convention(
        cells, parse_cells, DATE_ORDERS, settings.required.date_order, settings.preferred.date_order
    )
    column = RawColumn(
        cells.name,
        "date",
        timestamps.cast(pl.Float64).to_numpy(),
        in_utc=bool(match_time_zones(cells).any()),
        period=None if kind == "date" else kind,
    )
    problems += _find_invalid_cells(cells, timestamps, f"a {kind}")
    return ParsedValues(column, Conventions(date_order=date_order), problems)


def _parse_measurements(cells: pl.Series, settings: ParseSettings) -> ParsedValues:
    """Parse numbers of which all or none are followed by `settings.unit`."""
    unit_pattern = rf"(?i)\s*{pl.escape_regex(settings.unit)}$"
    has_unit = cells.str.contains(unit_pattern)
    parsed = _parse_number_cells(cells.str.replace(unit_pattern, ""), settings)
    lacks_unit = ~has_unit & pl.Series(np.abs(parsed.column.data) > 0)
    if has_unit.any() and lacks_unit.any():
        parsed.problems.append(CellProblem("mixed scales", lacks_unit, f"lacks the unit {settings.unit!r} of others"))
    return parsed


def _parse_number_cells(cells: pl.Series, settings: ParseSettings) -> ParsedValues:
    if (settings.required.decimal_mark or settings.preferred.decimal_mark) == ".":
        numbers = cells.cast(pl.Float64, strict=False).fill_nan(None)
        if numbers.count() == cells.count():  # the usual case, which needs no search for symbols
            return ParsedValues(RawColumn(cells.name, "number", numbers.to_numpy()), Conventions("."), problems=[])

    numbers, decimal_mark, problems = _parse_with_best_convention(
        cells,
        partial(parse_numbers, cells),
        DECIMAL_MARKS,
        settings.required.decimal_mark,
        settings.preferred.decimal_mark,
    )
    problems += _find_invalid_cells(cells, numbers, "a number")
    has_percentages = False
    if has_scale_symbols(cells):
        valid_cells = cells.set(numbers.is_null(), None)
        is_percentage = match_percentages(valid_cells)
        has_percentages = bool(is_percentage.any())
        lacks_sign = ~is_percentage & (numbers != 0)
        if has_percentages and lacks_sign.any():
            problems.append(
                CellProblem("mixed percentages", lacks_sign, "has no percent sign, unlike others in its column")
            )
        currencies = extract_currencies(valid_cells)
        if currencies.drop_nulls().n_unique() > 1:
            first_currency = currencies.drop_nulls()[0]
            description = f"is in another currency than the {first_currency} above it"
            problems.append(CellProblem("mixed scales", currencies != first_currency, description))
    column = RawColumn(cells.name, "number", numbers.to_numpy())
    return ParsedValues(column, Conventions(decimal_mark=decimal_mark), problems, has_percentages)


def _parse_with_best_convention(
    cells: pl.Series,
    parse_cells: Callable[[ConventionT], pl.Series],
    conventions: tuple[ConventionT, ConventionT],
    required: ConventionT | None,
    preferred: ConventionT | None,
) -> tuple[pl.Series, ConventionT | None, list[CellProblem]]:
    """Return the values under the `required` convention or else the one that parses more `cells`, and that one.

    A tie goes to `preferred`. If that is None, cells that differ under the two conventions are ambiguous.
    """
    if required is not None:
        return parse_cells(required), required, []
    first_convention, second_convention = conventions
    if preferred == second_convention:
        first_convention, second_convention = second_convention, first_convention
    first_values = parse_cells(first_convention)
    is_complete = first_values.count() == cells.count()
    if is_complete and (preferred is not None or cells.str.contains(r"^\d{4}-").all()):  # ISO has no other reading
        return first_values, preferred, []

    second_values = parse_cells(second_convention)
    if first_values.count() > second_values.count():
        return first_values, first_convention, []
    if second_values.count() > first_values.count():
        return second_values, second_convention, []
    is_ambiguous = first_values != second_values
    if preferred is None and is_ambiguous.any():
        return first_values, None, [CellProblem("ambiguous", is_ambiguous, "can be read in two ways")]
    return first_values, preferred, []


def _find_invalid_cells(cells: pl.Series, values: pl.Series, noun: str) -> list[CellProblem]:
    if values.count() == cells.count():
        return []
    return [CellProblem("invalid", values.is_null() & cells.is_not_null(), f"is not {noun}")]


def infer_conventions(value_columns: Sequence[pl.Series], separator: str | None) -> Conventions:
    """Return the conventions that the cells of a file's `value_columns` show, by parsing under only one of them.

    A convention is None if columns disagree. If no cell indicates a decimal mark, it is "." for a file that has commas
    as its `separator` or has none.
    """
    decimal_marks: set[DecimalMark] = set()
    date_orders: set[DateOrder] = set()
    for column in value_columns:
        if column.dtype.is_float() and separator:
            decimal_marks.add(".")
        if column.dtype != pl.String:
            continue
        known_cells = column.drop_nulls()
        sample = known_cells.gather_every(len(known_cells) // _SAMPLE_SIZE + 1)  # the file may be sorted
        if match_dates(sample).any():
            count_by_order = {order: parse_dates(sample, order, CENTURY_START).count() for order in DATE_ORDERS}
            date_orders |= _select_better_conventions(count_by_order)
        elif sample.str.contains(r"[.,]").any():
            count_by_mark = {mark: parse_numbers(sample, mark).count() for mark in DECIMAL_MARKS}
            decimal_marks |= _select_better_conventions(count_by_mark)
    if not decimal_marks and separator in (",", None):
        decimal_marks.add(".")
    return Conventions(
        decimal_mark=decimal_marks.pop() if len(decimal_marks) == 1 else None,
        date_order=date_orders.pop() if len(date_orders) == 1 else None,
    )


def _select_better_conventions(parsed_counts: dict[ConventionT, int]) -> set[ConventionT]:
    """Return the conventions that parse more cells than another does. A tie gives the empty set."""
    min_count = min(parsed_counts.values())
    return {convention for convention, count in parsed_counts.items() if count > min_count}
