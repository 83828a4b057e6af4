"""One message lists all of a file's problems, and the command that it gives works."""

import shlex

import pytest
from file_io.sales_data import CLEAN_CSV, format_csv
from support import run_cli

from triarbor import InputError

STRAY_VALUES = "area,years,sold\n900,1,50\n1100,3,60\n1200 - 1400,2,75\n1500,about 5,90\n1700,6,99\n"
EVERYTHING = (
    '"net, weight",day,fee,n,n,sold\n'
    + "".join(
        f"{index} kg,0{index % 9 + 1}/02/2024,{'$€'[index % 2]}5,{index % 4},1,{index % 2}\n" for index in range(20)
    )
    + "short,row\n3 kg,01/02/2024,$5,many,1,0\nTotal,,,30,20,10\n"
)


def run_advised_command(stderr):
    last_line = stderr.splitlines()[-1]
    return run_cli(*shlex.split(last_line.split(": triarbor ")[1]))


@pytest.mark.parametrize(
    ("text", "problem_count"),
    [
        (STRAY_VALUES, 2),
        (EVERYTHING, 7),
        (CLEAN_CSV + CLEAN_CSV + CLEAN_CSV, 2),
        (CLEAN_CSV.replace("sold\n", "sold\n,,EUR,\n") + ",Total,25000,24\n", 2),
        (CLEAN_CSV.replace("937.25", "inf"), 1),
        (CLEAN_CSV.replace("937.25", "9%"), 1),
        (format_csv(format_price="{} kg".format), 1),
        ("a;sold\n1.234;no\n2.345;yes\n", 1),
        ("a,sold\n1,2.5\n2,oops\n3,4.5\n4,5.5\n", 1),
    ],
)
def test_the_advised_command_settles_every_problem(fit_csv, text, problem_count):
    result = fit_csv(text)
    assert result.status == 2
    assert result.stderr.count("error: ") == problem_count
    status, stdout, _ = run_advised_command(result.stderr)
    assert status == 0
    assert "CART tree" in stdout


def test_advice_adds_to_the_lines_that_are_already_skipped(fit_csv):
    result = fit_csv(CLEAN_CSV.replace("sold\n", "sold\n,,EUR,\n") + ",Total,25000,24\n", "--skip-lines", "2")
    assert run_advised_command(result.stderr)[1] == fit_csv(CLEAN_CSV).stdout


def test_python_lists_every_problem_with_keywords(read_text):
    expected = r"(?s)'1200 - 1400' is not.*'about 5' is not.*To settle them all, pass invalid_as_missing=True$"
    with pytest.raises(InputError, match=expected):
        read_text(STRAY_VALUES)


@pytest.mark.parametrize(
    ("new_rows", "remedy"),
    [("day,price\n03/25/2024,1\n", "--date-order mdy"), ("day,price\n25/03/2024,1\n,n.a.\n", "--invalid-as-missing")],
)
def test_predict_advises_the_option_that_loses_least(fit_csv, tmp_path, new_rows, remedy):
    fit_csv(format_csv(date_format="%d/%m/%Y"), "--ignore", "城市", "--output", tmp_path / "model")
    (tmp_path / "new.csv").write_text(new_rows)
    _, _, stderr = run_cli("predict", tmp_path / "model", tmp_path / "new.csv")
    assert stderr.endswith(f"{remedy}\n")
    assert run_advised_command(stderr)[0] == 0
