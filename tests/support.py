"""Generated tables, assertions and a command-line runner that several test files use."""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

from triarbor import (
    C45Classifier,
    CARTClassifier,
    CARTRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    ID3Classifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from triarbor.cli.main import main
from triarbor.model.layout import SPLIT_DTYPE

PROJECT_ROOT = Path(__file__).parent.parent
PENGUINS_PATH = PROJECT_ROOT / "examples" / "penguins.csv"
WEATHER_PATH = PROJECT_ROOT / "examples" / "weather.csv"
TREE_CLASSIFIERS = (ID3Classifier, C45Classifier, CARTClassifier)
TREE_ESTIMATORS = (*TREE_CLASSIFIERS, CARTRegressor)
FORESTS = (RandomForestClassifier, RandomForestRegressor)
BOOSTERS = (GradientBoostingClassifier, GradientBoostingRegressor)

_REPEAT_COUNT = 10


def make_unpruned(estimator_type, **parameters):
    """Return an instance of `estimator_type` with `pruning="none"`."""
    return estimator_type(pruning="none", **parameters)


def load_penguins():
    """Return the features and the species of the penguins example."""
    X = pd.read_csv(PENGUINS_PATH)
    return X.drop(columns="species"), X["species"]


def repeat_rows(x, y):
    """Return a float matrix and a target with each row 10 times. `x` has one value or one list for each row."""
    X = np.array(x, float).reshape(len(y), -1)
    return np.repeat(X, _REPEAT_COUNT, axis=0), np.repeat(y, _REPEAT_COUNT)


def _assign_quantile_classes(signal, class_count):
    """Return class indices that divide `signal` into `class_count` intervals with equally many rows."""
    ranks = signal.argsort().argsort()
    return ranks * class_count // len(signal)


def make_mixed_table(seed, n_rows=400, n_classes=3, missing_fraction=0.0):
    """Return a dataframe with many-valued numeric, few-valued numeric and categorical columns, and a target.

    The target holds class indices, or positive numbers if `n_classes` is 0.
    """
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "continuous": rng.normal(size=n_rows),
            "discrete": rng.integers(0, 8, n_rows).astype(float),
            "color": rng.choice(list("abcde"), n_rows),
            "tied": rng.integers(0, 2 * n_rows, n_rows) / 4,
            "shape": rng.choice(list("xyz"), n_rows),
        }
    )
    terms = [
        X["continuous"],
        X["discrete"] / 2,
        X["color"].isin(["a", "d"]) * 2,
        X["tied"] * 8 / n_rows,
        X["shape"] == "y",
    ]
    coefficients = rng.normal(size=len(terms))
    signal = coefficients @ np.array(terms, float) + rng.normal(size=n_rows)
    y = _assign_quantile_classes(signal, n_classes) if n_classes else np.abs(signal) + 0.1
    return X.mask(rng.random(X.shape) < missing_fraction), y


def make_estimator_table(estimator_type, seed, **options):
    """Return `make_mixed_table` with a numeric target if `estimator_type` is a regressor, or else 3 classes."""
    is_regressor = "Regressor" in estimator_type.__name__
    return make_mixed_table(seed, n_classes=0 if is_regressor else 3, **options)


def predict_outputs(model, X):
    """Return a classifier's probabilities or a regressor's predictions."""
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def assert_same_tree(actual_model, expected_model):
    """Assert that two fitted estimators have equal splits, and node values that are equal up to rounding."""
    actual = actual_model.tree_
    expected = expected_model.tree_
    for field in ("n_children", "n_conditions", "default_branch"):
        np.testing.assert_array_equal(actual.nodes[field], expected.nodes[field])
    for field in ("feature", "kind", "threshold"):
        np.testing.assert_array_equal(actual.conditions[field], expected.conditions[field])
    np.testing.assert_array_equal(actual.categories, expected.categories)
    np.testing.assert_allclose(actual.value, expected.value, rtol=1e-9, atol=1e-9)


def run_cli(*arguments):
    """Run the command line, and return its exit status, its stdout, and its stderr without compilation notices."""
    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    stderr = io.StringIO()
    with redirect_stdout(stdout), redirect_stderr(stderr):
        status = main([str(argument) for argument in arguments])
    stdout.flush()
    stderr_lines = [line for line in stderr.getvalue().splitlines(keepends=True) if "compiling" not in line]
    return status, stdout.buffer.getvalue().decode(), "".join(stderr_lines)


def make_all_types_table(seed, n_rows=500, n_classes=3, missing_fraction=0.12, category_count=5):
    """Return a dataframe with a column of every supported type, and a target that depends on each column.

    The target holds string labels, or positive numbers if `n_classes` is 0. The column "skewed" has up to
    `category_count` categories, with Zipf-distributed frequencies.
    """
    rng = np.random.default_rng(seed)
    X, _ = make_mixed_table(seed, n_rows)
    X["float32"] = rng.normal(size=n_rows).astype(np.float32)
    X["flag"] = pd.array(rng.random(n_rows) < 0.5, "boolean")
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, n_rows), "D")
    X["timestamp"] = pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + pd.to_timedelta(rng.integers(0, 3000, n_rows), "us")
    X["code"] = pd.Categorical(rng.choice([10, 20, 35], n_rows))
    X["skewed"] = [f"s{category_index}" for category_index in rng.zipf(1.5, n_rows) % category_count]
    signal = sum(np.sin(X[name].rank(method="dense", pct=True) * 5) for name in X) + rng.normal(size=n_rows) / 2
    labels = np.array(list("pqrstuvw"))
    y = labels[_assign_quantile_classes(signal, n_classes)] if n_classes else np.exp(signal / 3)
    return X.mask(rng.random(X.shape) < missing_fraction), y


def make_edge_case_rows(trees, seed=99, n_rows=300):
    """Return rows for a model of `make_all_types_table`, with missing values and unseen categories.

    Some values equal a threshold of `trees`, or an adjacent float. One more row at the end has only missing values.
    """
    X, _ = make_all_types_table(seed, n_rows, missing_fraction=0.2, category_count=40)
    rng = np.random.default_rng(seed)
    X.loc[::7, "color"] = "unseen"
    X["code"] = X["code"].astype(float).mask(rng.random(n_rows) < 0.1, 99)

    conditions = np.concatenate([np.empty(0, SPLIT_DTYPE), *(tree.conditions for tree in trees)])
    conditions = conditions[np.isfinite(conditions["threshold"])]
    for feature, name in enumerate(X):
        thresholds = conditions["threshold"][conditions["feature"] == feature]
        if len(thresholds) and X[name].dtype == np.float64:
            values = rng.choice(thresholds, n_rows)
            is_replaced = rng.random(n_rows) < 0.5
            directions = rng.integers(-1, 2, n_rows)
            X[name] = X[name].mask(is_replaced, np.nextafter(values, values + directions))

    all_missing_row = X.iloc[:1].mask(np.ones((1, X.shape[1]), bool))
    return pd.concat([X, all_missing_row], ignore_index=True)
