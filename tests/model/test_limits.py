"""Input above a limit raises an error that names the limit, and input below it uses proportionate resources."""

import bz2
import gzip
import json
import lzma
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest
from sklearn.model_selection import KFold
from support import make_mixed_table, make_unpruned

from triarbor import (
    C45Classifier,
    CARTClassifier,
    InputError,
    RandomForestClassifier,
    export_sql,
    export_text,
    read_table,
)
from triarbor.export.codegen import submodels
from triarbor.file_io import file_bytes
from triarbor.model import limits


def test_too_many_columns_are_rejected(tmp_path):
    (tmp_path / "wide.csv").write_bytes((b"1," * 1_000_001 + b"1\n") * 3)
    with pytest.raises(InputError, match="1,000,002 columns; the limit is 1,000,000"):
        read_table(tmp_path / "wide.csv")


@pytest.mark.parametrize("file_name", ["line.csv", "line.jsonl", "line.arff"])
def test_an_overlong_line_is_rejected(tmp_path, file_name):
    (tmp_path / file_name).write_bytes(b"a,b\n" + b"x" * ((64 << 20) + 1))
    with pytest.raises(InputError, match="a line of over 64 MiB"):
        read_table(tmp_path / file_name)


@pytest.mark.parametrize("line_break", [b"\n", b"\r"])
def test_the_line_limit_applies_to_each_line_separately(tmp_path, monkeypatch, line_break):
    monkeypatch.setattr(file_bytes, "MAX_LINE_BYTES", 100)
    monkeypatch.setattr(file_bytes, "_CHUNK_BYTES", 64)
    (tmp_path / "rows.csv").write_bytes((b"x" * 99 + line_break) * 50)
    assert len(read_table(tmp_path / "rows.csv")) == 49
    (tmp_path / "rows.csv").write_bytes((b"x" * 999 + line_break) * 50)
    with pytest.raises(InputError, match="line"):
        read_table(tmp_path / "rows.csv")


def write_compressed(path, content):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("rows.csv", content)
    else:
        codec = {".gz": gzip, ".bz2": bz2, ".xz": lzma}[path.suffix]
        path.write_bytes(codec.compress(content))


@pytest.mark.parametrize("extension", ["zip", "gz", "bz2", "xz"])
def test_an_excessive_compression_ratio_is_rejected(tmp_path, monkeypatch, extension):
    monkeypatch.setattr(file_bytes, "MAX_UNCHECKED_BYTES", 1 << 16)
    path = tmp_path / f"rows.csv.{extension}"
    write_compressed(path, b"1,2\n" * 1_000_000)
    with pytest.raises(InputError, match="limit for the compression ratio"):
        read_table(path)
    X, _ = make_mixed_table(0, 5_000)
    write_compressed(path, X.to_csv(index=False).encode())
    assert len(read_table(path)) == 5_000


def test_small_files_that_expand_to_huge_tables_are_rejected(tmp_path):
    (tmp_path / "keys.jsonl").write_text("".join(json.dumps({f"k{key}": 1}) + "\n" for key in range(10_000)))
    attributes = "".join(f"@attribute a{index} numeric\n" for index in range(5_000))
    (tmp_path / "sparse.arff").write_text(f"@relation r\n{attributes}@data\n" + "{}\n" * 20_000)
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "x"
    workbook.active["XFD10000"] = "x"
    workbook.save(tmp_path / "corner.xlsx")
    pl.select(a=pl.repeat(True, 30_000_000)).write_parquet(tmp_path / "constant.parquet", row_group_size=30_000_000)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="200 cells per byte"):
            read_table(path)


def test_forest_prediction_does_not_allocate_dense_class_weights():
    X = np.random.default_rng(0).normal(size=(2_000, 4))
    model = RandomForestClassifier(n_estimators=10)
    model.fit(X[:50], np.arange(50)).predict(X[:1])  # compiles the kernels before memory is measured
    model.fit(X, np.arange(2_000) % 500)
    dense_byte_count = 8 * 500 * sum(estimator.tree_.node_count for estimator in model.estimators_)
    tracemalloc.start()
    model.predict(X[:1])
    _, peak_byte_count = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_byte_count < dense_byte_count / 5


def test_too_many_nodes_times_classes_are_rejected():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    y = np.arange(20_000) // 4
    with pytest.raises(InputError, match=r"5,000 classes .* limit of 16,777,216 for nodes times classes"):
        CARTClassifier().fit(X, y)
    assert CARTClassifier(max_depth=3).fit(X, y).get_depth() <= 3


def test_the_limit_on_nodes_times_classes_applies_to_each_fold_separately(monkeypatch):
    X = np.random.default_rng(0).normal(size=(800, 3))
    y = np.arange(800) // 2
    monkeypatch.setattr(limits, "MAX_CLASS_CELLS", 2 * 800 * 400)  # enough for any one tree
    assert np.isfinite(CARTClassifier(cv=KFold(5)).fit(X, y).cp_table_).all()


@pytest.mark.parametrize(("limit_name", "limit_per_row"), [("MAX_NODES", 2), ("MAX_FRACTIONAL_INSTANCES", 100)])
def test_c45_rejects_excessive_growth_from_large_weights_and_missing_values(monkeypatch, limit_name, limit_per_row):
    monkeypatch.setattr(limits, limit_name, 0)
    monkeypatch.setattr(limits, f"{limit_name}_PER_ROW", limit_per_row)
    X, y = make_mixed_table(0, missing_fraction=0.6)
    with pytest.raises(InputError, match=r"C4\.5 exceeds the limit of .* Divide the weights by their mean"):
        C45Classifier().fit(X, y, np.full(len(y), 1e4))
    assert C45Classifier().fit(X, y).get_n_leaves() > 1


def test_the_text_of_a_deep_tree_grows_linearly():
    X = np.arange(1500)[:, None]
    model = make_unpruned(CARTClassifier).fit(X, X[:, 0] % 2)
    lines = export_text(model).splitlines()
    assert max(map(len, lines)) < 300
    assert lines[-1].endswith("|   [depth 1499] x0 > 1498.5 -> 1 (1 row)")


def test_export_rejects_an_oversized_model(monkeypatch):
    monkeypatch.setattr(submodels, "MAX_EXPORTED_OUTPUTS", 100)
    model = RandomForestClassifier(n_estimators=2).fit(*make_mixed_table(0))
    with pytest.raises(InputError, match="the limit for an export to code is 100"):
        export_sql(model)
