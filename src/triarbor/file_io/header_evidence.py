"""Judging whether a row holds names or data, by comparing it with the rows below it."""

import re
from itertools import pairwise, zip_longest
from typing import NamedTuple

from triarbor.data.text.markers import DEFAULT_MARKERS

# A number, a date or a time, in any notation. The parsers decide later whether it is valid.
VALUE_PATTERN = re.compile(r"[-+−]?[$€£¥]?\.?\d[\d.,:/ T+-]*([eE][-+]?\d+|[%€Z])?")

_PLAIN_NUMBER_PATTERN = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?")
_DATE_PATTERN = re.compile(r"\d[-/]\d")
_ABSENT_CELLS = frozenset({"", *DEFAULT_MARKERS})
_YEARS = range(1800, 2101)
_MIN_STEPPED_NAMES = 4  # such as 0, 1, 2, 3; fewer evenly spaced numbers are often data
_MIN_SENTENCE_WORDS = 4
_MAX_COLUMNS_PER_SIDE = 100  # the middle of a wider table adds time but no evidence


class Evidence(NamedTuple):
    """How the cells of one row compare with the cells below them, in numbers of columns."""

    word_count: int  # columns of mostly numbers, dates or times that have a word in this row
    values: list[str]  # this row's cells in such columns, if they are values too
    typical_count: int  # of those cells, the ones that have as many characters as a cell below
    text_column_count: int
    recurring_count: int  # text columns in which this row's cell occurs again
    sentence_count: int  # other text columns with a sentence here and in most rows below

    @property
    def has_names_above_values(self) -> bool:
        """A few words among the values of a row whose text recurs are invalid values, not names."""
        return self.word_count > (len(self.values) // 2 if self.recurring_count else 0)


def compare_with_rows(row: list[str], rows_below: list[list[str]]) -> Evidence:
    word_count = typical_count = text_column_count = recurring_count = sentence_count = 0
    values = []
    columns = list(zip(row, zip_longest(*rows_below, fillvalue=""), strict=False))
    del columns[_MAX_COLUMNS_PER_SIDE:-_MAX_COLUMNS_PER_SIDE]
    for cell, column in columns:
        known_cells = [other for other in column if other not in _ABSENT_CELLS]
        if not known_cells:
            continue
        if 2 * sum(VALUE_PATTERN.fullmatch(other) is not None for other in known_cells) <= len(known_cells):
            text_column_count += 1
            if cell in known_cells:
                recurring_count += 1
            elif _is_sentence(cell):
                sentence_count += 2 * sum(map(_is_sentence, known_cells)) > len(known_cells)
            continue
        if VALUE_PATTERN.fullmatch(cell):
            values.append(cell)
            typical_count += len(cell) in map(len, known_cells)
        elif cell not in _ABSENT_CELLS and cell not in known_cells:
            word_count += 1
    return Evidence(word_count, values, typical_count, text_column_count, recurring_count, sentence_count)


def _is_sentence(cell: str) -> bool:
    return len(cell.split()) >= _MIN_SENTENCE_WORDS


def looks_like_names(row: list[str], evidence: Evidence, rows_below: list[list[str]]) -> bool:
    """Return whether `row` is a header, given that it has no names above values."""
    cells = list(filter(None, row))
    if len(set(cells)) < len(cells) and (evidence.values or evidence.recurring_count):
        return False  # names do not repeat
    if not evidence.values:
        data_count = evidence.recurring_count + evidence.sentence_count
        return not evidence.recurring_count or data_count < 2 or 2 * data_count <= evidence.text_column_count
    is_pandas_index = not row[0] and all(row[1:]) and all(other[0] for other in rows_below)
    return not evidence.recurring_count and (is_pandas_index or _are_numeric_names(evidence, rows_below))


def _are_numeric_names(evidence: Evidence, rows_below: list[list[str]]) -> bool:
    """Return whether a row's values are names: dates above numbers, or numbers in order, such as years."""
    if not all(map(_PLAIN_NUMBER_PATTERN.fullmatch, evidence.values)):
        has_dates_below = any(_DATE_PATTERN.search(cell) for row in rows_below for cell in row)
        return all(map(_DATE_PATTERN.search, evidence.values)) and not has_dates_below
    numbers = [float(value) for value in evidence.values]
    steps = {round(second - first, 9) for first, second in pairwise(numbers)}
    is_ascending = all(step > 0 for step in steps)
    if not is_ascending and not all(step < 0 for step in steps):
        return False
    if all(map(_is_year, evidence.values)):
        return len(numbers) > 2 or not any(map(_is_year, rows_below[0]))
    if len(steps) == 1 and len(numbers) >= _MIN_STEPPED_NAMES:
        return True
    is_unlike_data = 2 * evidence.typical_count < len(numbers) and all(map(str.isdecimal, evidence.values))
    return is_ascending and is_unlike_data and len(numbers) > 1 and evidence.text_column_count > 0


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and cell.isdecimal() and int(cell) in _YEARS
