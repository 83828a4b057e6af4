"""Every table library and memory layout gives the same tree."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import (
    TREE_CLASSIFIERS,
    assert_same_tree,
    make_mixed_table,
    make_unpruned,
)

from triarbor import (
    CARTClassifier,
)

COLUMN_NAMES = ["size", "count", "town", "member", "day", "time"]
COLUMN_KINDS = ["number", "number", "category", "category", "date", "datetime"]


def make_mixed_rows():
    """Return a list of rows with a column of each type and 10% missing values, and their class labels."""
    rng = np.random.default_rng(0)
    rows = []
    labels = []
    for _ in range(200):
        size = round(rng.normal(), 2)
        count = int(rng.integers(5))
        day_offset = int(rng.integers(60))
        town = str(rng.choice(["梦岛", "Oslo", "Lima"]))
        is_member = bool(rng.integers(2))
        date = dt.date(2024, 1, 1) + dt.timedelta(day_offset)
        timestamp = dt.datetime(2024, 1, 1, day_offset % 24, 30)
        cells = [size, count, town, is_member, date, timestamp]
        rows.append([None if rng.random() < 0.1 else cell for cell in cells])
        labels.append(sum([size > 0, count > 2, town == "Oslo", is_member, day_offset > 30]) % 3)
    return rows, labels


def to_pandas(rows):
    return pd.DataFrame(rows, columns=COLUMN_NAMES)


def to_polars(rows):
    return pl.DataFrame(rows, COLUMN_NAMES, orient="row")


def to_arrow(rows):
    return pa.table({name: [row[index] for row in rows] for index, name in enumerate(COLUMN_NAMES)})


CONVERTER_BY_CONTAINER = {
    "object array": lambda rows: np.array(rows, object),
    "pandas": to_pandas,
    "pandas, nullable": lambda rows: to_pandas(rows).convert_dtypes(),
    "pandas, categorical": lambda rows: to_pandas(rows).astype({"town": "category"}),
    "pandas, Arrow types": lambda rows: to_arrow(rows).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": to_polars,
    "Polars, categorical": lambda rows: to_polars(rows).cast({"town": pl.Categorical}),
    "Arrow": to_arrow,
    "Arrow, in chunks": lambda rows: pa.concat_tables([to_arrow(rows[:90]), to_arrow(rows[90:])]),
    "Arrow, dictionary": lambda rows: to_polars(rows).cast({"town": pl.Categorical}).to_arrow(),
}


@pytest.mark.parametrize("container", CONVERTER_BY_CONTAINER)
@pytest.mark.parametrize("estimator", TREE_CLASSIFIERS)
def test_container_gives_same_tree_as_list_of_rows(estimator, container):
    rows, y = make_mixed_rows()
    table = CONVERTER_BY_CONTAINER[container](rows)
    expected = make_unpruned(estimator).fit(rows, y)
    actual = make_unpruned(estimator).fit(table, y)
    assert [column.kind for column in actual.model_.schema.columns] == COLUMN_KINDS
    assert_same_tree(actual, expected)
    np.testing.assert_array_equal(expected.predict_proba(table), actual.predict_proba(rows))


@pytest.mark.parametrize(
    "convert_layout",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.astype(">f8"),
        np.ma.masked_invalid,
        pd.DataFrame,
        np.float32,
    ],
)
def test_array_layout_gives_same_tree(convert_layout):
    X, y = make_mixed_table(0, missing_fraction=0.1)
    X = np.ascontiguousarray(X.select_dtypes("number").to_numpy(np.float32), np.float64)
    model = CARTClassifier().fit(convert_layout(X), y)
    assert_same_tree(model, CARTClassifier().fit(X, y))
    np.testing.assert_array_equal(model.predict(convert_layout(X)), model.predict(X))
