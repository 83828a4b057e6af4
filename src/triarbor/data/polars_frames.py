"""Reading Polars series directly, so that reading a file does not import Narwhals."""

import polars as pl

from triarbor.data.columns import MISSING_CODE, RawColumn, attach_exact_reader, from_array, from_objects


def from_series(name: str, series: pl.Series) -> RawColumn:
    """Convert `series`, using vectorized operations for every dtype that has them."""
    dtype = series.dtype
    if dtype.is_float():
        return from_array(name, series.to_numpy())
    if dtype.is_numeric():
        return attach_exact_reader(from_array(name, series.cast(pl.Float64).to_numpy()), series.to_list)
    if isinstance(dtype, pl.Datetime | pl.Date):
        microseconds = series.dt.timestamp("us").cast(pl.Float64).to_numpy()
        return RawColumn(name, "date", microseconds, in_utc=bool(getattr(dtype, "time_zone", None)))
    if isinstance(dtype, pl.Time):
        return RawColumn(name, "time", series.to_physical().cast(pl.Float64).to_numpy() / 1e9)
    if isinstance(dtype, pl.Boolean):
        return RawColumn(name, "category", series.cast(pl.Int8).fill_null(MISSING_CODE).to_numpy(), (False, True))
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        strings = series.cast(pl.String)
        labels = strings.drop_nulls().unique().to_list()
        codes = strings.cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(MISSING_CODE).to_numpy()
        declared_labels = dtype.categories.to_list() if isinstance(dtype, pl.Enum) else ()
        is_declared = not isinstance(dtype, pl.String)
        return RawColumn(name, "category", codes, labels, is_declared=is_declared, declared_labels=declared_labels)
    return from_objects(name, series.to_list())
