"""Converting large integers, dates and pandas intervals."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from triarbor import (
    ID3Classifier,
    load,
    read_table,
    save,
)

LARGE_CODES = [2**60 + 1, 2**60 + 2]  # equal as float64


@pytest.mark.parametrize(
    "X",
    [
        np.array(LARGE_CODES)[:, None],
        np.array(LARGE_CODES, np.uint64)[:, None],
        [[code] for code in LARGE_CODES],
        [[Decimal(code)] for code in LARGE_CODES],
        pd.DataFrame({"code": LARGE_CODES}),
        pd.DataFrame({"code": LARGE_CODES}, dtype="Int64"),
        pd.DataFrame({"code": LARGE_CODES}, dtype="category"),
        pl.DataFrame({"code": LARGE_CODES}),
        pa.table({"code": LARGE_CODES}),
    ],
    ids=lambda X: type(X).__name__,
)
def test_integer_categories_beyond_float64_precision_stay_distinct(X, tmp_path):
    save(ID3Classifier(categorical_features=[0]).fit(X, ["a", "b"]), tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.model_.schema.columns[0].categories == tuple(LARGE_CODES)
    assert model.predict(X).tolist() == ["a", "b"]


def test_large_integer_categories_with_missing_values():
    X = pd.DataFrame({"code": pd.array([*LARGE_CODES, None], "Int64")})
    assert ID3Classifier(categorical_features=["code"]).fit(X, list("abc")).predict(X).tolist() == list("abc")


@pytest.mark.parametrize("make_table", [pa.table, pa.record_batch, pl.DataFrame, pd.DataFrame])
def test_maximum_date_does_not_overflow(make_table):
    X = make_table({"expiry": [dt.date(2024, 1, 1), dt.date(9999, 12, 31)]})
    assert ID3Classifier().fit(X, ["set", "never"]).predict(X).tolist() == ["set", "never"]


def test_parquet_time_zone_with_fixed_offset_is_read_as_utc(tmp_path):
    pq.write_table(pa.table({"time": pa.array([0], pa.timestamp("ms", "+05:30"))}), tmp_path / "times.parquet")
    assert read_table(tmp_path / "times.parquet")["time"].to_list() == [dt.datetime(1970, 1, 1, tzinfo=dt.UTC)]


def test_pandas_intervals_are_categories():
    X = pd.DataFrame({"age": pd.cut([10, 20, 40, 50, np.nan], [0, 30, 99])})
    model = ID3Classifier().fit(X, list("aabbc"))
    assert model.model_.schema.columns[0].categories == ("(0, 30]", "(30, 99]")
    assert model.predict(X).tolist() == list("aabbc")
