"""`RawColumn`, a library-independent representation of one input column, and conversions to and from it."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from itertools import count
from numbers import Real
from typing import Any, Literal

import numpy as np

from triarbor.errors import CellError, InputError, InputTypeError, Message, MessagePart, Option
from triarbor.model.schema import EPOCH, Period, format_label, format_period, to_datetime
from triarbor.utils.arrays import Array, BoolArray

LabelKind = Literal["text", "boolean", "number", "date", "time", "unsupported"]

CATEGORICAL_FEATURES_OPTION = Option("categorical_features", flag="--categorical")
MISSING_CODE = -1  # as an index, it selects the entry appended to a lookup table for missing values
_MAX_EXACT_INTEGER = 2.0**53  # from here on, float64 rounds distinct integers to the same value


@dataclass(frozen=True)
class RawColumn:
    """One input column, before it is encoded for a schema.

    Attributes
    ----------
    name : str
        The column name.
    kind : {"number", "date", "time", "category", "mixed"}
        "mixed" means that the labels are of several kinds, such as numbers and text.
    data : ndarray of shape (n_rows,)
        Floats with NaN for missing: a date is in microseconds since `EPOCH`, and a time of day in seconds.
        For "category" and "mixed", indices into `labels` with `MISSING_CODE` for missing.
    labels : sequence
        The value that each code stands for. Empty for the other kinds.
    in_utc : bool
        Whether the dates had a time zone.
    read_exact_categories : callable or None
        If `data` may hold rounded integers, returns the column as categories with the exact values.
    period : {"month", "quarter"} or None
        The period whose first day each date is.
    is_declared : bool
        Whether the categories were declared as such, so that their text is not examined for numbers or dates.
    declared_labels : sequence
        All categories in the order that the dtype or the user gives, including those that no row has.
    is_ordered : bool
        Whether that order is meaningful.
    spellings, missing_is_category
        As in `Column`.
    """

    name: str
    kind: Literal["number", "date", "time", "category", "mixed"]
    data: Array
    labels: Sequence[Any] = ()
    in_utc: bool = False
    read_exact_categories: "Callable[[], RawColumn] | None" = None
    period: Period | None = None
    is_declared: bool = False
    declared_labels: Sequence[Any] = ()
    is_ordered: bool = False
    spellings: tuple[tuple[str, str], ...] = ()
    missing_is_category: bool = False

    @property
    def is_coded(self) -> bool:
        """Whether `data` holds indices into `labels`."""
        return self.kind in ("category", "mixed")

    @property
    def is_missing(self) -> BoolArray:
        """The mask of missing values, of shape (n_rows,)."""
        return np.asarray(self.data < 0 if self.is_coded else np.isnan(self.data))

    def make_cell_error(self, is_invalid: Array, template: str, *advice: MessagePart) -> CellError:
        """Return the error for the first row in the mask `is_invalid`, of shape (n_rows,).

        `{}` in `template` is replaced by that row's value, and `advice` is appended unchanged.
        """
        row_index = int(is_invalid.argmax())
        value = self.labels[self.data[row_index]] if self.is_coded else self.data[row_index].item()
        description = template.format(repr(value))
        return CellError(f"Column {self.name!r}", row_index, Message(description, *advice) if advice else description)


def from_array(name: str, array: Array) -> RawColumn:
    """Convert `array`, of shape (n_rows,). Native float32 and float64 are not copied; durations become seconds."""
    dtype_kind = array.dtype.kind
    if isinstance(array, np.ma.MaskedArray):
        return from_objects(name, array.tolist())
    if dtype_kind == "f":
        return RawColumn(name, "number", array if array.dtype == np.float32 else array.astype(np.float64, copy=False))
    if dtype_kind in "iu":
        return attach_exact_reader(RawColumn(name, "number", array.astype(np.float64)), array.tolist)
    if dtype_kind == "b":
        return RawColumn(name, "category", array.astype(np.int8), (False, True))
    if dtype_kind == "M":
        time_since_epoch = array.astype("datetime64[us]") - np.datetime64(EPOCH)
        return RawColumn(name, "date", time_since_epoch / np.timedelta64(1, "us"))
    if dtype_kind == "m":
        return RawColumn(name, "number", array / np.timedelta64(1, "s"))
    if dtype_kind == "c":
        raise InputError(f"Complex data not supported: column {name!r} holds complex numbers.")
    return from_objects(name, array.tolist())


def attach_exact_reader(column: RawColumn, read_cells: Callable[[], list[Any]]) -> RawColumn:
    """Set `read_exact_categories` if the numeric `column` has integers too large for float64 to distinguish.

    `read_cells` returns the original values, with None for missing.
    """
    if _compute_max_magnitude(column.data) < _MAX_EXACT_INTEGER:
        return column
    return replace(column, read_exact_categories=partial(_read_exact_categories, column.name, read_cells))


def _compute_max_magnitude(values: Array) -> float:
    """Return the largest absolute value, ignoring NaN, without a temporary array. It is 0 if there is none."""
    return float(max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)))


def _read_exact_categories(name: str, read_cells: Callable[[], list[Any]]) -> RawColumn:
    column = from_objects(name, read_cells(), is_categorical=True)
    return replace(column, labels=[int(label) if label % 1 == 0 else float(label) for label in column.labels])


def from_objects(name: str, cells: list[Any], is_categorical: bool = False) -> RawColumn:
    """Convert a list of Python objects by dictionary-encoding it. `is_categorical` is as in `from_codes`."""
    codes, labels = encode_cells(name, cells)
    return from_codes(name, codes, labels, is_categorical)


def encode_cells(name: str, cells: list[Any]) -> tuple[Array, list[Any]]:
    """Return the code of each of `cells`, and the distinct values in order of appearance. Errors use `name`."""
    code_by_label: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(code_by_label.__getitem__, cells), np.int32, len(cells))
    except TypeError as error:  # a cell is not hashable
        raise _make_unsupported_type_error(name, str(error)) from None
    return codes, list(code_by_label)


def from_arrow_categories(name: str, chunked_array: Any) -> RawColumn:
    """Convert an Arrow column of strings or of dictionary type."""
    dictionary_array = chunked_array.dictionary_encode().combine_chunks()
    codes = dictionary_array.indices.to_numpy(zero_copy_only=False)
    if codes.dtype.kind == "f":  # a null becomes NaN
        codes = np.fmax(codes, MISSING_CODE)
    labels = dictionary_array.dictionary.to_pylist()
    is_dictionary = hasattr(chunked_array.type, "ordered")
    # NumPy would convert indices of another dtype at every use.
    column = from_codes(name, codes.astype(np.intp), labels, is_categorical=is_dictionary)
    return declare_labels(column, labels, chunked_array.type.ordered) if is_dictionary else column


def declare_labels(column: RawColumn, labels: Sequence[Any], is_ordered: bool) -> RawColumn:
    """Return `column` with the categories that its dtype lists."""
    return replace(column, is_declared=True, declared_labels=labels, is_ordered=is_ordered and len(labels) > 0)


def from_codes(name: str, codes: Array, labels: list[Any], is_categorical: bool = False) -> RawColumn:
    """Convert a dictionary-encoded column. `codes`, of shape (n_rows,), are indices into `labels` or `MISSING_CODE`.

    The column's kind is "category" if `is_categorical`, and is otherwise inferred from `labels`.
    """
    if set(map(type, labels)) == {str}:
        return RawColumn(name, "category", codes, labels)

    labels = [_normalize_label(label) for label in labels]
    if is_categorical:  # any object can name a category, such as an interval of pandas.cut
        labels = [
            str(label) if label is not None and get_label_kind(label) == "unsupported" else label for label in labels
        ]
    known_labels = [label for label in labels if label is not None]
    if len(known_labels) < len(labels):
        is_known = np.array([label is not None for label in labels] + [False])
        new_codes = np.where(is_known, is_known.cumsum() - 1, MISSING_CODE)
        codes = new_codes.take(codes)

    label_kinds = {get_label_kind(label) for label in known_labels}
    if "unsupported" in label_kinds:
        unsupported_label = next(label for label in known_labels if get_label_kind(label) == "unsupported")
        raise _make_unsupported_type_error(name, f"it holds a {type(unsupported_label).__name__}")
    if is_categorical or label_kinds in ({"text"}, {"boolean"}):
        return RawColumn(name, "category", codes, known_labels)
    if len(label_kinds) > 1:
        return RawColumn(name, "mixed", codes, known_labels)
    if label_kinds == {"time"}:
        return _decode_to_floats(name, "time", codes, known_labels)
    return _decode_to_floats(name, "date" if label_kinds == {"date"} else "number", codes, known_labels)


def _decode_to_floats(name: str, kind: Literal["number", "date", "time"], codes: Array, labels: list[Any]) -> RawColumn:
    """Convert a dictionary-encoded column whose `labels` are all of `kind`."""
    values = np.array([*map(_to_float, labels), np.nan])[codes]
    in_utc = kind == "date" and any(getattr(label, "tzinfo", None) for label in labels)
    column = RawColumn(name, kind, values, in_utc=in_utc)
    if not all(isinstance(label, int | float | Decimal) for label in labels) or np.isinf(values).any():
        return column
    return attach_exact_reader(column, lambda: np.array([*labels, None], object)[codes].tolist())


def get_label_kind(label: Any) -> LabelKind:
    """Return the kind of a non-missing Python value. Durations count as numbers."""
    if isinstance(label, str):
        return "text"
    if isinstance(label, bool):
        return "boolean"
    if isinstance(label, Real | Decimal | dt.timedelta):
        return "number"
    if isinstance(label, dt.time):
        return "time"
    return "date" if isinstance(label, dt.date) else "unsupported"


def _normalize_label(label: Any) -> Any:
    """Return `label` as a built-in Python value, or None if it is a missing value (None, NaN, NaT or pandas.NA)."""
    if isinstance(label, np.datetime64 | np.timedelta64):
        label = label.astype(f"{label.dtype.char}8[us]")  # at a finer resolution, item() returns an int
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    if type(label).__name__ == "NAType" or label != label:
        return None
    return label


def _to_float(label: Any) -> float:
    """Return a date as microseconds since `EPOCH`, a duration or time of day as seconds, and a number as a float."""
    if isinstance(label, dt.datetime):
        epoch = EPOCH.replace(tzinfo=dt.UTC) if label.tzinfo else EPOCH
        return (label - epoch) / dt.timedelta(microseconds=1)
    if isinstance(label, dt.date):
        return (label - EPOCH.date()) / dt.timedelta(microseconds=1)
    if isinstance(label, dt.time):
        label = dt.datetime.combine(EPOCH, label, tzinfo=None) - EPOCH
    return label.total_seconds() if isinstance(label, dt.timedelta) else float(label)


def _make_unsupported_type_error(column_name: str, detail: str) -> InputTypeError:
    # scikit-learn's estimator checks match "argument must be a string.* number".
    return InputTypeError(
        f"Column {column_name!r}: each argument must be a string, a number, a boolean or a date, but {detail}."
    )


def to_categorical(column: RawColumn) -> RawColumn:
    """Return `column` as codes, with labels that a model can store: all text, all booleans or all numbers."""
    if column.read_exact_categories:
        column = column.read_exact_categories()
    if column.is_coded:
        label_types = set(map(type, column.labels))
        if label_types <= {str} or label_types <= {bool} or label_types <= {int, float}:
            return column
        return replace(column, labels=[format_label(label) for label in column.labels])

    require_finite(column)
    distinct_values = np.unique(column.data[~column.is_missing])
    labels: list[Any] = [int(value) if value.is_integer() else value for value in distinct_values.tolist()]
    if column.period:
        labels = [format_period(label, column.period) for label in labels]
    elif column.kind == "date":
        labels = [str(to_datetime(label)).removesuffix(" 00:00:00") for label in labels]
    codes = np.where(column.is_missing, MISSING_CODE, distinct_values.searchsorted(column.data))
    return RawColumn(column.name, "category", codes, labels)


def count_rows_per_label(raw_codes: Array, label_count: int) -> Array:
    """Return the counts of the codes of a `RawColumn`, of shape (label_count,). Missing values are not counted."""
    return np.bincount(raw_codes + 1, minlength=label_count + 1)[1:]


def to_float_array(column: RawColumn, advice: str) -> Array:
    """Return the values of `column` as floats of shape (n_rows,), with NaN for missing.

    The first cell that is not a number raises a `CellError`, whose message ends with `advice`.
    """
    if not column.is_coded:
        return column.data
    labels = [*column.labels, np.nan]
    is_number = np.array([isinstance(label, int | float) for label in labels])
    if not is_number[column.data].all():
        raise column.make_cell_error(~is_number[column.data], "{} is not a number. " + advice)
    # A label that no row uses may still be of another type.
    label_values = [float(label) if is_valid else np.nan for label, is_valid in zip(labels, is_number, strict=True)]
    return np.array(label_values)[column.data]


def require_finite(column: RawColumn) -> None:
    """Raise a `CellError` for the first infinite value in `column`. Missing values are allowed."""
    if not column.is_coded and np.count_nonzero(np.isinf(column.data)):
        raise column.make_cell_error(
            np.isinf(column.data), "the value is infinite. Replace it with a finite number or a missing value."
        )
