"""The input columns of a model, and how their values are encoded as floats."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from triarbor.model.float_widths import convert_float_width
from triarbor.model.limits import MAX_CATEGORIES, MAX_COLUMNS
from triarbor.model.validation import require_valid

Label = str | bool | int | float
Kind = Literal["number", "date", "datetime", "time", "category", "ordinal"]
Period = Literal["month", "quarter"]
TextNotation = Literal[".", ",", "dmy", "mdy", "unambiguous"]  # a decimal mark or a date order
CategoryType = Literal["text", "number"]

MICROSECONDS_PER_DAY = 86_400_000_000
INFREQUENT_LABEL = "(rare or new)"
MISSING_LABEL = "(missing)"
EPOCH = datetime(1970, 1, 1)
CENTURY_START = 1940  # the earliest year that two digits can denote

_MIN_MICROSECONDS = (datetime.min - EPOCH) // timedelta(microseconds=1)
_MAX_MICROSECONDS = (datetime.max - EPOCH) // timedelta(microseconds=1)
_MAX_SECONDS = 1e9  # of a time; only a damaged file has more
_MIN_SCIENTIFIC_NOTATION = 1e16  # from this magnitude, str() writes a float with an exponent
_BOOLEAN_SPELLINGS = {"true": ("true", "True", "TRUE", "1", "1.0"), "false": ("false", "False", "FALSE", "0", "0.0")}
_NUMBER_PATTERN = re.compile(r"[-+]?[0-9]{1,99}(\.[0-9]+)?")


@dataclass(frozen=True)
class Column:
    """The type and the encoding of one feature.

    A category is encoded as its index in `categories`, which is called its code. A date or a datetime is encoded as
    microseconds since `EPOCH`, a time of day as seconds, and a missing value as NaN. An "ordinal" column has ordered
    categories, whose codes the learners split at thresholds like numbers.
    """

    name: str
    kind: Kind
    has_missing: bool = False  # the training data had missing values
    single_precision: bool = False  # values are rounded to float32 before they are compared
    in_utc: bool = False  # the training datetimes had a time zone
    categories: tuple[Label, ...] = ()  # sorted, or for an ordinal column in its own order
    has_infrequent: bool = False  # infrequent and unseen categories have the code `len(categories)`
    bin_thresholds: tuple[float, ...] | None = None  # if set, a value's code is the number of thresholds below it
    identifies_rows: bool = False  # nearly every category had one training row
    omitted_category_type: CategoryType | None = None  # set if `categories` was not saved because no split uses it
    spellings: tuple[tuple[str, str], ...] = ()  # pairs of another spelling and its category
    missing_is_category: bool = False  # a missing value is encoded like the category `MISSING_LABEL`
    period: Period | None = None  # each training date stood for such a period, and was its first day
    text_notation: TextNotation | None = None  # set if the training values were parsed from a text column in memory
    is_empty: bool = False  # every training value was missing, so the column may later have any type

    @property
    def has_categories(self) -> bool:
        """Whether the values are labels, ordered or not."""
        return self.kind in ("category", "ordinal")

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "datetime")

    @property
    def dtype(self) -> type[np.floating[Any]]:
        """The precision in which the column's values are compared."""
        return np.float32 if self.single_precision else np.float64

    @property
    def has_text_categories(self) -> bool:
        """Whether the column is categorical with str labels. An empty `categories` counts as text."""
        if self.omitted_category_type:
            return self.omitted_category_type == "text"
        if not self.has_categories:
            return False
        return not self.categories or isinstance(self.categories[0], str)

    @property
    def code_by_category(self) -> dict[Label, int]:
        """The code of each category and spelling. A non-integer float has both its float32 and its float64 value."""
        codes = {category: code for code, category in enumerate(self.categories)}
        codes |= {spelling: codes[category] for spelling, category in self.spellings}
        if not self.has_text_categories:
            for code, category in enumerate(self.categories):
                if isinstance(category, float) and not category.is_integer():
                    codes.setdefault(convert_float_width(category), code)
        return codes

    @property
    def unseen_code(self) -> int | None:
        """The code of a category that is not in `categories`, or None if it counts as missing."""
        return len(self.categories) if self.has_infrequent else None

    @property
    def missing_code(self) -> int | None:
        """The code of a missing value, or None if it stays missing."""
        if not self.missing_is_category:
            return None
        return self.categories.index(MISSING_LABEL) if MISSING_LABEL in self.categories else self.unseen_code

    @property
    def n_codes(self) -> int | None:
        """The number of category or bin codes, or None if the column is split at thresholds."""
        if self.kind == "category":
            return len(self.categories) + int(self.has_infrequent)
        if self.bin_thresholds is None:
            return None
        return len(self.bin_thresholds) + 1

    @property
    def boolean_codes(self) -> dict[str, int]:
        """The code for each spelling of true and false. Empty unless the categories are booleans, as bool or str."""
        if len(self.categories) > len(_BOOLEAN_SPELLINGS) + self.missing_is_category:
            return {}
        keys = [str(category).lower() for category in self.categories]
        boolean_keys = [key for key in keys if not (self.missing_is_category and key == MISSING_LABEL)]
        if not boolean_keys or len(set(boolean_keys) & _BOOLEAN_SPELLINGS.keys()) < len(boolean_keys):
            return {}
        codes = {}
        for code, key in enumerate(keys):
            for spelling in (str(self.categories[code]), *_BOOLEAN_SPELLINGS.get(key, ())):
                codes[spelling] = code
        return codes | {spelling: codes[category] for spelling, category in self.spellings}

    @property
    def code_by_number(self) -> dict[float, int | None]:
        """The code for each number that a text category parses to, such as 7 for "007". None if it is ambiguous."""
        codes: dict[float, int | None] = {}
        for code, category in enumerate(self.categories):
            if isinstance(category, str) and _NUMBER_PATTERN.fullmatch(category):
                value = float(category) if "." in category else int(category)
                codes[value] = None if value in codes else code
        return codes

    def decode_value(self, value: float) -> Label | date | None:
        """Return what `value` encodes, or None for NaN. A time or a period is text, and bins are ignored."""
        if math.isnan(value):
            return None
        if self.kind == "category":
            return self.categories[int(value)] if value < len(self.categories) else INFREQUENT_LABEL
        if self.kind == "ordinal":  # a threshold gives the highest category that does not exceed it
            return self.categories[min(max(int(value), 0), len(self.categories) - 1)]
        if self.kind == "number":
            return value
        if self.kind == "time":
            return format_time(value)
        if self.period:
            return format_period(value, self.period)
        if self.kind == "date" and value % MICROSECONDS_PER_DAY == 0:
            return to_datetime(value).date()
        return to_datetime(value)

    def validate(self) -> None:
        """Raise InputError unless the fields are consistent with `kind`."""
        prefix = f"in column {self.name!r},"
        has_category_codes = bool(self.categories or self.has_infrequent)
        if self.omitted_category_type:
            require_valid(
                self.kind == "category" and not has_category_codes and not self.bin_thresholds,
                f"{prefix} omitted_category_type requires kind 'category' and no categories or bin_thresholds",
            )
        elif self.kind == "category":
            require_valid(self.bin_thresholds is None, f"{prefix} kind 'category' must not have bin_thresholds")
        elif self.kind == "ordinal":
            is_complete = bool(self.categories) and not self.has_infrequent
            require_valid(is_complete, f"{prefix} kind 'ordinal' must list all its categories")
        else:
            require_valid(not has_category_codes, f"{prefix} categories and has_infrequent require kind 'category'")
        if self.in_utc:  # no input would match a numeric column with a time zone
            require_valid(self.is_date, f"{prefix} in_utc must be false for kind {self.kind!r}")
        require_valid(self.period is None or self.kind == "date", f"{prefix} period requires kind 'date'")
        if self.spellings:
            categories = set(self.categories)
            are_valid = all(category in categories and text not in categories for text, category in self.spellings)
            require_valid(are_valid, f"{prefix} spellings must map other text to categories")
        if self.missing_is_category:
            require_valid(self.has_text_categories, f"{prefix} missing_is_category requires text categories")

        if self.categories:
            require_valid(
                len(self.categories) <= MAX_CATEGORIES,
                f"{prefix} categories must have at most {MAX_CATEGORIES:,} entries",
            )
            label_types = set(map(type, self.categories))
            require_valid(
                len(label_types) == 1 or label_types == {int, float}, f"{prefix} categories must have the same type"
            )
            labels: Sequence[Any] = self.categories
            labels = sorted(labels) if self.kind == "ordinal" else labels
            require_valid(_is_strictly_increasing(labels), f"{prefix} categories must be sorted and unique")
        if self.bin_thresholds:
            require_valid(
                _is_strictly_increasing(self.bin_thresholds), f"{prefix} bin_thresholds must be strictly increasing"
            )


