"""The types that a format stores or declares are never guessed again."""

import datetime as dt
import zipfile

import pandas as pd
import polars as pl
import pyreadstat
import pytest
from file_io.sales_data import WRITER_BY_FILE_NAME
from support import run_cli

from triarbor import InputError, read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ARFF = """@relation r
@attribute amount real
@attribute start date "yy-MM-dd"
@attribute stop date "MM/dd/yyyy HH:mm"
@attribute grade {NULL, good, Good, average}
@data
080,24-03-01,"01/02/2024 10:30",NULL
095,24-03-02,?,good
1.234,?,"03/04/2024 00:00",Good
120,55-01-01,?,average
"""


def test_arff_attributes_have_their_declared_types(read_text):
    table, _ = read_text(ARFF, "a.arff", decimal=",")
    assert table["amount"].to_list() == [80, 95, 1.234, 120]
    assert table["start"].to_list() == [dt.date(2024, 3, 1), dt.date(2024, 3, 2), None, dt.date(1955, 1, 1)]
    assert table["stop"].drop_nulls().to_list() == [dt.datetime(2024, 1, 2, 10, 30), dt.datetime(2024, 3, 4)]
    assert table["grade"].to_list() == ["NULL", "good", "Good", "average"]


def test_the_users_options_win_over_the_declared_types(read_text):
    table, _ = read_text(ARFF, "a.arff", categorical=["amount"], missing_values={"grade": ["NULL"]})
    assert table.select("amount", "grade").row(0) == ("080", None)


@pytest.mark.parametrize(("cell", "replacement"), [("080", "low"), ("24-03-01", "01.03.2024")])
def test_a_cell_that_contradicts_its_declared_type_is_reported(read_text, cell, replacement):
    with pytest.raises(InputError, match=f"line 7: '{replacement}' is not a"):
        read_text(ARFF.replace(cell, replacement), "a.arff")


def test_parquet_keeps_the_categoricals_of_pandas(tmp_path):
    frame = pd.DataFrame(
        {
            "store": pd.Categorical([30, 10, 20, 10]),
            "count": [30, 10, 20, 10],
            "risk": pd.Categorical(["mid", "low", "high", "low"], ["low", "mid", "high", "very high"], ordered=True),
            "sold": [0, 1, 0, 1],
        }
    )
    frame.to_parquet(tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet")
    assert table.row(0) == ("30", 30, "mid", 0)
    assert table.schema["risk"] == pl.Enum(["low", "mid", "high", "very high"])
    _, stdout, _ = run_cli("fit", tmp_path / "a.parquet", "--target", "sold", "--no-score")
    assert "ordered, low < mid < high < very high" in stdout


@pytest.mark.skipif(pl.__version__.startswith("1."), reason="Polars 1 cannot load the periods of pandas")
def test_parquet_keeps_the_periods_of_pandas(tmp_path):
    frame = pd.DataFrame({frequency: pd.period_range("2023-11-05", periods=1, freq=frequency) for frequency in "DMQY"})
    frame.to_parquet(tmp_path / "a.parquet")
    expected = (dt.date(2023, 11, 5), dt.date(2023, 11, 1), dt.date(2023, 10, 1), 2023)
    assert read_table(tmp_path / "a.parquet").row(0) == expected


def test_json_numbers_are_not_parsed_again(read_text):
    lines = '{"typed": 1.234, "text": "1,5", "mixed": 1.234}\n{"typed": 2.5, "text": "1.234", "mixed": "2,5"}\n'
    assert read_text(lines, "a.jsonl")[0].rows() == [(1.234, 1.5, 1.234), (2.5, 1234, 2.5)]


@pytest.mark.parametrize("member_name", ["a.jsonl", "a.arff", "a.xlsx"])
def test_a_zip_is_read_by_the_name_of_its_member(tmp_path, member_name):
    WRITER_BY_FILE_NAME[member_name](tmp_path / member_name)
    with zipfile.ZipFile(tmp_path / "data.csv.zip", "w") as archive:
        archive.write(tmp_path / member_name, member_name)
    assert read_table(tmp_path / "data.csv.zip").equals(read_table(tmp_path / member_name))


@pytest.mark.parametrize(("file_name", "write"), [("a.sav", pyreadstat.write_sav), ("a.dta", pyreadstat.write_dta)])
def test_value_labels_become_categories_if_every_value_has_one(tmp_path, file_name, write):
    frame = pd.DataFrame({"sex": [1, 2, 1], "age": [30, 99, 41]})
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
    write(frame, tmp_path / file_name, variable_value_labels=labels)
    with pytest.warns(UserWarning, match=r"only these values have labels: 99 \(refused\)"):
        assert read_table(tmp_path / file_name).rows() == [("male", 30), ("female", 99), ("male", 41)]
    assert read_table(tmp_path / file_name, numeric=["sex"])["sex"].to_list() == [1, 2, 1]


def test_spss_declares_order_and_missing_values(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"risk": [2.0, 1.0, 9.0], "sold": [0.0, 1.0, 0.0]}),
        tmp_path / "a.sav",
        variable_value_labels={"risk": {1: "low", 2: "mid", 3: "high"}},
        variable_measure={"risk": "ordinal"},
        missing_ranges={"risk": [9]},
    )
    _, stdout, _ = run_cli("fit", tmp_path / "a.sav", "--target", "sold", "--no-score")
    assert "ordered, low < mid < high, 1 missing" in stdout


def test_sas_transport_file(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": [1.5, None], "kind": ["oak", "elm"]}), tmp_path / "a.xpt")
    assert read_table(tmp_path / "a.xpt").rows() == [(1.5, "oak"), (None, "elm")]
