"""Support for time zones that Arrow allows and Polars does not: fixed offsets such as +05:30."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

_POLARS_ENVIRONMENT_VARIABLE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


@contextmanager
def accept_fixed_offsets() -> Iterator[None]:
    """Let Polars load columns with a fixed offset. They must be passed to `convert_to_utc` before the block ends."""
    was_set = _POLARS_ENVIRONMENT_VARIABLE in os.environ
    os.environ.setdefault(_POLARS_ENVIRONMENT_VARIABLE, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_POLARS_ENVIRONMENT_VARIABLE, None)


def convert_to_utc(frame: pl.DataFrame) -> pl.DataFrame:
    """Relabel the columns of `frame` whose time zone is a fixed offset as UTC. The instants are unchanged."""
    utc_columns = []
    for column in frame:
        dtype = column.dtype
        if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
            utc_columns.append(column.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC")))
    return frame.with_columns(utc_columns)