@dataclass(frozen=True)
class Schema:
    """The features of a model, in the order of the encoded matrix."""

    columns: tuple[Column, ...]
    has_names: bool  # the training data had column names, so a table's columns are matched by name
    century_start: int = CENTURY_START  # for the two-digit years of new rows

    @cached_property
    def is_all_numeric(self) -> bool:
        """Whether every feature is a number without bins, so that a float matrix needs no encoding."""
        return all(column.kind == "number" and column.bin_thresholds is None for column in self.columns)

    @cached_property
    def has_float32_columns(self) -> bool:
        return any(column.single_precision for column in self.columns)

    @cached_property
    def has_explicit_names(self) -> bool:
        """Whether there are names other than "0", "1", ..., which a dataframe made from an array has by default."""
        return self.has_names and any(column.name != str(index) for index, column in enumerate(self.columns))

    def omit_unused_categories(self, used_features: Collection[int]) -> "Schema":
        """Return the schema without the categories and bin thresholds of the features not in `used_features`."""
        used_features = set(used_features)
        columns = []
        for feature, column in enumerate(self.columns):
            if feature in used_features or column.n_codes is None:
                columns.append(column)
            elif column.kind == "category":
                label_type: CategoryType = "text" if column.has_text_categories else "number"
                omitted_fields: dict[str, Any] = {"categories": (), "spellings": (), "has_infrequent": False}
                columns.append(replace(column, omitted_category_type=label_type, **omitted_fields))
            else:
                columns.append(replace(column, bin_thresholds=None))
        return replace(self, columns=tuple(columns))

    def remove_bins(self) -> "Schema":
        """Return the schema without any `bin_thresholds`, so that numeric features are encoded as their values."""
        return replace(self, columns=tuple(replace(column, bin_thresholds=None) for column in self.columns))

    def validate(self) -> None:
        """Raise InputError unless the columns are valid and have unique names."""
        require_valid(0 < len(self.columns) <= MAX_COLUMNS, f"schema.columns must have 1 to {MAX_COLUMNS:,} entries")
        names = {column.name for column in self.columns}
        require_valid(len(names) == len(self.columns), "schema.columns must have unique names")
        for column in self.columns:
            column.validate()


