"""Reading Polars and Arrow data, and the less common dtypes of pandas, through Narwhals.

Narwhals is slow to import, so `table` imports this module only when it is given such data.
"""

from importlib.util import find_spec
from typing import Any, cast

import narwhals as nw
import numpy as np

from triarbor.data.columns import (
    MISSING_CODE,
    RawColumn,
    attach_exact_reader,
    from_array,
    from_arrow_categories,
    from_codes,
    from_objects,
)
from triarbor.errors import InputError, InputTypeError
from triarbor.utils.arrays import Array, Float64Array


def collect_record_batches(table: Any) -> Any:
    """Return Arrow record batches as an Arrow table, and anything else unchanged."""
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow and isinstance(table, pyarrow.RecordBatch | pyarrow.RecordBatchReader):
        return pyarrow.table(table)
    return table


def wrap_frame(table: Any) -> "nw.DataFrame[Any]":
    """Return `table` as a Narwhals data frame. Raise `InputError` if it is lazy or is not a table."""
    table = collect_record_batches(table)
    try:
        frame = nw.from_native(table, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Two columns have the same name. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        raise InputError("The table is lazy. Collect it first.")
    if not isinstance(frame, nw.DataFrame):
        raise InputTypeError(f"X must be a table of rows and columns, but is a {type(table).__name__}.")
    return frame


def wrap_series(values: Any) -> "nw.Series[Any] | None":
    """Return `values` as a Narwhals series, or None if it is not a series."""
    shape = getattr(values, "shape", None)
    if shape is not None and len(shape) != 1:
        return None
    series = nw.from_native(values, allow_series=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def get_float_matrix(frame: "nw.DataFrame[Any]") -> Array | None:
    """Return `frame` with shape (n_rows, n_columns) if it is all float32 or all float64, which often needs no copy."""
    if set(frame.schema.dtypes()) in ({nw.Float64()}, {nw.Float32()}):
        return frame.to_numpy()
    return None


def from_series(name: str, series: "nw.Series[Any]") -> RawColumn:
    """Convert `series`, using its library's vectorized operations for every dtype that has them."""
    if series.implementation.is_polars():
        from triarbor.data import polars_frames  # only users of Polars wait for its import

        return polars_frames.from_series(name, series.to_native())
    dtype = series.dtype
    is_categorical = isinstance(dtype, nw.Categorical | nw.Enum)
    if dtype.is_float():
        return from_array(name, series.to_numpy())
    if dtype.is_numeric():
        return attach_exact_reader(from_array(name, _cast_to_float64(series)), series.to_list)
    if isinstance(dtype, nw.Datetime | nw.Date):
        if isinstance(dtype, nw.Date):
            series = series.cast(nw.Datetime("us"))  # Narwhals would convert through nanoseconds, which end in 2262
        microseconds = _cast_to_float64(series.dt.timestamp("us"))
        return RawColumn(name, "date", microseconds, in_utc=bool(getattr(dtype, "time_zone", None)))
    if series.implementation.is_pandas_like():
        codes, labels = series.to_native().factorize()
        return from_codes(name, codes, labels.tolist(), is_categorical)
    if isinstance(dtype, nw.Boolean):
        codes = series.cast(nw.Int8()).fill_null(MISSING_CODE).to_numpy()
        return RawColumn(name, "category", codes, (False, True))
    if series.implementation.is_pyarrow() and isinstance(dtype, nw.String | nw.Categorical):
        return from_arrow_categories(name, series.to_native())
    return from_objects(name, series.to_list())


def _cast_to_float64(series: "nw.Series[Any]") -> Float64Array:
    """Return a numeric Arrow or pandas `series` as an array of shape (n_rows,), with NaN for missing."""
    if series.implementation.is_pyarrow():  # by default, Arrow refuses to round integers above 2**53
        return np.asarray(series.to_native().cast("float64", safe=False).to_numpy())
    return np.asarray(series.to_native().to_numpy(np.float64, na_value=np.nan))


def make_frame(columns: dict[str, Any], library: str) -> Any:
    """Return `columns`, the values by column name, as a table of `library`: "pandas", "polars" or "pyarrow"."""
    if not find_spec(library):
        raise InputError(f'{library} is not installed. Install it, or pass library="polars".')
    return nw.from_dict(columns, backend=cast(Any, library)).to_native()
