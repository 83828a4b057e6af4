"""Runners, each of which executes an export in its real engine.

A runner takes a fitted model and a data frame. It returns a list of the predictions and an array of the probabilities,
which is None for a regressor.
"""

import os
import sqlite3
from contextlib import closing
from unittest import mock

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pyarrow as pa
import pymysql
import pytest

from triarbor import export_onnx, export_python, export_sql
from triarbor.export.codegen.sql import query

_KEY_COLUMN = "key"
_POSTGRESQL_VARIABLE = "TRIARBOR_TEST_POSTGRES"
_MYSQL_VARIABLE = "TRIARBOR_TEST_MYSQL"
_DEFAULT_MYSQL_PORT = 3306


def _replace_missing_with_none(X):
    return X.astype(object).where(X.notna(), None)


def _quote_name(name):
    return '"' + name.replace('"', '""') + '"'


def _add_key_column(X):
    return X.assign(**{_KEY_COLUMN: np.arange(len(X))})


def _export_query(model, dialect):
    return export_sql(model, dialect=dialect, keep=[_KEY_COLUMN])


def _parse_result_rows(rows):
    """Convert rows of `(key, prediction, *probabilities)` to a runner's result, in the order of the keys."""
    predictions = []
    probabilities = []
    for _, prediction, *row_probabilities in sorted(rows):
        predictions.append(prediction)
        probabilities.append(row_probabilities)
    if not probabilities[0]:
        return predictions, None
    return predictions, np.array(probabilities)


def _infer_postgresql_type(column):
    if column.dtype.kind == "M":
        return "timestamptz" if column.dt.tz else "timestamp"
    type_by_inferred_dtype = {"floating": "float8", "integer": "bigint", "boolean": "boolean"}
    return type_by_inferred_dtype.get(pd.api.types.infer_dtype(column), "text")


def _infer_mysql_type(column):
    postgresql_type = _infer_postgresql_type(column)
    mysql_time_types = {"timestamptz": "TIMESTAMP(6) NULL", "timestamp": "DATETIME(6)"}
    return mysql_time_types.get(postgresql_type, postgresql_type)


def connect_postgresql():
    """Connect to the test server, or skip the test if the environment names none."""
    if _POSTGRESQL_VARIABLE not in os.environ:
        pytest.skip(f"{_POSTGRESQL_VARIABLE} does not name a server")
    return psycopg.connect(os.environ[_POSTGRESQL_VARIABLE])


def connect_mysql():
    """Connect to the test server, or skip the test if the environment names none.

    The variable has the same form as PostgreSQL's connection string: "host=... port=... user=...".
    """
    if _MYSQL_VARIABLE not in os.environ:
        pytest.skip(f"{_MYSQL_VARIABLE} does not name a server")
    options = dict(item.split("=") for item in os.environ[_MYSQL_VARIABLE].split())
    options["port"] = int(options.get("port", _DEFAULT_MYSQL_PORT))
    connection = pymysql.connect(**options)
    connection.query("CREATE DATABASE IF NOT EXISTS triarbor_test")
    connection.select_db("triarbor_test")
    return connection


def run_duckdb(model, X):
    table = pa.Table.from_pandas(_add_key_column(X))
    # Store missing floats as NaN rather than NULL, since DuckDB orders NaN above every number.
    for name in X.select_dtypes("float"):
        table = table.set_column(table.column_names.index(name), name, pa.array(X[name].to_numpy()))
    with duckdb.connect() as connection:
        connection.register("data", table)
        return _parse_result_rows(connection.execute(_export_query(model, "duckdb")).fetchall())


def run_sqlite(model, X):
    X = _add_key_column(X)
    rows = [
        [str(value) if isinstance(value, pd.Timestamp) else value for value in row]
        for row in _replace_missing_with_none(X).values
    ]
    column_names = ", ".join(map(_quote_name, X))
    placeholders = ", ".join(["?"] * X.shape[1])
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE data ({column_names})")
        connection.executemany(f"INSERT INTO data VALUES ({placeholders})", rows)
        return _parse_result_rows(connection.execute(_export_query(model, "sqlite")).fetchall())


