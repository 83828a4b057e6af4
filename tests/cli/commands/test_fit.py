"""The `triarbor fit` command."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix
from support import PENGUINS_PATH, WEATHER_PATH, load_penguins, run_cli

from triarbor import C45Classifier, CARTClassifier, ID3Classifier, export_text
from triarbor.data.dataset import read_dataset
from triarbor.learn.validation.folds import make_folds


@pytest.fixture
def imbalanced_path(tmp_path):
    """A CSV file whose target "y" has the rare class "sick"."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2)).round(3)
    is_sick = rng.random(1500) < np.where(X[:, 0] > 1, 0.3, 0.02)
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": np.where(is_sick, "sick", "well")})
    path = tmp_path / "imbalanced.csv"
    table.to_csv(path, index=False)
    return path


def measure_minority_recall(path, *flags):
    """Return the recall of "sick" that `fit` prints, after checking that the held-out rows were not resampled."""
    _, stdout, _ = run_cli("fit", path, "--target", "y", *flags)
    assert "balanced accuracy" in stdout
    assert "ROC AUC" in stdout
    _class_name, *counts, _precision, recall = stdout.splitlines()[-2].split()
    assert sum(map(int, counts)) == (pd.read_csv(path)["y"] == "sick").sum()
    return float(recall)


@pytest.mark.parametrize(
    ("algorithm", "estimator_type"), [("id3", ID3Classifier), ("c45", C45Classifier), ("cart", CARTClassifier)]
)
def test_tree_and_scores_equal_those_of_the_library(algorithm, estimator_type):
    X, y = load_penguins()
    status, stdout, _ = run_cli("fit", PENGUINS_PATH, "--target", "species", "--algorithm", algorithm, "--max-depth", 3)
    assert status == 0
    assert export_text(estimator_type(max_depth=3).fit(X, y)) in stdout
    assert re.search(r"sex +categorical, 2 categories, 11 missing", stdout)
    assert "Task: classification" in stdout

    predictions = y.copy()
    for train_indices, test_indices in make_folds("auto", read_dataset(X, y, None, False), 0):
        fold_model = estimator_type(max_depth=3).fit(X.iloc[train_indices], y[train_indices])
        predictions[test_indices] = fold_model.predict(X.iloc[test_indices])
    expected_accuracy = (predictions == y).mean()
    assert re.search(rf"accuracy +{expected_accuracy:.3f} +0.442", stdout)
    printed_matrix = [line.split()[1:] for line in stdout.splitlines()[-3:]]
    assert np.array(printed_matrix, int).tolist() == confusion_matrix(y, predictions).tolist()


@pytest.mark.parametrize(
    ("flags", "expected_task", "expected_score_text"),
    [
        (["--target", "body_mass_g"], "regression", "R-squared"),
        (["--target", "year"], "classification", "accuracy"),
        (["--target", "year", "--task", "regression"], "regression", "mean absolute error"),
        (["--target", "bill_depth_mm", "--task", "classification", "--algorithm", "c45"], "classification", "too many"),
    ],
)
def test_task_is_inferred_from_the_target_unless_specified(flags, expected_task, expected_score_text):
    status, stdout, _ = run_cli("fit", PENGUINS_PATH, *flags)
    assert status == 0
    assert f"Task: {expected_task}" in stdout
    assert expected_score_text in stdout


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--target", "specis"], "--target: there is no column 'specis'. Did you mean 'species'"),
        (["--target", "zzz"], "The header has 'island'"),
        (["--target", "species", "--task", "regression"], "line 2: 'Adelie' is not a number"),
        (["--target", "bill_depth_mm", "--algorithm", "id3"], "support only classification"),
        (["--target", "species", "--max-depth", "deep"], "--max-depth must be"),
        (["--target", "species", "--confidence", "0.1"], "--confidence does not apply to cart"),
        (["--target", "species", "--ignore", "yaer"], "Did you mean 'year'"),
        (["--target", "species", "--class-weight", "Emperor=2"], "'Emperor'"),
        (["--target", "species", "--loss", "Adelie=2"], "pairs"),
        (["--target", "species", "--weight", "body_mass_g"], "line 5: the weight is missing"),
        (["--target", "species", "--weight", "zzz"], "--weight: there is no column 'zzz'"),
        (["--target", "species", "--weight", "species"], "name the same column"),
        (["--target", "body_mass_g", "--sampling", "over"], "--sampling"),
    ],
)
def test_invalid_input_gives_one_error_and_status_2(flags, expected_message):
    status, _, stderr = run_cli("fit", PENGUINS_PATH, *flags)
    assert status == 2
    assert stderr.count("error:") == 1
    assert expected_message in stderr


def test_nonexistent_file_is_reported(tmp_path):
    status, stdout, stderr = run_cli("fit", tmp_path / "none.csv", "--target", "y")
    assert status == 2
    assert stdout == ""
    assert "none.csv" in stderr


def test_standard_input_gives_the_same_output_as_a_file(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(WEATHER_PATH.read_bytes())))
    actual_status, actual_stdout, _ = run_cli("fit", "-", "--target", "play")
    expected_status, expected_stdout, _ = run_cli("fit", WEATHER_PATH, "--target", "play")
    assert actual_status == expected_status
    assert actual_stdout == expected_stdout
    assert "14 rows are too few to validate" in actual_stdout


@pytest.mark.parametrize(
    "flags",
    [
        ["--class-weight", "balanced"],
        ["--priors", "sick=0.5,well=0.5"],
        ["--loss", "sick:well=12"],
        ["--sampling", "over"],
        ["--sampling", "under"],
    ],
    ids=str,
)
def test_each_class_imbalance_flag_increases_minority_recall(imbalanced_path, flags):
    assert measure_minority_recall(imbalanced_path) < 0.2
    assert measure_minority_recall(imbalanced_path, *flags) > 0.5


def test_output_path_must_be_writable_and_not_the_input(tmp_path):
    data_path = tmp_path / "weather.csv"
    data_path.write_bytes(WEATHER_PATH.read_bytes())
    _, _, stderr = run_cli("fit", data_path, "--target", "play", "--output", data_path)
    assert "would overwrite" in stderr
    _, _, stderr = run_cli("fit", data_path, "--target", "play", "--output", tmp_path / "absent" / "model")
    assert "cannot write" in stderr
    assert data_path.read_bytes() == WEATHER_PATH.read_bytes()
