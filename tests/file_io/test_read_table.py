"""The result, the warnings and the parameter checks of `read_table`."""

import doctest

import polars as pl
import pytest
from file_io.sales_data import ROWS, format_csv, format_european_number

from triarbor import InputError, read_table


def test_values_dtypes_and_warning(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(format_csv(";", "%d.%m.%Y", format_european_number, missing_marker="NA").encode("gbk"))
    with pytest.warns(UserWarning, match="Read 'NA' as missing"):
        table = read_table(path, encoding="gbk")
    assert table.rows() == ROWS
    assert table.dtypes == [pl.Date, pl.String, pl.Float64, pl.String]
    with pytest.raises(InputError, match="encoding="):
        read_table(path)


@pytest.mark.parametrize(("name", "value"), [("decimal", ";"), ("date_order", "ymd"), ("separator", "::")])
def test_invalid_parameter_is_rejected(name, value):
    with pytest.raises(InputError, match=f"^{name} must be .*, not '{value}'"):
        read_table("unused.csv", **{name: value})


def test_docstring_example():
    (example,) = doctest.DocTestFinder().find(read_table, globs={})
    failed_count, attempted_count = doctest.DocTestRunner().run(example)
    assert attempted_count > 0
    assert failed_count == 0
