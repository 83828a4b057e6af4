"""For any column type and session setting, an exported query gives the model's predictions or fails."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pymysql
import pytest
from engines import connect_mysql, connect_postgresql
from sklearn.datasets import load_iris
from support import load_penguins

from triarbor import C45Classifier, CARTClassifier, ID3Classifier, export_sql

CONNECTORS = {
    "duckdb": duckdb.connect,
    "sqlite": lambda: sqlite3.connect(":memory:"),
    "postgresql": connect_postgresql,
    "mysql": connect_mysql,
}
EXPECTED_LABELS = ["first", "second", "missing"]
SET_UTC = {"duckdb": "SET TimeZone = 'UTC'", "postgresql": "SET TIME ZONE 'UTC'", "mysql": "SET time_zone = '+00:00'"}
SET_SHANGHAI = {
    "duckdb": "SET TimeZone = 'Asia/Shanghai'",
    "postgresql": "SET TIME ZONE 'Asia/Shanghai'; SET DateStyle = 'SQL, DMY'",
    "mysql": "SET time_zone = '+08:00'",
}
CREATE_COLLATION = "CREATE COLLATION pg_temp.nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
TIMES = ["2024-03-01 10:00:00", "2024-03-01 11:00:00.5"]
ZONED_TYPES = [("duckdb", "TIMESTAMPTZ"), ("postgresql", "timestamptz"), ("mysql", "TIMESTAMP(6) NULL")]
UNZONED_TYPES = [("duckdb", "TIMESTAMP"), ("postgresql", "timestamp"), ("mysql", "DATETIME(6)")]


def run_query(model, dialect, column_type, rows, before_insert=(), after_insert=()):
    """Insert `rows` of SQL literals, run the exported query, and return its predictions and its column names.

    `before_insert` and `after_insert` are additional statements to execute.
    """
    definitions = ", ".join(f"{name} {column_type}" for name in model.feature_names_in_)
    values = ", ".join(f"({row_id}, {row})" for row_id, row in enumerate(rows))
    statements = [
        *before_insert,
        f"CREATE TEMPORARY TABLE data (id INTEGER, {definitions})",
        f"INSERT INTO data VALUES {values}",
        *after_insert,
        export_sql(model, dialect=dialect, keep=["id"]),
    ]
    with closing(CONNECTORS[dialect]()) as connection:
        cursor = connection.cursor()
        for statement in statements:
            cursor.execute(statement)
        predictions = [prediction for _, prediction, *_ in sorted(cursor.fetchall())]
        column_names = [name for name, *_ in cursor.description]
    return predictions, column_names


def fit_two_values(values, **parameters):
    """Return a model that predicts `EXPECTED_LABELS` for the two `values` and a missing value."""
    X = pd.DataFrame({"x": values}).reindex(range(3))
    return ID3Classifier(**parameters).fit(X, EXPECTED_LABELS)


def make_literals(values):
    """Return a SQL string literal for each of `values`, followed by NULL."""
    return [*(f"'{value}'" for value in values), "NULL"]


@pytest.mark.parametrize(
    ("dialect", "column_type"), [("duckdb", "REAL"), ("postgresql", "real"), ("mysql", "FLOAT"), ("sqlite", "REAL")]
)
@pytest.mark.parametrize("training_dtype", [np.float32, np.float64])
def test_iris_in_single_precision_columns(dialect, column_type, training_dtype):
    X, y = load_iris(return_X_y=True)
    frame = pd.DataFrame(X.astype(training_dtype), columns=list("abcd"))
    model = C45Classifier().fit(frame, y)
    rows = [", ".join(map(str, row)) for row in X.tolist()]
    predictions, _ = run_query(model, dialect, column_type, rows)
    assert predictions == model.predict(frame).tolist()


@pytest.mark.parametrize(("dialect", "column_type"), ZONED_TYPES + UNZONED_TYPES)
def test_utc_times_in_another_session_zone(dialect, column_type):
    model = fit_two_values(pd.to_datetime(TIMES, format="ISO8601", utc=True))
    predictions, _ = run_query(
        model,
        dialect,
        column_type,
        make_literals(TIMES),
        before_insert=[SET_UTC[dialect]],
        after_insert=[SET_SHANGHAI[dialect]],
    )
    assert predictions == EXPECTED_LABELS


@pytest.mark.parametrize("dialect", CONNECTORS)
@pytest.mark.parametrize(
    "texts",
    [
        TIMES,
        ["2024-03-01 15:30:00+05:30", "2024-03-01 06:00:00.5-05"],
        ["2024-03-01T15:30:00+0530", "2024-03-01T06:00:00.5-0500"],
        ["2024-03-01 10:00:00+00", "2024-03-01 11:00:00.5+00"],
        [f"{time}Z" for time in TIMES],
        [f"{time} UTC" for time in TIMES],
    ],
)
def test_utc_times_as_text_in_another_session_zone(dialect, texts):
    model = fit_two_values(pd.to_datetime(TIMES, format="ISO8601", utc=True))
    statements = [SET_SHANGHAI[dialect]] if dialect in SET_SHANGHAI else []  # SQLite has no session time zone
    predictions, _ = run_query(model, dialect, "TEXT", make_literals(texts), after_insert=statements)
    assert predictions == EXPECTED_LABELS


def test_mysql_fails_on_text_that_is_not_an_iso_date():
    model = fit_two_values(pd.to_datetime(TIMES, format="ISO8601"))
    with pytest.raises(pymysql.Error, match="not an ISO date"):
        run_query(model, "mysql", "TEXT", ["'03/01/24'"])


def test_sqlite_reads_short_times_and_fails_on_other_date_formats():
    model = fit_two_values(pd.to_datetime(TIMES, format="ISO8601", utc=True))
    texts = ["2024-03-01", "2024-03-01T15:30+0530", "2024-03-01 11:00", "", "NA"]
    predictions, _ = run_query(model, "sqlite", "TEXT", make_literals(texts))
    assert predictions == ["first", "first", "second", "missing", "missing", "missing"]
    for literal in ("'03/01/2024'", "'2024-13-01'", "1709287200", "45352"):
        with pytest.raises(sqlite3.Error, match="not an ISO date"):
            run_query(model, "sqlite", "", [literal])


@pytest.mark.parametrize(("dialect", "column_type"), UNZONED_TYPES)
def test_times_without_a_zone_in_another_session_zone(dialect, column_type):
    model = fit_two_values(pd.to_datetime(TIMES, format="ISO8601"))
    predictions, _ = run_query(model, dialect, column_type, make_literals(TIMES), before_insert=[SET_SHANGHAI[dialect]])
    assert predictions == EXPECTED_LABELS


@pytest.mark.parametrize(("dialect", "column_type"), ZONED_TYPES)
def test_zoned_column_for_times_without_a_zone_fails_outside_a_utc_session(dialect, column_type):
    model = fit_two_values(pd.to_datetime(TIMES, format="ISO8601"))
    predictions, _ = run_query(model, dialect, column_type, make_literals(TIMES), before_insert=[SET_UTC[dialect]])
    assert predictions == EXPECTED_LABELS
    with pytest.raises((duckdb.Error, psycopg.Error, pymysql.Error), match="without a zone"):
        run_query(
            model,
            dialect,
            column_type,
            make_literals(TIMES),
            before_insert=[SET_UTC[dialect]],
            after_insert=[SET_SHANGHAI[dialect]],
        )


@pytest.mark.parametrize(
    ("dialect", "column_type", "setup_statements"),
    [
        ("duckdb", "TEXT COLLATE NOCASE", []),
        ("duckdb", "TEXT", ["SET default_collation = 'nocase'"]),
        ("duckdb", "ENUM('YES', 'yes')", []),
        ("sqlite", "TEXT COLLATE NOCASE", []),
        ("postgresql", "text COLLATE pg_temp.nocase", [CREATE_COLLATION]),
        ("postgresql", "char(9)", []),
        ("mysql", "VARCHAR(9) COLLATE utf8mb4_0900_ai_ci", []),
        ("mysql", "VARCHAR(9) CHARACTER SET gbk", []),
    ],
)
def test_categories_match_exactly_under_any_collation(dialect, column_type, setup_statements):
    categories = ["yes", "YES"]
    model = fit_two_values(categories)
    predictions, _ = run_query(model, dialect, column_type, make_literals(categories), before_insert=setup_statements)
    assert predictions == EXPECTED_LABELS


@pytest.mark.parametrize(
    ("dialect", "column_type", "training_values", "literals"),
    [
        ("mysql", "BIT(1)", [False, True], ["0", "1", "NULL"]),
        ("mysql", "BIT(1)", [0, 1], ["0", "1", "NULL"]),
        ("mysql", "ENUM('20', '10')", [10, 20], ["'10'", "'20'", "NULL"]),
        ("mysql", "ENUM('20', '10')", ["10", "20"], ["'10'", "'20'", "NULL"]),
        ("mysql", "VARCHAR(9)", [0, 20], ["'0'", "' 2e1'", "''"]),
        ("mysql", "VARCHAR(9)", [0, 20], ["'0'", "'20'", "'NA'"]),
        ("sqlite", "TEXT", [0, 20], ["'0'", "'20'", "''"]),
        ("postgresql", "boolean", ["f", "t"], ["FALSE", "TRUE", "NULL"]),
        *((dialect, "INTEGER", ["007", "120"], ["7", "120", "NULL"]) for dialect in CONNECTORS),
        *((dialect, "TEXT", ["007", "120"], ["'007'", "'120'", "'7'"]) for dialect in CONNECTORS),
        *(
            (dialect, column_type, ["2024-03-01", "2024-03-02"], make_literals(["2024-03-01", "2024-03-02"]))
            for dialect, column_type in UNZONED_TYPES
        ),
    ],
)
@pytest.mark.parametrize("categorical_features", [None, ["x"]])
def test_column_type_differs_from_training(dialect, column_type, training_values, literals, categorical_features):
    model = fit_two_values(training_values, categorical_features=categorical_features)
    predictions, _ = run_query(model, dialect, column_type, literals)
    assert predictions == EXPECTED_LABELS


def test_sqlite_reads_text_columns_and_reports_an_absent_column():
    X, y = load_penguins()
    model = CARTClassifier().fit(X, y)
    query = export_sql(model, dialect="sqlite")
    with closing(sqlite3.connect(":memory:")) as connection:
        X_text = X.astype(object).fillna("").astype(str)  # as if imported from a CSV file
        X_text.to_sql("data", connection)
        predictions = [prediction for prediction, *_ in connection.execute(query)]
        assert predictions == model.predict(X).tolist()

        connection.execute("ALTER TABLE data DROP COLUMN bill_length_mm")
        with pytest.raises(sqlite3.OperationalError, match="bill_length_mm"):
            connection.execute(query)


def test_mysql_fails_on_non_numeric_text_with_digits():
    with pytest.raises(pymysql.Error, match="not a number: 1,234"):
        run_query(fit_two_values([0, 20]), "mysql", "TEXT", ["'1,234'"])


@pytest.mark.parametrize(("dialect", "length"), [("postgresql", 30), ("mysql", 100)])
def test_long_class_names_give_distinct_output_columns(dialect, length):
    classes = ["梦" * length + suffix for suffix in "ab"]
    model = ID3Classifier().fit(pd.DataFrame({"x": [0, 1]}), classes)
    predictions, column_names = run_query(model, dialect, "INTEGER", ["0", "1"])
    assert predictions == classes
    assert [name[-3:] for name in column_names[2:]] == ["梦_0", "梦_1"]