def run_postgresql(model, X):
    X = _add_key_column(X)
    column_definitions = ", ".join(f"{_quote_name(name)} {_infer_postgresql_type(X[name])}" for name in X)
    with connect_postgresql() as connection, connection.cursor() as cursor:
        cursor.execute("SET TIME ZONE 'Asia/Shanghai'")
        cursor.execute(f"CREATE TEMP TABLE data ({column_definitions})")
        with cursor.copy("COPY data FROM STDIN") as copy:
            for row in _replace_missing_with_none(X).values.tolist():
                copy.write_row(row)
        return _parse_result_rows(cursor.execute(_export_query(model, "postgresql")).fetchall())


def run_mysql(model, X):
    X = _add_key_column(X)
    rows = [
        [value.tz_convert(None) if getattr(value, "tz", None) else value for value in row]
        for row in _replace_missing_with_none(X).values.tolist()
    ]
    column_definitions = ", ".join(f"`{name}` {_infer_mysql_type(X[name])}" for name in X)
    placeholders = ", ".join(["%s"] * X.shape[1])
    with connect_mysql() as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE data ({column_definitions})")
        cursor.execute("SET time_zone = '+00:00'")
        cursor.executemany(f"INSERT INTO data VALUES ({placeholders})", rows)
        cursor.execute("SET time_zone = '+08:00'")
        cursor.execute(_export_query(model, "mysql"))
        return _parse_result_rows(cursor.fetchall())


def run_python(model, X):
    module = {}
    exec(export_python(model), module)
    rows = _replace_missing_with_none(X).to_dict("records")
    predictions = [module["predict"](row) for row in rows]
    if "CLASSES" not in module:
        return predictions, None
    probabilities = [list(module["predict_proba"](row).values()) for row in rows]
    return predictions, np.array(probabilities)


def _encode_onnx_input(column, onnx_type):
    if onnx_type == "tensor(string)":
        return column.astype(object).fillna("").to_numpy()
    if column.dtype.kind == "M":
        return np.where(column.isna(), np.nan, column.dt.as_unit("us").array.asi8)
    return column.to_numpy(float, na_value=np.nan)


def run_onnx(model, X):
    content = export_onnx(model)
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content)
    inputs = {spec.name: _encode_onnx_input(X[spec.name], spec.type) for spec in session.get_inputs()}
    outputs = session.run(None, inputs)
    probabilities = outputs[1] if len(outputs) > 1 else None
    return outputs[0].tolist(), probabilities


SQL_RUNNERS = [run_duckdb, run_sqlite, run_postgresql, run_mysql]
RUNNERS = [*SQL_RUNNERS, run_python, run_onnx]


def parametrize_runners():
    """Return a decorator that parametrizes a test's `runner` argument with all `RUNNERS`."""
    return pytest.mark.parametrize("runner", RUNNERS, ids=lambda runner: runner.__name__.removeprefix("run_"))


def force_sql_form(uses_tables):
    """Return a context in which `export_sql` writes every tree in the table form, or every tree in the CASE form."""
    return mock.patch.object(query, "_MAX_CASE_TERMS", 0 if uses_tables else np.inf)


def select_available_runners():
    """Return `RUNNERS` without those whose database server the environment does not name."""
    variable_by_runner = {run_postgresql: _POSTGRESQL_VARIABLE, run_mysql: _MYSQL_VARIABLE}
    return [
        runner for runner in RUNNERS if runner not in variable_by_runner or variable_by_runner[runner] in os.environ
    ]


def assert_export_matches_model(runner, model, X):
    """Assert that the export of `model` gives the same predictions and probabilities on `X` as `model` does."""
    actual_predictions, actual_probabilities = runner(model, X)
    expected_predictions = model.predict(X)
    if hasattr(model, "classes_"):
        assert actual_predictions == expected_predictions.tolist()
        np.testing.assert_allclose(actual_probabilities, model.predict_proba(X), rtol=0, atol=1e-9)
    else:
        tolerance = 1e-12 * np.abs(expected_predictions).max()
        np.testing.assert_allclose(actual_predictions, expected_predictions, rtol=1e-12, atol=tolerance)
