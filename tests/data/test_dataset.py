"""Reading class labels, and inferring the task from the target."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from triarbor import CARTClassifier
from triarbor.data.dataset import InferredTask, infer_task
from triarbor.data.table import read_column


@pytest.mark.parametrize(
    "y",
    [
        [10, 9],
        [True, False],
        ["b", "a"],
        [2.0, 1.0],
        np.array([2**62 + 1, 2**62]),
        pd.Series(["b", "a"]),
        pd.Series([10, 9], dtype="category"),
        pl.Series(["b", "a"]),
        pa.array([10, 9]),
        pa.chunked_array([["b"], ["a"]]),
    ],
    ids=lambda y: type(y).__name__,
)
def test_class_labels_keep_their_type(y):
    expected = np.asarray(y).tolist()
    model = CARTClassifier().fit([[0], [1]], y)
    actual = model.predict([[0], [1]]).tolist()
    assert model.classes_.tolist() == expected[::-1]
    assert actual == expected
    assert list(map(type, actual)) == list(map(type, expected))


@pytest.mark.parametrize(
    ("values", "supports_regression", "expected"),
    [
        (["a", "b"], True, InferredTask(is_regression=False, distinct_count=None)),
        (list(range(10)) * 2, True, InferredTask(is_regression=False, distinct_count=10)),
        (list(range(11)) * 2, True, InferredTask(is_regression=True, distinct_count=11)),
        (list(range(11)) * 2, False, InferredTask(is_regression=False, distinct_count=11)),
        ([1, 2, 3], False, InferredTask(is_regression=True, distinct_count=3)),
        ([0.5, 1.5] * 2, True, InferredTask(is_regression=True, distinct_count=2)),
    ],
    ids=["text", "few integers", "many integers", "classifier only", "no repeats", "fractions"],
)
def test_infer_task(values, supports_regression, expected):
    assert infer_task(read_column(values, "y"), supports_regression) == expected
