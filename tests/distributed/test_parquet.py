"""The commands `fit` and `predict` on a cluster, with Parquet files."""

import socket
import sys

import pandas as pd
import pytest
from distributed_support import fit_clone, make_training_frame
from support import run_cli

from triarbor import C45Classifier, export_text
from triarbor.distributed import parquet

pytestmark = pytest.mark.xdist_group("cluster")

FIT_FLAGS = ("--target", "y", "--ignore", "key,weight", "--algorithm", "c45")
ROWS_PER_FILE = 50


@pytest.fixture
def frame():
    return make_training_frame(C45Classifier(), n_rows=600).assign(key=range(600))


@pytest.fixture
def file_pattern(frame, tmp_path):
    """The glob pattern of `frame` as 12 files, whose numeric order differs from their alphabetical order."""
    for file_index, start in enumerate(range(0, len(frame), ROWS_PER_FILE)):
        frame.iloc[start : start + ROWS_PER_FILE].to_parquet(tmp_path / f"{file_index}.parquet")
    return tmp_path / "*.parquet"


@pytest.fixture
def unreachable_address():
    """The address of a loopback port that this process has bound, but does not listen on."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        _, port = bound_socket.getsockname()
        yield f"tcp://127.0.0.1:{port}"


def test_fit_and_predict_match_local_model(client, frame, file_pattern, tmp_path):
    expected_model = fit_clone(C45Classifier(), frame.drop(columns="key"))
    model_path = tmp_path / "model"
    status, stdout, _ = run_cli(
        "fit", file_pattern, *FIT_FLAGS, "--output", model_path, "--scheduler", client.scheduler.address
    )
    assert status == 0
    assert export_text(expected_model) in stdout
    assert "Score by 120 held-out rows" in stdout

    output_directory = tmp_path / "predictions"
    status, _, _ = run_cli(
        "predict", model_path, file_pattern, "--workers", 1, "--keep", "key", "--output", output_directory
    )
    assert status == 0
    predictions = pd.read_parquet(output_directory)
    assert predictions["key"].tolist() == list(range(600))
    assert predictions["prediction"].tolist() == expected_model.predict(frame).tolist()


def test_files_with_different_column_types_are_rejected(frame, file_pattern, tmp_path):
    frame.assign(discrete="many").to_parquet(tmp_path / "12.parquet")
    _, _, stderr = run_cli("fit", file_pattern, *FIT_FLAGS, "--workers", 1)
    assert "column 'discrete' is double in" in stderr


def test_unreachable_scheduler_is_reported(parquet_directory, unreachable_address, monkeypatch):
    monkeypatch.setattr(parquet, "_CONNECT_TIMEOUT_SECONDS", 1)
    _, _, stderr = run_cli("fit", parquet_directory, "--target", "y", "--scheduler", unreachable_address)
    assert "Cannot reach a Dask scheduler" in stderr
    assert "after 1 s" in stderr


def test_missing_dependency_names_the_extra(parquet_directory, unreachable_address, monkeypatch):
    for module_name in ("triarbor.cli.cluster", "triarbor.distributed.parquet"):
        monkeypatch.delitem(sys.modules, module_name, raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    _, _, stderr = run_cli("fit", parquet_directory, "--target", "y", "--scheduler", unreachable_address)
    assert 'pip install ".[dask]"' in stderr
