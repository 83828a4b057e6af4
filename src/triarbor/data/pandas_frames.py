"""Reading the common dtypes of pandas directly, because Narwhals takes longer per column than a small fit does.

pandas is optional, so `table` imports this module only when it is given pandas data.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from triarbor.data.columns import RawColumn, declare_labels, encode_cells, from_array, from_arrow_categories, from_codes
from triarbor.model.schema import Period
from triarbor.utils.arrays import Array

_MIN_ROWS_TO_DEDUPLICATE = 1000
_PERIOD_BY_FREQUENCY: dict[str, Period] = {"M": "month", "Q-DEC": "quarter"}


def get_float_matrix(frame: Any) -> Array | None:
    """Return `frame` with shape (n_rows, n_columns) if it is all float32, or all float64 and integers."""
    dtypes = set()
    for index in range(len(frame.columns)):  # faster than `frame.dtypes`, which builds a series
        values = get_column_values(frame, index)
        if not isinstance(values, np.ndarray):
            return None
        dtypes.add(values.dtype)
    if dtypes == {np.dtype(np.float32)}:
        return np.asarray(frame.to_numpy())
    if all(dtype.kind in "iu" or dtype == np.float64 for dtype in dtypes):
        return np.asarray(frame.to_numpy(np.float64))
    return None


def get_column_values(frame: Any, index: int) -> Any:
    """Return the NumPy array or the extension array of the column at `index`."""
    if hasattr(frame, "_get_column_array"):  # private, but over 10 times as fast as building a series
        return frame._get_column_array(index)
    return get_series_values(frame.iloc[:, index])


def get_series_values(series: Any) -> Any:
    """Return the NumPy array or the extension array of `series`."""
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def from_values(name: str, values: Any) -> RawColumn:
    """Convert a NumPy array or an extension array, of shape (n_rows,)."""
    dtype = values.dtype
    if isinstance(values, np.ndarray) and dtype.kind != "M":
        return _from_objects(name, values) if dtype.kind == "O" else from_array(name, values)
    if isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow":
        return from_arrow_categories(name, values.__arrow_array__())
    if isinstance(dtype, pd.StringDtype):
        return _from_objects(name, np.asarray(values))
    if isinstance(dtype, pd.CategoricalDtype):
        codes, used_categories = values.factorize()
        categories = dtype.categories.tolist()  # `used_categories.tolist()` is far slower
        labels = [categories[code] for code in used_categories.codes.tolist()]
        return declare_labels(from_codes(name, codes, labels, is_categorical=True), categories, bool(dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered"):
        return from_arrow_categories(name, values.__arrow_array__())
    if isinstance(dtype, pd.PeriodDtype):
        return _from_periods(name, values)

    from triarbor.data import frames  # Narwhals is slow to import

    series = frames.wrap_series(pd.Series(values, copy=False))
    assert series is not None
    return frames.from_series(name, series)


def _from_periods(name: str, periods: Any) -> RawColumn:
    """Convert each period to its start. Months and calendar quarters keep printing as such."""
    column = from_array(name, np.asarray(periods.to_timestamp()))
    return replace(column, period=_PERIOD_BY_FREQUENCY.get(periods.freqstr))


def _from_objects(name: str, cells: Array) -> RawColumn:
    """Convert an object array, hashing each object once. The readers of pandas share one object among equal cells."""
    if len(cells) < _MIN_ROWS_TO_DEDUPLICATE:
        return from_array(name, cells)
    addresses = np.frombuffer(cells.tobytes(), np.intp)
    object_indices, distinct_addresses = pd.factorize(addresses)
    row_by_object = np.empty(len(distinct_addresses), np.intp)
    row_by_object[object_indices] = np.arange(len(cells))
    codes, labels = encode_cells(name, cells.take(row_by_object).tolist())
    return from_codes(name, codes.take(object_indices), labels)
