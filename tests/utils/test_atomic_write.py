"""A file is replaced completely or not at all."""

import errno
import os

import pytest

from triarbor import C45Classifier, InputError, save
from triarbor.utils.atomic_write import probe_writable, write_atomically


def test_a_failed_save_preserves_the_existing_file(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.write_text("old")
    model = C45Classifier().fit([[0], [1]], [0, 1])

    def raise_disk_full(_file_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space"):
        save(model, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_replacing_a_file_preserves_its_mode(tmp_path):
    path = tmp_path / "output"
    path.write_bytes(b"old")
    path.chmod(0o600)
    expected_mode = path.stat().st_mode
    write_atomically(path, b"new")
    assert path.read_bytes() == b"new"
    assert path.stat().st_mode == expected_mode
    assert list(tmp_path.iterdir()) == [path]


def test_probe_writable_creates_no_file_and_detects_a_missing_directory(tmp_path):
    probe_writable(tmp_path / "output")
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(FileNotFoundError):
        probe_writable(tmp_path / "missing" / "output")
