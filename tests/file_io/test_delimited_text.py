"""Spaces as separators, single quotes, and R's row names."""

import pytest

from triarbor import InputError

ROWS = [(5.2, 3.1, "oak"), (5.0, 3.3, "oak"), (16.4, 2.8, "red elm")]


@pytest.mark.parametrize(
    "text",
    [
        'width  depth  kind\n 5.2   3.1    oak \n 5.0   3.3    oak\n16.4   2.8    "red elm"\n',
        'width depth kind\n5,2 3,1 oak\n5,0 3,3 oak\n16,4 2,8 "red elm"\n',
        'width  depth\tkind\n5.2  3.1\t"oak"\n5.0  3.3\t"oak"\n16.4  2.8\t"red elm"\n',
        '"width" "depth" "kind"\n"1" 5.2 3.1 "oak"\n"2" 5 3.3 "oak"\n"3" 16.4 2.8 "red elm"\n',
        '"width"\t"depth"\t"kind"\n"1"\t5.2\t3.1\t"oak"\n"2"\t5\t3.3\t"oak"\n"3"\t16.4\t2.8\t"red elm"\n',
        "width\tdepth\tkind\ng1\t5.2\t3.1\toak\ng7\t5\t3.3\toak\ng3\t16.4\t2.8\tred elm\n",
        "'width','depth','kind'\n'5.2',3.1,'oak'\n5,3.3,'oak'\n16.4,2.8,'red elm'\n",
        "width depth kind\n5.2 3.1 oak\n5 3.3 oak\n16.4 2.8 'red elm'\n",
    ],
)
def test_layout_gives_the_same_table(read_text, text):
    assert read_text(text)[0].select("width", "depth", "kind").rows() == ROWS


@pytest.mark.parametrize(
    ("text", "options", "expected_rows"),
    [
        ("home city\nNew York\nSan Jose\n", {}, [("New York",), ("San Jose",)]),
        ("a,b\n'tis,1\n'x',2\n", {}, [("'tis", 1), ("'x'", 2)]),
        ("a,b\nthe 'good' one,1\nO'Brien,2\n", {}, [("the 'good' one", 1), ("O'Brien", 2)]),
        ("full name\tage\nAnn Lee\t30\nBo Li\t40\n", {}, [("Ann Lee", 30), ("Bo Li", 40)]),
        ("a b c\n1  3\n4 5 6\n", {"separator": " "}, [(1, None, 3), (4, 5, 6)]),
    ],
)
def test_spaces_and_apostrophes_in_text_stay(read_text, text, options, expected_rows):
    assert read_text(text, **options)[0].rows() == expected_rows


def test_one_cell_in_single_quotes_does_not_make_later_apostrophes_quotes(read_text):
    table, _ = read_text("a,b\n1,'71'\n" + "2,x\n" * 100 + "3,'Til Death\n4,x\n5,Singin'\n")
    assert table["b"].tail(3).to_list() == ["'Til Death", "x", "Singin'"]


@pytest.mark.parametrize(
    "rows", ["5,2,oak\n6,4,elm\n9,1,elm\n", "1,2,50\n2,4,25\n3,1,75\n", '"ann",4,50\n"bob",5,25\n']
)
def test_unquoted_decimal_commas_are_not_row_names(read_text, rows):
    with pytest.raises(InputError, match="Line 2 has 3 cells"):
        read_text("a,b\n" + rows)
