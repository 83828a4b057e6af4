"""Cross-validated accuracy of single trees and of ensembles at default parameters, on a directory of tables.

Usage: python benchmarks/accuracy.py DIRECTORY [trees | ensembles]

Each NAME.csv has a NAME.json that gives its "target" and lists its "categorical" columns, as in tests/reference/data.
Its "task" may be "regression". Tables with fewer than 100 rows are skipped.
"""

import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from markdown_table import print_header, print_row
from real_data import TUNING_TABLES
from sklearn import ensemble
from sklearn.model_selection import KFold, RepeatedStratifiedKFold, StratifiedKFold, cross_val_score, cross_validate
from sklearn.tree import DecisionTreeClassifier

import triarbor

MIN_ROW_COUNT = 100
FLIGHTS_ROW_COUNT = 50_000
TREE_BY_NAME = {
    "CART": triarbor.CARTClassifier(),
    "C4.5": triarbor.C45Classifier(),
    "ID3": triarbor.ID3Classifier(),
    "scikit-learn": DecisionTreeClassifier(random_state=0),
}
ONE_HOT_MODEL_NAMES = ("scikit-learn", "scikit-learn's forest")  # these do not support categorical features


class NamedDataset(NamedTuple):
    """The data of one row of a result table."""

    name: str
    X: pd.DataFrame
    y: np.ndarray


def iter_datasets(directory: Path, *, regression: bool) -> Iterator[NamedDataset]:
    """Yield the regression tables in `directory`, or the classification tables with class indices as `y`."""
    for path in sorted(directory.glob("*.csv")):
        metadata = json.loads(path.with_suffix(".json").read_bytes())
        X = pd.read_csv(path, dtype=dict.fromkeys(metadata["categorical"], str), keep_default_na=False, na_values=[""])
        target = X.pop(metadata["target"])
        is_regression_table = metadata.get("task") == "regression"
        if len(X) < MIN_ROW_COUNT or is_regression_table != regression:
            continue
        if regression:
            y = target.to_numpy(float)
        else:
            y, _ = target.astype(str).factorize(sort=True)
        yield NamedDataset(path.stem, X, y)


def encode_features(model_name: str, X: pd.DataFrame) -> pd.DataFrame:
    return pd.get_dummies(X) if model_name in ONE_HOT_MODEL_NAMES else X


def report_tree_accuracy(directory: Path) -> None:
    """Print each tree's accuracy in percent and mean leaf count. The last row's leaf count is a geometric mean."""
    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0)
    accuracies_by_dataset = []
    leaf_counts_by_dataset = []
    print_header("Table", "Rows", *TREE_BY_NAME)
    for dataset in iter_datasets(directory, regression=False):
        accuracies = []
        leaf_counts = []
        cells = []
        for model_name, model in TREE_BY_NAME.items():
            X = encode_features(model_name, dataset.X)
            cv_results = cross_validate(model, X, dataset.y, cv=cv, return_estimator=True, error_score="raise")
            accuracy = 100 * cv_results["test_score"].mean()
            leaf_count = np.mean([fold_model.get_n_leaves() for fold_model in cv_results["estimator"]])
            accuracies.append(accuracy)
            leaf_counts.append(leaf_count)
            cells.append(f"{accuracy:.1f} ({leaf_count:.0f})")
        print_row(dataset.name, f"{len(dataset.X):,}", *cells)
        accuracies_by_dataset.append(accuracies)
        leaf_counts_by_dataset.append(leaf_counts)

    mean_accuracies = np.mean(accuracies_by_dataset, axis=0)
    mean_leaf_counts = np.exp(np.log(leaf_counts_by_dataset).mean(axis=0))
    means = zip(mean_accuracies, mean_leaf_counts, strict=True)
    print_row("**Mean**", "", *(f"**{accuracy:.1f} ({leaf_count:.1f})**" for accuracy, leaf_count in means))


def make_ensembles(task: Literal["Classifier", "Regressor"]) -> dict[str, Any]:
    """Return, by name, forests of 100 trees and boosters with 100 iterations, learning rate 0.1 and 31 leaves."""
    shared_params = {"n_estimators": 100, "random_state": 0, "n_jobs": 1}
    xgboost_params = {"learning_rate": 0.1, "max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}
    return {
        "Forest": getattr(triarbor, f"RandomForest{task}")(**shared_params),
        "scikit-learn's forest": getattr(ensemble, f"RandomForest{task}")(**shared_params),
        "Boosting": getattr(triarbor, f"GradientBoosting{task}")(**shared_params, early_stopping=False),
        "scikit-learn's booster": getattr(ensemble, f"HistGradientBoosting{task}")(early_stopping=False),
        "LightGBM": getattr(lightgbm, f"LGBM{task}")(**shared_params, verbose=-1),
        "XGBoost": getattr(xgboost, f"XGB{task}")(**shared_params, **xgboost_params, enable_categorical=True),
    }


def report_ensemble_accuracy(directory: Path) -> None:
    """Print a table of the ensembles' accuracy in percent, and one of their R²."""
    flights = TUNING_TABLES["flights"].load_data()
    flights_sample = NamedDataset("flights", flights.X[:FLIGHTS_ROW_COUNT], flights.y[:FLIGHTS_ROW_COUNT])
    print_score_table(
        make_ensembles("Classifier"),
        [*iter_datasets(directory, regression=False), flights_sample],
        StratifiedKFold(n_splits=5, shuffle=True, random_state=0),
        score_scale=100,
        decimals=1,
        mean_decimals=2,
    )
    print_score_table(
        make_ensembles("Regressor"),
        list(iter_datasets(directory, regression=True)),
        KFold(n_splits=5, shuffle=True, random_state=0),
        score_scale=1,
        decimals=3,
        mean_decimals=3,
    )


def print_score_table(
    model_by_name: dict[str, Any],
    datasets: Iterable[NamedDataset],
    cv: Any,
    *,
    score_scale: int,
    decimals: int,
    mean_decimals: int,
) -> None:
    """Print each model's mean score over the folds of `cv`, times `score_scale`, for each dataset and on average."""
    print_header("Table", *model_by_name)
    scores_by_dataset = []
    for dataset in datasets:
        feature_names = [f"x{index}" for index in range(dataset.X.shape[1])]  # LightGBM rejects some names
        X = dataset.X.set_axis(feature_names, axis=1)
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        scores = []
        for model_name, model in model_by_name.items():
            X_encoded = encode_features(model_name, X)
            fold_scores = cross_val_score(model, X_encoded, dataset.y, cv=cv, n_jobs=2, error_score="raise")
            scores.append(score_scale * fold_scores.mean())
        print_row(dataset.name, *(f"{score:.{decimals}f}" for score in scores))
        scores_by_dataset.append(scores)
    print_row("**Mean**", *(f"**{score:.{mean_decimals}f}**" for score in np.mean(scores_by_dataset, axis=0)))


def main(directory: Path, report_names: list[str]) -> None:
    warnings.filterwarnings("ignore", "The least populated class")
    report_by_name = {"trees": report_tree_accuracy, "ensembles": report_ensemble_accuracy}
    for name in report_names or report_by_name:
        report_by_name[name](directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
