"""Reader for Parquet. Numbers and dates keep their dtypes, and strings are parsed later as in a CSV file."""

import io
import json
from dataclasses import replace

import polars as pl

from triarbor.errors import InputError, Message, require_extra
from triarbor.file_io.raw_table import RawTable, ReadOptions, build_typed_table, normalize_name, require_table_size
from triarbor.file_io.time_zones import accept_fixed_offsets, convert_to_utc

_PANDAS_INDEX_PATTERN = r"^__index_level_\d+__$"
_PERIOD_FORMAT_BY_TYPE = {
    "period[M]": ("mo", "%Y-%m"),
    "period[D]": ("d", "%Y-%m-%d"),
    "period[Q-DEC]": ("q", "%YQ%q"),
    "period[Y-DEC]": ("y", "%Y"),
}


def read_parquet(content: bytes, path: str, options: ReadOptions) -> RawTable:
    """Read a Parquet file. Categorical, enum and boolean columns are declared as categorical."""
    frame = _load_frame(content, path).select(pl.exclude(_PANDAS_INDEX_PATTERN))
    categorical_names = {name for name, dtype in frame.schema.items() if dtype in (pl.Categorical, pl.Enum, pl.Boolean)}
    labels_by_name = {
        name: dtype.categories.to_list() for name, dtype in frame.schema.items() if isinstance(dtype, pl.Enum)
    }
    ordered_names = set()
    notices = []
    for name, (pandas_type, is_ordered) in _read_pandas_types(content).items():
        if name not in frame.schema:
            continue
        if pandas_type in _PERIOD_FORMAT_BY_TYPE:
            frame = frame.with_columns(_format_periods(name, *_PERIOD_FORMAT_BY_TYPE[pandas_type]))
        elif pandas_type == "categorical" and not is_ordered:
            categorical_names.add(name)
        elif is_ordered and name in categorical_names and name not in {*options.categorical, *options.ignore}:
            labels_by_name[name] = _read_category_order(content, name)
            ordered_names.add(name)
        elif is_ordered and name not in {*options.categorical, *options.ignore, *options.ordinal}:
            notices.append(
                Message(f"Read {name!r} in ascending order, since Parquet stores no other order of numbers.")
            )

    frame = frame.with_columns(
        pl.col(pl.Categorical, pl.Enum).cast(pl.String),
        pl.col(pl.Boolean).replace_strict({True: "True", False: "False"}, return_dtype=pl.String),
    )
    return replace(
        build_typed_table(frame, options),
        notices=notices,
        categorical_names=frozenset(map(normalize_name, categorical_names)),
        labels_by_name={
            normalize_name(name): [label.strip() for label in labels] for name, labels in labels_by_name.items()
        },
        ordered_names=frozenset(map(normalize_name, ordered_names)),
    )


def _read_pandas_types(content: bytes) -> dict[str, tuple[str, bool]]:
    """Return, by name, each column's type in pandas and whether it is ordered. Parquet's own types lack both."""
    try:
        columns = json.loads(pl.read_parquet_metadata(io.BytesIO(content))["pandas"])["columns"]
        return {
            column["field_name"]: (
                "categorical" if column["pandas_type"] == "categorical" else str(column["numpy_type"]),
                bool((column["metadata"] or {}).get("ordered")),
            )
            for column in columns
        }
    except (LookupError, ValueError, TypeError, AttributeError):  # pandas did not write the file
        return {}


def _format_periods(name: str, unit: str, date_format: str) -> pl.Expr:
    """Return a column of pandas periods as text. Each is stored as the number of `unit`s since 1970."""
    offsets = pl.col(name).to_physical().cast(pl.String) + unit
    return pl.date(1970, 1, 1).dt.offset_by(offsets).dt.to_string(date_format).alias(name)


def _read_category_order(content: bytes, name: str) -> list[str]:
    """Return the categories of an ordered column, which Polars does not keep."""
    with require_extra("arrow", f"Reading the order of the categories of {name!r}"):
        import pyarrow.parquet

    table = pyarrow.parquet.read_table(io.BytesIO(content), columns=[name])
    return [str(label) for label in table[name].combine_chunks().dictionary.to_pylist()]


def _load_frame(content: bytes, path: str) -> pl.DataFrame:
    """Decode `content`, after checking the shape in its metadata against the size limits."""
    try:
        with accept_fixed_offsets():
            lazy_frame = pl.scan_parquet(io.BytesIO(content))
            row_count = lazy_frame.select(pl.len()).collect().item()
            require_table_size(row_count, lazy_frame.collect_schema().len(), len(content))
            return convert_to_utc(lazy_frame.collect())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path} is not a valid Parquet file: {error}") from None
