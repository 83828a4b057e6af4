"""`Table`, a library-independent view of an input table, and reading arrays, lists and data frames into it."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from triarbor.data.columns import RawColumn, from_array
from triarbor.errors import InputError, InputTypeError
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow", "narwhals")
_MIN_ROWS_TO_CONVERT_IN_PARALLEL = 10_000


@dataclass(frozen=True)
class Table:
    """An input table. Columns are converted on first access, so those that a model ignores may have any type.

    Attributes
    ----------
    names : sequence of str
        The column names, which are x0, x1, ... if the input had none.
    n_rows : int
        The number of rows.
    get_column : callable
        Returns the `RawColumn` at a column index.
    has_names : bool
        Whether `names` came from the input.
    matrix : ndarray of shape (n_rows, n_columns) or None
        All columns as one float32 or float64 array, if the input is a numeric array or a frame of one precision.
    """

    names: Sequence[str]
    n_rows: int
    get_column: Callable[[int], RawColumn]
    has_names: bool = True
    matrix: Array | None = None

    @cached_property
    def has_finite_matrix(self) -> bool:
        """True if there is a `matrix` with no missing or infinite value. Also False if the sum of one overflows."""
        if self.matrix is None:
            return False
        with np.errstate(all="ignore"):
            return math.isfinite(np.add.reduce(self.matrix, axis=None))

    @property
    def has_large_columns(self) -> bool:
        """Whether the columns need conversion, and are long enough for `preload_columns` to use threads."""
        return self.matrix is None and self.n_rows >= _MIN_ROWS_TO_CONVERT_IN_PARALLEL

    def preload_columns(self, column_indices: Sequence[int], executor: Executor) -> None:
        """Convert the columns of a large table on the threads of `executor`, so that `get_column` finds them cached."""
        if not self.has_large_columns:
            return

        def preload_column(index: int) -> None:
            with suppress(InputError):  # raised again on access, so that threads do not decide which error is first
                self.get_column(index)

        tasks = [partial(preload_column, index) for index in column_indices]
        executor.run_tasks(tasks, self.n_rows * len(tasks))


def make_table(columns: Sequence[RawColumn], n_rows: int) -> Table:
    """Return a table of `columns` that are already converted."""
    return Table(names=[column.name for column in columns], n_rows=n_rows, get_column=columns.__getitem__)


def read_features(X: Any) -> Table:
    """Return `X` as a non-empty `Table`. `X` is an array, a list of rows, a data frame or a `Table`."""
    if is_dask_collection(X):  # NumPy would silently load all of it into memory
        raise InputTypeError(
            "This needs a table in memory, not a Dask collection. Call .compute() on it, or on a sample of it."
        )
    if isinstance(X, Table):
        table = X
    elif _is_pandas_instance(X, "DataFrame"):
        table = _read_pandas_frame(X)
    elif _is_frame_or_series(X):
        table = _read_frame(X)
    else:
        table = _read_array(X)

    # scikit-learn's estimator checks match the text after each colon.
    shape = (table.n_rows, len(table.names))
    if not table.n_rows:
        raise InputError(f"The table has no rows: 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    if not table.names:
        raise InputError(f"The table has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return table


def read_column(values: Any, name: str) -> RawColumn:
    """Convert `values`, of shape (n_rows,) or (n_rows, 1), such as a target or weights.

    `name` is the parameter's name. It also names the column, unless `values` is a series that has a name.
    """
    if is_dask_collection(values):
        raise InputTypeError(f"{name} is a Dask collection, so X must be one too.")
    if _is_pandas_instance(values, "Series"):
        from triarbor.data import pandas_frames

        return pandas_frames.from_values(str(values.name or name), pandas_frames.get_series_values(values))
    if _is_frame_or_series(values):
        from triarbor.data import frames  # Narwhals is slow to import

        series = frames.wrap_series(values)
        if series is not None:
            return frames.from_series(str(series.name or name), series)
        values = np.asarray(values)

    array = _to_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} should be a 1d array, but has the shape {array.shape}.")
    return from_array(name, array)


def is_dask_collection(table: Any) -> bool:
    """Return whether `table` is a Dask collection, without importing Dask."""
    return hasattr(type(table), "__dask_graph__")


def compute_if_lazy(values: Any) -> Any:
    """Load `values` into memory if it is a Dask collection, and otherwise return it unchanged."""
    return values.compute() if is_dask_collection(values) else values


def _is_pandas_instance(values: Any, class_name: str) -> bool:
    """Return whether `values` is an instance of the pandas class `class_name`, without importing pandas."""
    return isinstance(values, getattr(sys.modules.get("pandas"), class_name, ()))


def _is_frame_or_series(values: Any) -> bool:
    """Return whether the type of `values` derives from one of `_FRAME_LIBRARIES`, without importing them."""
    if isinstance(values, np.ndarray):
        return False
    return any(base_class.__module__.startswith(_FRAME_LIBRARIES) for base_class in type(values).__mro__)


def _to_array(values: Any) -> Array:
    """Return `values` as an array, keeping a mask and the types of a list's items. Sparse input is an error."""
    scipy_sparse = sys.modules.get("scipy.sparse")  # if it is not imported, `values` cannot be sparse
    if scipy_sparse and not isinstance(values, np.ndarray) and scipy_sparse.issparse(values):
        raise InputTypeError("Sparse data is not supported. Convert it with .toarray().")
    if isinstance(values, np.ma.MaskedArray):
        return values
    # Without dtype=object, one string in a list would make NumPy convert every item to a string.
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _read_array(X: Any) -> Table:
    """Return an array or a list of rows as a table with default column names."""
    array = _to_array(X)
    if isinstance(X, Mapping):
        raise InputError(
            "X is a dict. Convert it to a table: pandas.DataFrame(X) for columns, or DataFrame([X]) for one row."
        )
    if array.shape == (0,):
        array = array.reshape(0, 0)
    if array.ndim == 1 and isinstance(array[0], list | tuple | np.ndarray):
        raise InputError("The rows of X are not all of the same length.")
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but is a {type(X).__name__} of shape {array.shape}. "
            "Reshape your data with array.reshape(-1, 1) for one column, or array.reshape(1, -1) for one row."
        )

    matrix = None
    if array.dtype.kind in "fiu" and not isinstance(array, np.ma.MaskedArray):
        matrix = array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    names = _make_default_names(array.shape[1])
    get_column = _cache_columns(lambda index: from_array(names[index], array[:, index]))
    has_names = False
    return Table(names, len(array), get_column, has_names, matrix)  # keywords would slow down predicting one row


