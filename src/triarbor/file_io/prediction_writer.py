"""The output of `triarbor predict`, as CSV or Parquet."""

import io
from typing import Any

import polars as pl

from triarbor.errors import InputError
from triarbor.file_io.time_zones import accept_fixed_offsets, convert_to_utc
from triarbor.model.base import Model
from triarbor.utils.arrays import Array

_FORMULA_PATTERN = r"^\s*[=+\-@]"
_NUMBER_OR_LONE_SYMBOL_PATTERN = r"^([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+=@])$"  # neither is run as a formula


def build_prediction_table(kept_columns: list[pl.Series], model: Model, outputs: Array) -> pl.DataFrame:
    """Return `kept_columns`, the column "prediction" and, for a classifier, a column "proba_<class>" per class.

    `outputs` holds probabilities of shape (n_rows, n_classes), or regression values of shape (n_rows, 1).
    """
    if model.classes is None:
        output_columns = [pl.Series("prediction", outputs[:, 0])]
    else:
        classes = model.primitive_classes
        labels = list(map(str, classes)) if isinstance(classes[0], bool) else classes
        output_columns = [pl.Series("prediction", labels).gather(model.select_class_indices(outputs))]
        output_columns += [pl.Series(f"proba_{label}", outputs[:, index]) for index, label in enumerate(classes)]
    conflicting_names = {column.name for column in kept_columns} & {column.name for column in output_columns}
    if conflicting_names:
        raise InputError(
            f"--keep: the output already has a column {conflicting_names.pop()!r}. Rename the input file's column."
        )
    return pl.DataFrame([*kept_columns, *output_columns])


def to_polars_columns(frame: Any) -> list[pl.Series]:
    """Return the columns of the pandas DataFrame `frame`."""
    with accept_fixed_offsets():
        return convert_to_utc(pl.DataFrame(frame)).get_columns()


def serialize_parquet(table: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    table.write_parquet(buffer)
    return buffer.getvalue()


def serialize_csv(table: pl.DataFrame, separator: str, escape_formulas: bool) -> tuple[bytes, bool]:
    """Return `table` as UTF-8 text, and whether `escape_formulas` changed any cell or column name."""
    output_table = table
    if escape_formulas:
        names = _escape_formulas(pl.Series(table.columns))
        columns = [_escape_formulas(column).alias(name) for column, name in zip(table, names, strict=True)]
        output_table = pl.DataFrame(columns)
    buffer = io.BytesIO()
    try:
        output_table.write_csv(buffer, separator=separator)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"--keep names a column whose type CSV does not support: {error}") from None
    return buffer.getvalue(), not output_table.equals(table)


def _escape_formulas(column: pl.Series) -> pl.Series:
    """Prefix an apostrophe to each string in `column` that a spreadsheet would run as a formula."""
    if column.dtype != pl.String:
        return column
    has_formula_prefix = column.str.contains(_FORMULA_PATTERN)
    if not has_formula_prefix.any():
        return column
    is_formula = has_formula_prefix & ~column.str.contains(_NUMBER_OR_LONE_SYMBOL_PATTERN)
    return ("'" + column).zip_with(is_formula.fill_null(False), column)
