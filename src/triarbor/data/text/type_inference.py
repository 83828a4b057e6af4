"""Deciding, from all of a column's cells and its name, whether its text stands for values or for categories."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from triarbor.data.name_hints import is_code_name
from triarbor.data.roles import MAX_FEW_VALUES, MAX_UNGROUPED_CATEGORIES, is_many_valued
from triarbor.data.text.notations import (
    extract_units,
    match_dates,
    match_months,
    match_numbers,
    match_quarters,
    match_times,
    match_value_starts,
    parse_periods,
)

ValueKind = Literal["number", "date", "time", "month", "quarter"]

_MATCHER_BY_KIND: dict[ValueKind, Callable[[pl.Series], pl.Series]] = {
    "date": match_dates,
    "time": match_times,
    "month": match_months,
    "quarter": match_quarters,
}
_SAMPLE_SIZE = 1000
_PLAIN_INTEGER_PATTERN = r"^(0|-?[1-9][0-9]{0,14})$"  # no leading zero, and exact as a float

_MIN_WORD_OCCURRENCES = 3  # in a column such as 2, 3, 4, "5more"
_MIN_CODE_FRACTION = 0.05  # fewer cells that look like codes are mistakes among numbers
_MAX_UNITS = 4
# Capital letters and then digits, as in "XY 77", or a long number and a capital letter, as in "85123A".
_ALPHANUMERIC_CODE_PATTERN = r"^([A-Z][A-Z0-9./ -]*[0-9][A-Z0-9./-]*|[0-9]{4,}-?[A-Z]{1,5})$"
_CURRENCY_CODE_PATTERN = r"USD|EUR|GBP|CNY|RMB|JPY|INR|CHF|CAD|AUD|HKD"


class InferredType(NamedTuple):
    """The result of `infer_type`."""

    kind: ValueKind | Literal["category"]
    has_values: bool = True  # most cells look like values, even if they are codes; a marker among them is missing
    reason: str = ""  # a clause, if the cells alone would suggest another kind
    unit: str = ""  # the text after most numbers, such as "kg"
    has_words: bool = False  # there are other cells among the numbers


class _Cells(NamedTuple):
    """A column's known cells: those that are plain numbers, and the distinct `labels` of the others."""

    plain: pl.Series
    distinct_plain_count: int
    labels: pl.Series
    counts: pl.Series  # of each label

    @property
    def distinct_count(self) -> int:
        return self.distinct_plain_count + len(self.labels)

    def is_majority(self, label_mask: pl.Series, includes_plain: bool = False) -> bool:
        """Return whether `label_mask` selects most cells or most distinct ones."""
        cell_count = int(self.counts.filter(label_mask).sum())
        distinct_count = int(label_mask.sum())
        if includes_plain:
            cell_count += len(self.plain)
            distinct_count += self.distinct_plain_count
        return 2 * cell_count > len(self.plain) + int(self.counts.sum()) or 2 * distinct_count > self.distinct_count


_TEXT = InferredType("category", has_values=False)


