"""The type of each column of a training file: as the user declares it, as the file does, or as its cells suggest."""

from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from triarbor.data.text.markers import DEFAULT_MARKERS, find_default_markers, replace_markers
from triarbor.data.text.type_inference import InferredType, find_unit, infer_type, parse_plain_integers
from triarbor.file_io.missing_values import get_possible_markers
from triarbor.file_io.raw_table import RawTable, ReadOptions

_MIN_INTEGER_CODE = 1e16  # an integer of 17 or more digits is a code, because a float would round it
_DEFAULT_MARKERS = frozenset(DEFAULT_MARKERS)
_NUMBER = InferredType("number")


class ColumnTypes(NamedTuple):
    """The result of `infer_column_types`."""

    cells_by_name: dict[str, pl.Series]  # without the ignored columns, and with plain integers already parsed
    type_by_name: dict[str, InferredType]  # "number" for every column that has a dtype of values
    integer_names: set[str]  # those that were parsed
    observed_markers: dict[str, frozenset[str]]  # the default markers that occur in each string column

    def replace_markers(self, name: str, markers: Collection[str]) -> pl.Series:
        """Return a column with null in place of `markers`, without searching for those that are known to be absent."""
        absent_markers = _DEFAULT_MARKERS - self.observed_markers.get(name, _DEFAULT_MARKERS)
        return replace_markers(self.cells_by_name[name], frozenset(markers) - absent_markers)


def infer_column_types(raw_table: RawTable, options: ReadOptions, ignored_names: set[str]) -> ColumnTypes:
    cells_by_name = {cells.name: cells for cells in raw_table.cells if cells.name not in ignored_names}
    user_categorical_names = {*options.categorical, *options.ordinal}
    categorical_names = user_categorical_names | (raw_table.categorical_names - set(options.numeric))
    numeric_names = set(options.numeric) | (raw_table.numeric_names - user_categorical_names)
    integers_by_name = parse_plain_integers(
        [cells for name, cells in cells_by_name.items() if name not in categorical_names]
    )
    cells_by_name |= integers_by_name

    type_by_name: dict[str, InferredType] = {}
    observed_markers = {
        name: find_default_markers(cells) for name, cells in cells_by_name.items() if cells.dtype == pl.String
    }
    column_types = ColumnTypes(cells_by_name, type_by_name, set(integers_by_name), observed_markers)
    for name in cells_by_name:
        if name in raw_table.categorical_names and name in categorical_names:
            type_by_name[name] = InferredType("category", has_values=False)
            continue
        if name in integers_by_name:
            type_by_name[name] = _NUMBER
            continue
        cells = column_types.replace_markers(name, get_possible_markers(name, True, options))
        inferred_type = _infer_cell_type(raw_table.mark_typed_numbers(cells))
        if name in categorical_names:
            inferred_type = InferredType("category", has_values=inferred_type.has_values and not inferred_type.unit)
        elif name in numeric_names and cells.dtype != pl.String:
            inferred_type = _NUMBER
        elif name in numeric_names and (
            name in raw_table.numeric_names or inferred_type.kind in ("number", "category")
        ):
            inferred_type = InferredType("number", unit=find_unit(cells) if name in options.numeric else "")
        type_by_name[name] = inferred_type
    return column_types


def _infer_cell_type(cells: pl.Series) -> InferredType:
    if cells.dtype == pl.String:
        return infer_type(cells)
    if cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= _MIN_INTEGER_CODE).any():
        return InferredType("category", reason="its integers have over 16 digits")
    return _NUMBER
