"""Model files of every format version load. A corrupt file is rejected by `load`, or gives a usable model."""

import json
import os
import random
import re

import numpy as np
import pandas as pd
import pytest
from support import PROJECT_ROOT, predict_outputs

from triarbor import InputError, export_onnx, export_python, export_sql, export_text, load
from triarbor.model.limits import MAX_FILE_BYTES

SAVED_PATHS = sorted((PROJECT_ROOT / "tests" / "saved").glob("*/*.model.json"))
CORRUPTION_COUNT = int(os.environ.get("TRIARBOR_TEST_CORRUPTIONS", "150"))
CORRUPT_VALUES = [
    None,
    *(-1, -2, -3, 0, 1, 2, 3, 7, 2**31 - 1, 2**70),
    *(1e308, 1e-320, 0.5),
    *("", "number", "category"),
    True,
    [],
    {},
]

for_each_saved_file = pytest.mark.parametrize("path", SAVED_PATHS, ids=lambda path: f"{path.parent.name}-{path.name}")


def test_files_that_are_not_supported_models_are_rejected(tmp_path):
    path = tmp_path / "model.json"
    valid_text = SAVED_PATHS[0].read_text("utf-8")
    for content, message in (
        (valid_text[: len(valid_text) // 2], "cut short"),
        ("a,b\n1,2\n", "not a triarbor model"),
        ("[" * 100_000, "not a triarbor model"),
        (json.dumps(json.loads(valid_text) | {"version": 99}), "format version 99"),
    ):
        path.write_text(content, "utf-8")
        with pytest.raises(InputError, match=message):
            load(path)
    os.truncate(path, MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="the limit"):
        load(path)


@for_each_saved_file
def test_files_of_every_version_load(path):
    rows = pd.read_parquet(path.with_name("rows.parquet"))
    expected_by_file_name = json.loads(path.with_name("answers.json").read_bytes())
    np.testing.assert_allclose(predict_outputs(load(path), rows), expected_by_file_name[path.name], rtol=1e-12)


def test_a_numeric_column_with_a_time_zone_is_rejected(tmp_path):
    document = json.loads(SAVED_PATHS[0].read_bytes())
    column = next(column for column in document["model"]["schema"]["columns"] if column["kind"] == "number")
    column["in_utc"] = True
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="in_utc must be false for kind 'number'"):
        load(tmp_path / "model.json")


def iter_entries(container):
    """Yield (container, key) recursively: for every dict entry, and for the first four and the last item of a list."""
    is_dict = isinstance(container, dict)
    keys = container.keys() if is_dict else range(len(container))
    for key in keys:
        if isinstance(container[key], dict | list):
            yield from iter_entries(container[key])
        if is_dict or key < 4 or key == len(container) - 1:
            yield container, key


def corrupt_document(document, rng):
    """Replace or delete one random entry of `document`, in place."""
    container, key = rng.choice(list(iter_entries(document)))
    container[key] = rng.choice(CORRUPT_VALUES)
    if rng.random() < 0.1:
        del container[key]


def make_rows_for_schema(schema, row_count=40):
    """Return a table with the columns of `schema`. Each column has missing values."""
    rng = np.random.default_rng(0)
    table = {}
    for column in schema.columns:
        if column.has_categories:
            placeholder = "unseen" if column.has_text_categories else 0
            values = pd.Series(column.categories or [placeholder]).sample(row_count, replace=True, random_state=rng)
        elif not column.is_date:
            values = pd.Series(rng.normal(size=row_count))
        else:
            days = pd.to_timedelta(rng.integers(0, 90, row_count), "D")
            values = pd.Series(pd.Timestamp("2024-01-01", tz="UTC" if column.in_utc else None) + days)
        table[column.name] = values.reset_index(drop=True).mask(np.arange(row_count) % 7 == len(table) % 7)
    return pd.DataFrame(table)


def assert_model_is_usable(model, rows):
    assert export_text(model)
    assert export_python(model)
    # An empty column name or category is valid in a model, but SQL or ONNX may be unable to represent it.
    has_empty_string = any("" in (column.name, *column.categories) for column in model.model_.schema.columns)
    for export in (export_sql, export_onnx):
        try:
            assert export(model)
        except InputError as error:
            if not (has_empty_string and re.search("no name|needs a name|empty", str(error))):
                raise
    assert np.isfinite(predict_outputs(model, rows)).all()
    assert np.isfinite(model.feature_importances_).all()
    if hasattr(type(model), "cp_table_"):
        assert model.cp_table_.size


@for_each_saved_file
def test_a_corrupt_file_is_rejected_or_loads_as_a_usable_model(path, tmp_path):
    rng = random.Random(0)
    saved_rows = pd.read_parquet(path.with_name("rows.parquet"))
    saved_schema = load(path).model_.schema
    corrupt_path = tmp_path / "model.json"
    rejected_count = 0
    for _ in range(CORRUPTION_COUNT):
        document = json.loads(path.read_bytes())
        corrupt_document(document, rng)
        corrupt_path.write_text(json.dumps(document))
        try:
            model = load(corrupt_path)
        except InputError:
            rejected_count += 1
            continue
        # A changed column name or kind can be valid, and the saved rows then no longer match the model.
        schema = model.model_.schema
        rows = saved_rows if schema == saved_schema else make_rows_for_schema(schema)
        assert_model_is_usable(model, rows)
    assert CORRUPTION_COUNT / 3 < rejected_count < CORRUPTION_COUNT
