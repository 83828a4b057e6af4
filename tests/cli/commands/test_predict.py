"""`triarbor predict` reads a file as the model's training file was read, and writes one row per input row."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from support import PENGUINS_PATH, load_penguins, make_all_types_table, run_cli

from triarbor import C45Classifier, CARTClassifier, load, save


def make_training_csv():
    """Return a file with day-first dates, codes with a leading zero, and decimal commas."""
    lines = ["day;zip;price;sold\n"]
    for day in range(1, 29):
        zip_code = ["007", "120", "NA"][day % 3]
        sold = "yes" if day > 10 else "no"
        lines.append(f"{day:02}.03.2024;{zip_code};{day},5;{sold}\n")
    return "".join(lines)


TRAINING_CSV = make_training_csv()


@pytest.fixture
def fit_and_predict(tmp_path, model_path):
    """A function that fits the column "sold" of one CSV text, and returns the result of predicting another."""

    def fit_and_predict(training_text, input_text, *predict_flags, fit_flags=()):
        training_path = tmp_path / "training.csv"
        training_path.write_text(training_text, "utf-8")
        input_path = tmp_path / "input.csv"
        input_path.write_text(input_text, "utf-8")
        flags = ("--target", "sold", "--no-score", "--pruning", "none", *fit_flags)
        status, _, _ = run_cli("fit", training_path, *flags, "--output", model_path)
        assert status == 0
        return run_cli("predict", model_path, input_path, *predict_flags)

    return fit_and_predict


def parse_rows(stdout):
    """Return the cells of each line below the header."""
    return [line.split(",") for line in stdout.splitlines()[1:]]


def parse_predictions(stdout):
    return [cells[0] for cells in parse_rows(stdout)]


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_predictions_equal_those_of_the_library(model_path, algorithm):
    run_cli("fit", PENGUINS_PATH, "--target", "species", "--algorithm", algorithm, "--no-score", "--output", model_path)
    status, stdout, _ = run_cli("predict", model_path, PENGUINS_PATH, "--keep", "year")
    assert status == 0
    table = pd.read_csv(io.StringIO(stdout), dtype=str)
    model = load(model_path)
    X, _ = load_penguins()
    assert list(table) == ["year", "prediction", "proba_Adelie", "proba_Chinstrap", "proba_Gentoo"]
    assert table["prediction"].tolist() == model.predict(X).tolist()
    np.testing.assert_array_equal(table.iloc[:, 2:].map(float), model.predict_proba(X))


@pytest.mark.parametrize("file_name", ["input.csv", "input.parquet"])
def test_model_from_the_library_reads_every_column_type(tmp_path, model_path, file_name):
    X, y = make_all_types_table(0)
    X = X.astype({"float32": float})
    model = C45Classifier(pruning="none").fit(X, y)
    save(model, model_path)
    X.to_csv(tmp_path / "input.csv", index=False)
    X.to_parquet(tmp_path / "input.parquet")
    output_path = tmp_path / "output.parquet"
    status, _, _ = run_cli("predict", model_path, tmp_path / file_name, "--output", output_path)
    assert status == 0
    np.testing.assert_array_equal(pd.read_parquet(output_path).iloc[:, 1:], model.predict_proba(X))


def test_date_order_comes_from_the_training_file(fit_and_predict):
    _, stdout, _ = fit_and_predict(TRAINING_CSV, "day;zip;price\n03.04.2024;120;\n")  # April 3
    assert parse_predictions(stdout) == ["yes"]


def test_decimal_mark_comes_from_the_training_file(fit_and_predict):
    _, stdout, _ = fit_and_predict(TRAINING_CSV, "zip;price\n120;1.234\n", fit_flags=["--ignore", "day"])
    assert parse_predictions(stdout) == ["yes"]


def test_codes_are_matched_as_text(fit_and_predict):
    training_text = "zip,sold\n" + "007,a\n7,b\n,c\n" * 4
    _, stdout, _ = fit_and_predict(training_text, "zip\n7\n\n007\n", fit_flags=["--algorithm", "id3"])
    assert parse_predictions(stdout) == ["b", "c", "a"]


@pytest.mark.parametrize(
    ("input_text", "expected_message"),
    [
        ("day;zip\n03.04.2024;120\n", "no column 'price'"),
        (
            "day;zip;price\n03/25/2024;120;1\n",
            "line 2: '03/25/2024' is not a date like those in training. Correct it, list it with --missing-values as "
            "missing, or pass --date-order dmy or --date-order mdy for this file.",
        ),
        (
            "day;zip;price\n;;1\n;;1.5\n",
            "line 3: '1.5' is not a number like those in training. Correct it, list it with --missing-values as "
            "missing, or pass --decimal . or --decimal , for this file.",
        ),
        ("day;zip;price\n;;inf\n", "line 2: the value is infinite"),
    ],
    ids=["missing column", "date order", "decimal mark", "infinity"],
)
def test_incompatible_file_is_rejected(fit_and_predict, input_text, expected_message):
    status, stdout, stderr = fit_and_predict(TRAINING_CSV, input_text)
    assert status == 2
    assert stdout == ""
    assert expected_message in stderr


def test_blank_rows_are_predicted_and_kept_columns_are_unchanged(fit_and_predict):
    input_text = "id;price;zip;day\n001;2;999;\n;;;\n1.50;20;007;\n"
    _, stdout, stderr = fit_and_predict(TRAINING_CSV, input_text, "--keep", "id")
    assert [cells[:2] for cells in parse_rows(stdout)] == [["001", "no"], ["", "yes"], ["1.50", "yes"]]
    assert "Blank rows get a prediction too" in stderr


def test_notice_about_an_unseen_category_names_its_line(fit_and_predict):
    _, _, stderr = fit_and_predict("zip,sold\n" + "007,yes\n120,no\n" * 3, "zip\n999\n007\n")
    assert "'999' on line 2" in stderr


def test_formulas_are_escaped_unless_raw(fit_and_predict):
    labels = ["=1+1", "-5", "@x", "+", "-x"]
    text = "a,sold\n" + "".join(f"{index}.5,{label}\n" for index, label in enumerate(labels)) * 3
    _, stdout, stderr = fit_and_predict(text, text)
    assert parse_predictions(stdout)[:5] == ["'=1+1", "-5", "'@x", "+", "'-x"]
    assert "--raw" in stderr
    _, stdout, _ = fit_and_predict(text, text, "--raw")
    assert parse_predictions(stdout)[:5] == labels


def test_unnamed_features_are_matched_by_position(tmp_path, model_path):
    save(CARTClassifier().fit([[0, 5], [1, 5]], ["a", "b"]), model_path)
    input_path = tmp_path / "input.csv"
    input_path.write_text("id,u,v\n7,1,5\n")
    _, stdout, _ = run_cli("predict", model_path, input_path, "--keep", "id")
    assert stdout.splitlines()[1].startswith("7,b,")
    _, _, stderr = run_cli("predict", model_path, input_path)
    assert "2 columns without names" in stderr


def test_percentages_and_fractions_are_not_confused(fit_and_predict):
    percentages = "rate,sold\n" + "10%,False\n50%,True\n" * 3
    fractions = "rate,sold\n" + "0.1,False\n0.5,False\n" * 3
    _, output_without_signs, _ = fit_and_predict(percentages, "rate\n12\n55\n")
    _, output_with_signs, _ = fit_and_predict(percentages, "rate\n12%\n55%\n")
    assert parse_predictions(output_without_signs) == parse_predictions(output_with_signs) == ["False", "True"]
    _, _, stderr = fit_and_predict(percentages, fractions)
    assert "line 2: 0.1 may be a fraction" in stderr
    _, _, stderr = fit_and_predict(fractions, percentages)
    assert "line 2: '10%' has a percent sign" in stderr


def test_unsupported_output_format_is_rejected(fit_and_predict, tmp_path):
    output_path = tmp_path / "output.xlsx"
    _, _, stderr = fit_and_predict(TRAINING_CSV, TRAINING_CSV, "--output", output_path)
    assert ".csv, .tsv or .parquet" in stderr
    assert not output_path.exists()


def test_a_trained_category_in_the_last_row_is_no_row_of_totals(fit_and_predict):
    training_text = "x,grade,sold\n" + "1,good,yes\n1,average,no\n" * 3
    assert parse_predictions(fit_and_predict(training_text, "x,grade\n1,good\n1,average\n")[1]) == ["yes", "no"]
    assert "row of totals" in fit_and_predict(training_text, "x,grade\n1,good\n1,Total\n")[2]


def test_spellings_units_and_markers_come_from_the_training_file(fit_and_predict):
    training_text = "member,weight,sold\n" + "Yes,5 kg,a\nYES,9 kg,b\nYes,-1,b\nnever,5 kg,c\nnever,9 kg,c\n" * 3
    flags = ["--numeric", "weight", "--missing-values", "weight=-1", "--missing", "learned"]
    input_text = "member,weight\nyEs,4 kg\nYES,-1\nNever,4kg\n"
    assert parse_predictions(fit_and_predict(training_text, input_text, fit_flags=flags)[1]) == ["a", "b", "c"]


@pytest.mark.parametrize("version", [2, 3])
def test_an_older_model_reads_two_digit_years_and_quotes_as_it_did(tmp_path, model_path, version):
    X = pd.DataFrame({"born": pd.to_datetime(["1960-01-01", "2050-01-01"] * 2), "tag": ["'a'", "'a'", "'b'", "'b'"]})
    save(CARTClassifier(pruning="none").fit(X, ["early", "late", "b", "b"]), model_path)
    if version < 3:
        document = json.loads(model_path.read_bytes()) | {"version": version}
        del document["model"]["schema"]["century_start"]
        model_path.write_text(json.dumps(document))
    (tmp_path / "input.csv").write_text("born,tag\n25/03/55,'a'\n25/03/55,'b'\n")
    _, stdout, _ = run_cli("predict", model_path, tmp_path / "input.csv")
    assert parse_predictions(stdout) == ["late" if version < 3 else "early", "b"]