@cache
def _make_default_names(column_count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(column_count))


def _read_pandas_frame(X: Any) -> Table:
    from triarbor.data import pandas_frames

    if not X.columns.is_unique:
        return _read_frame(X)  # which rejects it
    names = [str(name) for name in X.columns.tolist()]

    def convert_column(index: int) -> RawColumn:
        return pandas_frames.from_values(names[index], pandas_frames.get_column_values(X, index))

    matrix = pandas_frames.get_float_matrix(X)
    return Table(names, len(X), _cache_columns(convert_column), has_names=True, matrix=matrix)


def _read_frame(X: Any) -> Table:
    """Return a table that Narwhals supports as a `Table`."""
    from triarbor.data import frames  # Narwhals is slow to import

    if frames.wrap_series(X) is not None:
        return _read_array(np.asarray(X))  # which rejects one-dimensional input
    frame = frames.wrap_frame(X)
    names = [str(name) for name in frame.columns]
    matrix = frames.get_float_matrix(frame)

    def convert_column(index: int) -> RawColumn:
        if matrix is not None:
            return from_array(names[index], matrix[:, index])
        return frames.from_series(names[index], frame[:, index])

    return Table(names, len(frame), _cache_columns(convert_column), has_names=True, matrix=matrix)


def _cache_columns(convert_column: Callable[[int], RawColumn]) -> Callable[[int], RawColumn]:
    """Memoize `convert_column`. This runs for every prediction, and is cheaper to set up than `functools.cache`."""
    column_by_index: dict[int, RawColumn] = {}

    def get_column(index: int) -> RawColumn:
        column = column_by_index.get(index)
        if column is None:
            column = column_by_index.setdefault(index, convert_column(index))  # concurrent callers get one object
        return column

    return get_column
