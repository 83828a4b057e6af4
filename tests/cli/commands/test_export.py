"""The `triarbor export` command."""

import inspect
import sqlite3
from contextlib import closing

import pytest
from support import PENGUINS_PATH, load_penguins, run_cli

from triarbor import load
from triarbor.cli.export_formats import EXPORT_FORMATS


@pytest.fixture
def fitted_model_path(model_path):
    status, _, _ = run_cli("fit", PENGUINS_PATH, "--target", "species", "--no-score", "--output", model_path)
    assert status == 0
    return model_path


@pytest.mark.parametrize("format_name", EXPORT_FORMATS)
def test_exporter_accepts_its_declared_keywords(format_name):
    export_format = EXPORT_FORMATS[format_name]
    signature = inspect.signature(export_format.load_exporter())
    signature.bind("model", **dict.fromkeys(export_format.keywords))


def test_sql_query_predicts_as_the_saved_model(fitted_model_path):
    X, _ = load_penguins()
    _, query, _ = run_cli("export", fitted_model_path, "--format", "sql", "--dialect", "sqlite", "--table", "birds")
    with closing(sqlite3.connect(":memory:")) as connection:
        X.to_sql("birds", connection)
        sql_predictions = [row[0] for row in connection.execute(query)]
    assert sql_predictions == load(fitted_model_path).predict(X).tolist()


def test_format_is_inferred_from_the_file_extension(fitted_model_path, tmp_path):
    module_path = tmp_path / "model.py"
    status, _, _ = run_cli("export", fitted_model_path, "--output", module_path)
    assert status == 0
    assert "def predict(row)" in module_path.read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--format", "onnx", "--table", "t"], "--table does not apply to onnx."),
        (["--format", "sql", "--max-depth", 0], "--max-depth does not apply to sql."),
        (["--format", "svg", "--report-form"], "--report-form does not apply to svg."),
        (["--format", "svg", "--tree", 0], "this model is neither"),
        ([], "Specify --format"),
    ],
)
def test_invalid_flags_are_rejected(fitted_model_path, flags, expected_message):
    status, _, stderr = run_cli("export", fitted_model_path, *flags)
    assert status == 2
    assert expected_message in stderr
