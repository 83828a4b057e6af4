"""Any bytes give a table or an InputError. With TRIARBOR_TEST_FILES=N, each format gets N files from a fresh seed."""

import os
import random

import pytest
from file_io.sales_data import CLEAN_CSV, WRITER_BY_FILE_NAME
from support import run_cli

from triarbor import InputError, read_table

FRESH_FILE_COUNT = int(os.environ.get("TRIARBOR_TEST_FILES", "0"))
TOKENS = [
    *",;\t| \n\n\n\"'%{}:?.-#\\\0\r",
    *(
        "  ",
        "\ufeff",
        "\u0085",
        "１２",
        "é",
        "无",
        "²",
        "٣",
        "NA",
        "None",
        "nan",
        "inf",
        "Total",
        "sold",
        "id",
        "column_1",
    ),
    *("1", "007", "1.234", "1,5", "1e999", "9" * 30, "$5", "€5", "5%", "5 kg", "XY 77", "^a$", "*"),
    *(
        "10:00",
        "99:59",
        "1:00 pm",
        "2024-03",
        "2024Q1",
        "0000-00-00",
        "29/02/00",
        "01/02/2024",
        "9999-12-31 23:59:59+00",
    ),
    *("@data", "@attribute", "date", "real", "'yy-MM-dd HH'", "null", '"\\ud800"', "[1]", '{"a": 1.5}', "continuous"),
]
OPTIONS = [
    *[{}] * 6,
    {"header": False},
    {"header": True},
    {"decimal": ","},
    {"date_order": "mdy"},
    {"separator": " "},
    {"invalid_as_missing": True},
    {"rename_duplicates": True, "skip_lines": [1]},
    {"missing_values": ["1"]},
    {"numeric": ["price"], "missing_as_category": ["城市"]},
    {"names": ["a", "b", "c", "d"]},
]


def make_content(rng, valid_content):
    """Return a table of random tokens, a string of them, or `valid_content` with some bytes replaced."""
    mode = rng.random()
    if mode < 0.25:
        pools = [rng.sample(TOKENS, rng.randint(1, 3)) for _ in range(rng.randint(1, 4))]
        lines = [",".join(map(rng.choice, pools)) for _ in range(rng.randint(1, 15))]
        return "\n".join([",".join(["sold", "price", "day", "城市"][: len(pools)]), *lines]).encode()
    if mode < 0.4:
        return "".join(rng.choices(TOKENS, k=rng.randint(0, 30))).encode()
    content = valid_content
    for _ in range(rng.randint(1, 6)):
        start = rng.randrange(min(len(content), rng.choice([60, 300, 10**6])) + 1)
        replacement = rng.choice(TOKENS).encode() if rng.random() < 0.95 else rng.randbytes(2)
        content = content[:start] + replacement + content[start + rng.choice([0, 1, 3, 10, 10**6]) :]
    return content


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("file_name", ["a.csv", "a.data", "a.arff", "a.jsonl", "a.xlsx", "a.zip", "a.parquet"])
def test_any_bytes_give_a_table_or_an_input_error(tmp_path, file_name):
    path = tmp_path / file_name
    WRITER_BY_FILE_NAME.get(file_name, lambda path: path.write_text(CLEAN_CSV, "utf-8"))(path)
    valid_content = path.read_bytes()
    if file_name == "a.data":  # without the header
        valid_content = valid_content.split(b"\n", 1)[1]
    model_path = tmp_path / "model"
    assert run_cli("fit", path, "--target", "sold", "--no-score", "--output", model_path)[0] == 0
    names = "yes, no.\nday: continuous.\n城市: 北京, Lima.\nprice: continuous.\n".encode()

    rng = random.Random(None if FRESH_FILE_COUNT else 0)
    outcomes = set()
    for index in range(FRESH_FILE_COUNT or 100):
        path.write_bytes(make_content(rng, valid_content))
        path.with_suffix(".names").write_bytes(make_content(rng, names) if index % 2 else names)
        try:
            outcomes.add(type(read_table(path, **rng.choice(OPTIONS))).__name__)
        except InputError:
            outcomes.add("InputError")
        if index % 4 == 0:
            assert run_cli("fit", path, "--target", "sold", "--no-score", "--pruning", "none")[0] in (0, 2)
            assert run_cli("predict", model_path, path)[0] in (0, 2)
    assert "InputError" in outcomes