def infer_type(cells: pl.Series, row_count: int | None = None) -> InferredType:
    """Return the type of the strings `cells`, in which missing values must be null. Their name is the column's.

    Most cells, or most distinct ones, decide the kind. The others are left for the parser to reject. If `cells` holds
    each distinct value once, `row_count` is the length of the column.
    """
    sample = cells.gather_every(len(cells) // _SAMPLE_SIZE + 1).drop_nulls()
    if len(cells) > _SAMPLE_SIZE and (evident_type := _find_evident_type(sample)):
        return evident_type
    if not match_value_starts(sample).any():
        has_few_labels = len(cells) > _SAMPLE_SIZE and sample.n_unique() <= MAX_UNGROUPED_CATEGORIES
        if not match_value_starts(cells.unique() if has_few_labels else cells).any():
            return _TEXT

    is_plain = cells.cast(pl.Float64, strict=False).fill_nan(None).is_not_null()
    plain_cells = cells.filter(is_plain)
    if len(plain_cells) == cells.count():
        return _infer_digit_type(plain_cells)
    labels, counts = cells.filter(~is_plain).drop_nulls().alias("label").value_counts()
    return _infer_from_labels(_Cells(plain_cells, plain_cells.n_unique(), labels, counts), row_count or cells.count())


def _find_evident_type(sample: pl.Series) -> InferredType | None:
    """Return the type of a long column if its `sample` has many distinct dates or decimals, and nothing else.

    The parser then examines every cell, so a pass over them here could only confirm the type.
    """
    if sample.n_unique() <= MAX_UNGROUPED_CATEGORIES or not match_value_starts(sample).all():
        return None
    if match_dates(sample).all():
        return InferredType("date")
    has_fractions = sample.str.contains(r"[.,]\d*[1-9]").any()
    return InferredType("number") if has_fractions and match_numbers(sample).all() else None


def _infer_from_labels(cells: _Cells, row_count: int) -> InferredType:
    labels = cells.labels
    for kind, match_cells in _MATCHER_BY_KIND.items():
        is_match = match_cells(labels)
        if cells.is_majority(is_match):
            return _TEXT if kind == "month" and _are_year_ranges(labels.filter(is_match)) else InferredType(kind)

    is_number = match_numbers(labels)
    if is_number.all():
        return InferredType("number") if labels.str.contains(r"[.,%]").any() else _infer_digit_type(cells.plain)
    if cells.is_majority(is_number, includes_plain=True):
        return _infer_mixed_type(cells, ~is_number)._replace(has_words=True)

    units = extract_units(labels)
    has_units = cells.distinct_count > MAX_FEW_VALUES and cells.is_majority(units.is_not_null())
    if has_units and not is_code_name(cells.plain.name):
        unit_count = units.drop_nulls().str.to_lowercase().n_unique()
        if unit_count == 1 or (unit_count <= _MAX_UNITS and is_many_valued(cells.distinct_count, row_count)):
            return InferredType("number", unit=units.drop_nulls().mode().sort()[0])
    return _TEXT


def find_unit(cells: pl.Series) -> str:
    """Return the most frequent unit of the strings `cells`, such as "kg", or "" unless most of them have one."""
    units = extract_units(cells.filter(~match_numbers(cells))).drop_nulls()
    return units.mode().sort()[0] if 2 * len(units) > cells.count() else ""


def _are_year_ranges(labels: pl.Series) -> bool:
    """Return whether strings that look like months are more likely seasons, such as "2011-12" and "2012-13"."""
    years = labels.str.slice(0, 4).cast(pl.Int64, strict=False)
    is_season = labels.str.slice(5).cast(pl.Int64, strict=False) == (years + 1) % 100
    return (len(labels) > 1 and bool(is_season.fill_null(False).all())) or parse_periods(labels).null_count() > 1


def _infer_digit_type(plain_cells: pl.Series) -> InferredType:
    """Return the type of a column of numbers, which are codes if a float would lose part of their meaning."""
    padded_cells = plain_cells.filter(plain_cells.str.contains(r"^(0\d+|\d{17,})$"))
    if not len(padded_cells) or plain_cells.str.contains(r"\.\d*[1-9]").any():
        return InferredType("number")
    lengths = plain_cells.str.len_bytes()
    is_frequent = len(padded_cells) >= max(_MIN_CODE_FRACTION * len(plain_cells), 2)
    has_long_digits = not padded_cells.str.starts_with("0").all()
    if is_frequent or has_long_digits or lengths.min() == lengths.max() or is_code_name(plain_cells.name):
        return InferredType("category", reason=f"it has codes such as {padded_cells[0]!r}")
    return InferredType("number", reason=f"few cells have a leading zero, as {padded_cells[0]!r} does")


def _infer_mixed_type(cells: _Cells, is_word: pl.Series) -> InferredType:
    """Return the type of a column of numbers in which the labels of the mask `is_word` are none."""
    words = cells.labels.filter(is_word)
    digit_type = _infer_digit_type(cells.plain)
    if digit_type.kind == "category":
        return digit_type
    if words.str.starts_with("#").any():  # a spreadsheet error, such as #DIV/0!
        return InferredType("number")

    is_code = words.str.contains(_ALPHANUMERIC_CODE_PATTERN) & ~words.str.contains(_CURRENCY_CODE_PATTERN)
    has_codes = 2 * is_code.sum() > len(words) and is_code.sum() >= _MIN_CODE_FRACTION * cells.distinct_count
    if has_codes or is_code_name(cells.plain.name):
        example = (words.filter(is_code) if has_codes else words).sort()[0]
        return InferredType("category", reason=f"it has codes such as {example!r}")
    if cells.distinct_count <= MAX_FEW_VALUES and (cells.counts.filter(is_word) >= _MIN_WORD_OCCURRENCES).any():
        return InferredType("category", reason=f"it has few values, such as {words.sort()[0]!r}")
    return InferredType("number")


def parse_plain_integers(columns: Sequence[pl.Series]) -> dict[str, pl.Series]:
    """Return, by name and as Int64, the string `columns` that hold at least one integer and otherwise only nulls.

    They are matched as one series. In a wide table, the overhead of several queries per column would dominate.
    """
    candidates = [column for column in columns if column.dtype == pl.String and column.null_count() < len(column)]
    for max_row_count in (_SAMPLE_SIZE, None):  # most other columns are rejected by their first rows
        if not candidates:
            break
        cells = pl.concat([column.slice(0, max_row_count) for column in candidates])
        is_plain_cell = cells.str.contains(_PLAIN_INTEGER_PATTERN).fill_null(True).to_numpy()
        is_plain_column = np.all(is_plain_cell.reshape(len(candidates), -1), axis=1)
        candidates = list(compress(candidates, is_plain_column.tolist()))
    return {column.name: column.cast(pl.Int64) for column in candidates}
