"""Sparse ARFF. The dense form is compared with the other formats in test_dispatch.py."""

from triarbor import read_table


def test_omitted_value_is_zero_or_the_first_category(tmp_path):
    path = tmp_path / "a.arff"
    path.write_text("@attribute a numeric\n@attribute b {7,8}\n@data\n{0 2.5}\n{1 8}\n{}")
    assert read_table(path).rows() == [(2.5, "7"), (0, "8"), (0, "7")]
