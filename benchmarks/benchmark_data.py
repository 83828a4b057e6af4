"""The container of a training set and a test set, and the synthetic datasets of the benchmarks."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

TEST_ROW_COUNT = 20_000
DISCRETIZATION_BIN_COUNT = 5
NUMERIC_DTYPE_KINDS = "fiub"


class BenchmarkData(NamedTuple):
    """A training set and a test set. `X` and `X_test` are arrays or data frames."""

    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    sample_weight: np.ndarray | None = None  # of the training rows

    def transform_features(self, transform: Callable[[Any], Any]) -> "BenchmarkData":
        return self._replace(X=transform(self.X), X_test=transform(self.X_test))

    def encode_ordinal(self) -> "BenchmarkData":
        """Return the features as arrays, with text as ordinal codes. A missing category has the code -1."""
        if isinstance(self.X, np.ndarray):
            return self
        frames = [X if isinstance(X, pd.DataFrame) else X.to_pandas() for X in (self.X, self.X_test)]
        X_encoded = np.ascontiguousarray(pd.concat(frames).apply(_encode_column), np.float64)
        train_row_count = len(self.y)
        return self._replace(X=X_encoded[:train_row_count], X_test=X_encoded[train_row_count:])

    def limit_training_rows(self, max_row_count: int) -> "BenchmarkData":
        return self._replace(X=self.X[:max_row_count], y=self.y[:max_row_count])

    def discretize(self) -> "BenchmarkData":
        """Return data frames of text only: numbers become quantile bins, and a missing value becomes a category."""
        X_text = pd.concat([self.X, self.X_test], ignore_index=True).apply(_discretize_column)
        train_row_count = len(self.y)
        return self._replace(X=X_text[:train_row_count], X_test=X_text[train_row_count:])


def get_text_column_names(frame: pd.DataFrame) -> list[str]:
    return [name for name, dtype in frame.dtypes.items() if dtype.kind not in NUMERIC_DTYPE_KINDS]


def _discretize_column(column: pd.Series) -> pd.Series:
    if column.dtype.kind in NUMERIC_DTYPE_KINDS and column.nunique() > DISCRETIZATION_BIN_COUNT:
        column = pd.qcut(column, DISCRETIZATION_BIN_COUNT, labels=False, duplicates="drop")
    codes, _ = column.factorize(sort=True)
    return "c" + pd.Series(codes).astype(str)


def _encode_column(column: pd.Series) -> Any:
    if column.dtype.kind in NUMERIC_DTYPE_KINDS:
        return column
    codes, _ = column.factorize(sort=True)
    return codes


def split_train_test(X: Any, y: np.ndarray) -> BenchmarkData:
    """Use the first `TEST_ROW_COUNT` rows as the test set, but at most a fifth of a data frame.

    Arrays are generated with `TEST_ROW_COUNT` additional rows.
    """
    test_row_count = TEST_ROW_COUNT
    if isinstance(X, pd.DataFrame):
        test_row_count = min(TEST_ROW_COUNT, len(y) // 5)
    return BenchmarkData(
        X=X[test_row_count:], y=y[test_row_count:], X_test=X[:test_row_count], y_test=y[:test_row_count]
    )


@cache
def make_classification_data(n_classes: int = 2, n_rows: int = 200_000, n_features: int = 20) -> BenchmarkData:
    """Return synthetic classification data with `n_rows` training rows."""
    X, y = make_classification(
        n_rows + TEST_ROW_COUNT, n_features, n_informative=10, n_classes=n_classes, random_state=0
    )
    return split_train_test(X, y)


@cache
def make_regression_data(n_rows: int = 200_000) -> BenchmarkData:
    """Return synthetic regression data with `n_rows` training rows."""
    X, y = make_friedman1(n_rows + TEST_ROW_COUNT, n_features=20, noise=1.0, random_state=0)
    return split_train_test(X, y)


def make_wide_data() -> BenchmarkData:
    return make_classification_data(n_rows=5_000, n_features=2_000)


def make_medium_data() -> BenchmarkData:
    return make_classification_data(n_rows=50_000)


def make_data_with_missing_values() -> BenchmarkData:
    def mask_values(X: np.ndarray) -> np.ndarray:
        is_missing = np.random.default_rng(0).random(X.shape) < 0.3
        return np.where(is_missing, np.nan, X)

    return make_medium_data().transform_features(mask_values)


def make_weighted_data() -> BenchmarkData:
    data = make_medium_data()
    return data._replace(sample_weight=np.random.default_rng(0).random(len(data.y)) + 0.5)


def make_sorted_redundant_data() -> BenchmarkData:
    """Return data sorted by its first feature, with five constant features and five that duplicate others."""
    data = make_medium_data().transform_features(lambda X: np.column_stack([X, np.ones((len(X), 5)), X[:, :5]]))
    row_order = data.X[:, 0].argsort()
    return data._replace(X=data.X[row_order], y=data.y[row_order])


def make_discrete_data() -> BenchmarkData:
    return make_medium_data().transform_features(np.rint)


def make_text_data() -> BenchmarkData:
    return make_discrete_data().transform_features(lambda X: pd.DataFrame(X.astype(int)).astype(str))


def make_high_cardinality_data() -> BenchmarkData:
    """Return data whose target depends on one numeric feature and on a text feature with 10,000 categories."""
    row_count = 200_000
    category_count = 10_000
    rng = np.random.default_rng(0)
    codes = rng.integers(category_count, size=row_count)
    X = pd.DataFrame(rng.normal(size=(row_count, 5)))
    category_effects = rng.normal(size=category_count)
    noise = rng.normal(size=row_count) / 2
    y = category_effects[codes] + X[0].to_numpy() + noise > 0
    X = X.assign(category=codes.astype(str)).rename(columns=str)
    return split_train_test(X, y.astype(int))