def to_datetime(microseconds: float) -> datetime:
    """Return the datetime at `microseconds` since `EPOCH`, clamped to the range of `datetime`."""
    clamped = min(max(int(microseconds // 1), _MIN_MICROSECONDS), _MAX_MICROSECONDS)
    return EPOCH + timedelta(microseconds=clamped)


def format_time(seconds: float) -> str:
    """Return a time of day such as "12:00". Seconds and their fraction appear unless they are 0."""
    minutes, microseconds = divmod(round(min(max(seconds, 0), _MAX_SECONDS) * 1e6), 60_000_000)
    text = f"{minutes // 60:02}:{minutes % 60:02}"
    if not microseconds:
        return text
    return f"{text}:{microseconds / 1e6:09.6f}".rstrip("0").removesuffix(".")


def format_period(microseconds: float, period: Period) -> str:
    """Return the month or the quarter that contains a date, such as "2024-03" or "2024Q1"."""
    day = to_datetime(microseconds)
    return f"{day.year:04}-{day.month:02}" if period == "month" else f"{day.year:04}Q{(day.month + 2) // 3}"


def format_label(label: Any) -> str:
    """Return `label` as it appears in a text file, where the float 1.0 is "1"."""
    if isinstance(label, float) and label.is_integer() and abs(label) < _MIN_SCIENTIFIC_NOTATION:
        return str(int(label))
    return str(label)


def _is_strictly_increasing(values: Sequence[Any]) -> bool:
    return all(previous < current for previous, current in pairwise(values))
