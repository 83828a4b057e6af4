"""Files without a header, with two, or with a names file beside them."""

import pytest
from support import run_cli

from triarbor import InputError, load

HEADERLESS = "5.2,3.1,oak\n5.0,3.3,oak\n6.4,2.8,elm\n6.6,2.9,elm\n"
TWO_HEADERS = ",X1,X2,Y\nID,limit,age,sold\n1,200,24,1\n2,900,31,0\n3,500,45,0\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADERLESS,
        "5.2,3.1,ash\n" + HEADERLESS,  # the first row has a class of its own
        "young,no,soft\nyoung,yes,hard\nold,no,soft\nold,yes,hard\n",
        "1,2,0\n4,1,1\n3,3,0\n",
        "ann,25,5000\nbob,31,4200\neve,44,6100\n",
        "ham,a,see you at nine\nspam,b,win a prize right now\nham,c,I will be late\n",
        "?,3.1,oak\n" + HEADERLESS,
        "1990,1200,oak\n1995,1400,oak\n2001,900,elm\n",
        "2024-01-01,3,oak\n2024-01-02,4,elm\n2024-01-03,5,elm\n",
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(read_text, text):
    table, notices = read_text(text)
    assert table.columns == ["column_1", "column_2", "column_3"]
    assert len(table) == text.count("\n")
    assert "no header" in notices


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nPeru,1.5,2.5\nChad,3.5,4.5\n",
        "2018,2019,2020\n1950,2010,1999\n12,14,19\n",
        "country,2020,2015,2010\nPeru,1,2,3\nChad,4,5,6\n",
        "sample,400.5,401.0,401.5,402.0\na,1,2,1,2\nb,3,1,4,1\n",
        "country,2020\nPeru,15\nChad,35\n",
        "0,1,2,3\n0,1,1,0\n1,0,0,1\n",
        "city,10,25,50\nLima,1,2,3\nOslo,4,5,6\n",
        "spam,sender\nspam,ann\nham,bob\nspam,ann\n",
        "city,2024-01,2024-02\nLima,1,2\nOslo,4,5\n",
    ],
)
def test_a_header_of_numbers_or_recurring_words_stays_a_header(read_text, text):
    table, notices = read_text(text)
    assert table.columns == text.split("\n")[0].split(",")
    assert "no header" not in notices


def test_options_overrule_the_detection(read_text):
    assert read_text(HEADERLESS, header=True)[0].columns == ["5.2", "3.1", "oak"]
    assert read_text("a,b\nx,y\n", header=False)[0].rows() == [("a", "b"), ("x", "y")]
    assert read_text(HEADERLESS, names=["w", "d", "kind"])[0].shape == (4, 3)
    assert read_text("a,b\n1,2\n", names=["w", "d"])[0].to_dicts() == [{"w": 1, "d": 2}]
    with pytest.raises(InputError, match="lists 2 names, but the file has 3 columns"):
        read_text(HEADERLESS, names=["w", "d"])


def test_a_cell_of_the_first_row_is_no_target(tmp_path):
    (tmp_path / "a.data").write_text(HEADERLESS)
    status, _, stderr = run_cli("fit", tmp_path / "a.data", "--target", "oak")
    assert status == 2
    assert "no header, so its columns are 'column_1', 'column_2', 'column_3'" in stderr


@pytest.mark.parametrize("new_rows", ["5.1,3.2\n6.5,2.8\n", "5.1,3.2,?\n6.5,2.8,?\n", "d,w\n3.2,5.1\n2.8,6.5\n"])
def test_predict_names_a_file_as_the_training_file_was_named(tmp_path, new_rows):
    (tmp_path / "a.data").write_text(HEADERLESS)
    (tmp_path / "b.data").write_text(new_rows)
    flags = ["--names", "w,d,kind", "--target", "kind", "--pruning", "none", "--output", tmp_path / "model"]
    assert run_cli("fit", tmp_path / "a.data", *flags)[0] == 0
    _, stdout, _ = run_cli("predict", tmp_path / "model", tmp_path / "b.data")
    assert [line.split(",")[0] for line in stdout.splitlines()] == ["prediction", "oak", "elm"]


def test_the_lower_of_two_header_rows_names_the_columns(read_text, fit_csv):
    table, notices = read_text(TWO_HEADERS)
    assert table.columns == ["ID", "limit", "age", "sold"]
    assert table["limit"].to_list() == [200, 900, 500]
    assert "two header rows" in notices
    assert "Read 2 rows" in fit_csv("Loan,Result\nlimit,sold\n1,no\n2,yes\n").stdout


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("地区,销售,,结果\n,数量,金额,\n", ["地区", "数量", "金额", "结果"]),
        ("sales,sales,cost,cost\nq1,q2,q1,q2\n", ["sales q1", "sales q2", "cost q1", "cost q2"]),
    ],
)
def test_grouped_header_rows_are_combined(read_text, header, expected):
    assert read_text(header + "1,2,3,4\n5,7,6,8\n")[0].columns == expected


def test_a_row_of_units_is_no_second_header(read_text):
    with pytest.raises(InputError, match="row of units"):
        read_text("X1,X2,X3\ncm,kg,s\n170,60,3\n180,75,4\n")
    with pytest.raises(InputError, match=r"row of units.*skip_lines=\[2\]"):
        read_text("height,weight\ncm,kg\n170,60\n180,75\n")


def test_a_names_file_gives_names_and_types(tmp_path):
    names = "| Trees\noak,\n elm.\n\nserial: ignore.\nwidth: continuous.\nring: 1, 2, 3. | a code\n"
    (tmp_path / "a.names").write_text(names)
    (tmp_path / "a.data").write_text("7,05,1,oak.|1000\n8,06,2,oak.\n9,16,?,elm.\n5,17,2,elm.\n")
    status, stdout, _ = run_cli("fit", tmp_path / "a.data", "--target", "class", "--output", tmp_path / "model")
    model = load(tmp_path / "model")
    assert status == 0
    assert [(column.name, column.kind) for column in model.model_.schema.columns] == [
        ("width", "number"),
        ("ring", "category"),
    ]
    assert model.classes_.tolist() == ["elm", "oak"]
    assert "2 categories, 1 missing" in stdout


@pytest.mark.parametrize(
    "names", ["1. Title: Trees\n2. Sources: none\nSee the paper.\n", "oak, elm.\nw: continuous.\n"]
)
def test_a_names_file_of_prose_or_of_other_columns_is_ignored(read_text, tmp_path, names):
    (tmp_path / "a.names").write_text(names)
    assert read_text(HEADERLESS, "a.data")[0].columns == ["column_1", "column_2", "column_3"]
