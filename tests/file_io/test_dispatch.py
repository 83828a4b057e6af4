"""Every file format, encoding and source gives the same result."""

import io
import sys

import pytest
from file_io.sales_data import CLEAN_CSV, WRITER_BY_FILE_NAME
from support import run_cli


@pytest.mark.parametrize("file_name", WRITER_BY_FILE_NAME)
def test_every_format_gives_the_same_tree_and_predictions(fit_csv, fit_file, tmp_path, file_name):
    path = tmp_path / file_name
    WRITER_BY_FILE_NAME[file_name](path)
    model_path = tmp_path / "model"
    expected = fit_csv(CLEAN_CSV, "--output", model_path)
    actual = fit_file(path)
    assert actual.status == 0
    assert actual.stdout == expected.stdout

    expected_status, expected_predictions, _ = run_cli("predict", model_path, tmp_path / "data.csv")
    actual_status, actual_predictions, _ = run_cli("predict", model_path, path)
    assert actual_status == expected_status == 0
    assert actual_predictions == expected_predictions


@pytest.mark.parametrize("file_name", WRITER_BY_FILE_NAME)
def test_truncated_file_is_rejected(fit_file, tmp_path, file_name):
    path = tmp_path / file_name
    WRITER_BY_FILE_NAME[file_name](path)
    path.write_bytes(path.read_bytes()[:-22])
    assert fit_file(path).status == 2


def test_standard_input(fit_csv, fit_file, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN_CSV.encode())))
    assert fit_file("-") == fit_csv(CLEAN_CSV)


def test_encoding_option_decodes_the_file(fit_csv):
    assert fit_csv(CLEAN_CSV, "--encoding", "gbk", encoding="gbk") == fit_csv(CLEAN_CSV)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_encoding_is_never_guessed(fit_csv, encoding):
    result = fit_csv(CLEAN_CSV, encoding=encoding)
    assert result.status == 2
    assert "--encoding" in result.stderr
