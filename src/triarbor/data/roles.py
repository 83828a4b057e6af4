"""Recognizing the columns that no tree should split on: identifiers and free text."""

import re
from typing import Literal, NamedTuple

import numpy as np

from triarbor.data.columns import RawColumn
from triarbor.data.name_hints import is_identifier_name
from triarbor.utils.arrays import Array

MAX_FEW_VALUES = 12
MAX_UNGROUPED_CATEGORIES = 64  # in a column of more, infrequent categories are grouped by default

_MIN_ROWS = 10  # with fewer, any column may have no repeated value
_MIN_NAMED_ROWS = 5
_MIN_UNNAMED_ROWS = 100  # from which distinct integers in a first column without a name are no accident
_MIN_DISTINCT_FRACTION = 0.9  # real identifiers have a few duplicates
_MAX_COUNTER_SPACING = 10  # the mean step of a row counter, in a sample of the rows that it counted
_MIN_FREE_TEXT_WORDS = 4
_N_SAMPLED_LABELS = 200
_WORD_PATTERN = re.compile(r"[\u3040-\u9fff]{1,3}|[^\W\u3040-\u9fff]+")  # Chinese has no spaces between words


class Role(NamedTuple):
    """A use of a column other than as a feature."""

    name: Literal["an identifier", "a row counter", "free text"]
    reason: str  # a clause


class ColumnPosition(NamedTuple):
    """What a file shows about a column besides its name and values."""

    row_indices: Array  # (n_rows,): each row's index in the file
    is_unnamed_first: bool  # it is the first column, and the file gives it no name
    is_index: bool  # it is that, in a file that names the others


def is_many_valued(distinct_count: int, row_count: int) -> bool:
    """Return whether a column has too many distinct values for them to be useful as categories."""
    return distinct_count > MAX_UNGROUPED_CATEGORIES or (
        distinct_count > MAX_FEW_VALUES and 2 * distinct_count > row_count
    )


def find_role(column: RawColumn, position: ColumnPosition | None = None) -> Role | None:
    """Return the role of `column`, or None if it is an ordinary feature. `position` is None for a table in memory."""
    if column.kind == "category" and not column.is_ordered:
        return _find_text_role(column, position)
    if column.kind == "number":
        return _find_number_role(column, position)
    return None


def _find_text_role(column: RawColumn, position: ColumnPosition | None) -> Role | None:
    distinct_count = len(column.labels)
    known_count = len(column.data) - int(np.count_nonzero(column.is_missing))
    if 2 * distinct_count <= known_count:
        return None
    if is_many_valued(distinct_count, known_count):
        sample = [str(label) for label in column.labels[:: distinct_count // _N_SAMPLED_LABELS + 1]]
        word_count = sum(len(_WORD_PATTERN.findall(label)) for label in sample)
        if word_count >= _MIN_FREE_TEXT_WORDS * len(sample) and any(
            " " in label or not label.isascii() for label in sample
        ):
            return Role("free text", "most cells are distinct and have several words")
    if distinct_count < _MIN_DISTINCT_FRACTION * known_count:
        return None
    if position is not None and position.is_index and distinct_count == len(column.data):
        return Role("an identifier", "it labels the rows")
    if known_count >= (_MIN_NAMED_ROWS if is_identifier_name(column.name) else _MIN_ROWS):
        quantifier = "no two rows" if distinct_count == known_count else "few rows"
        return Role("an identifier", f"{quantifier} share a value")
    return None


def _find_number_role(column: RawColumn, position: ColumnPosition | None) -> Role | None:
    values = column.data
    if position is not None and len(values) >= (1 if position.is_index else _MIN_ROWS):
        start = values[0] - position.row_indices[0]
        if start in (0, 1) and (values == position.row_indices + start).all():
            return Role("a row counter", "it numbers the rows")

    has_identifier_name = is_identifier_name(column.name)
    if not has_identifier_name and not (position is not None and position.is_unnamed_first):
        return None
    values = values[~np.isnan(values)]
    distinct_count = len(np.unique(values))
    if distinct_count < max(_MIN_DISTINCT_FRACTION * len(values), _MIN_NAMED_ROWS) or (values != np.rint(values)).any():
        return None
    if has_identifier_name:
        return Role("an identifier", "its name says so and few rows share a value")
    assert position is not None
    is_dense = 0 <= values.min() <= len(values) and values.max() <= _MAX_COUNTER_SPACING * len(values)
    is_counter = is_dense and distinct_count == len(values) >= _MIN_ROWS
    if position.is_index or is_counter or len(values) >= _MIN_UNNAMED_ROWS:
        return Role("an identifier", "it is the first column, has no name, and few rows share a value")
    return None
