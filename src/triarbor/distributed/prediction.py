"""Predictions for a Dask table, as a lazy Dask collection with the same partitions."""

from collections.abc import Callable
from datetime import date, time, timedelta
from functools import partial
from typing import Any

import dask
import numpy as np
import pandas as pd
import pyarrow
from dask.delayed import Delayed

from triarbor.utils.arrays import Array

PredictFunction = Callable[[Any], Array]


def predict_lazily(predict: PredictFunction, X: Any, empty_output: Array, class_labels: list[Any]) -> Any:
    """Return a Dask array, series or data frame that applies `predict` to each partition of `X`.

    `empty_output` is the result of `predict` for no rows, of shape (0,) or (0, n_classes). `class_labels` is empty for
    regression.
    """
    # As a delayed value, the model is in the task graph once, not once per partition.
    delayed_predict = dask.delayed(partial(_predict_unless_empty, predict, empty_output), traverse=False)
    if hasattr(X, "chunks"):
        return _predict_dask_array(delayed_predict, X, empty_output)
    dtype = _get_label_dtype(class_labels) if empty_output.dtype.kind in "OU" else None
    meta = _to_pandas(empty_output, X._meta.index, class_labels, dtype)
    predict_frame = partial(_predict_frame, class_labels, dtype)
    return X.map_partitions(predict_frame, delayed_predict, meta=meta, enforce_metadata=False)


def _predict_dask_array(delayed_predict: Delayed, X: Any, empty_output: Array) -> Any:
    X = X.rechunk({1: -1})  # each block needs all the features
    predict_blocks = partial(X.map_blocks, _predict_block, delayed_predict, meta=empty_output, dtype=empty_output.dtype)
    if empty_output.ndim == 1:
        return predict_blocks(drop_axis=1)
    return predict_blocks(chunks=(X.chunks[0], empty_output.shape[1:]))


def _get_label_dtype(class_labels: list[Any]) -> Any:
    """Return a pandas dtype for `class_labels`, or None. Dask cannot infer a Parquet type from the object dtype."""
    label = class_labels[0]
    if isinstance(label, str):
        return pd.StringDtype()
    if isinstance(label, date | time | timedelta):
        return pd.ArrowDtype(pyarrow.scalar(label).type)
    return None


def _predict_unless_empty(predict: PredictFunction, empty_output: Array, X: Any) -> Array:
    return np.asarray(predict(X)) if len(X) else empty_output


def _predict_block(X: Array, predict: PredictFunction) -> Array:
    return predict(X)


def _predict_frame(class_labels: list[Any], dtype: Any, frame: Any, predict: PredictFunction) -> Any:
    return _to_pandas(predict(frame), frame.index, class_labels, dtype)


def _to_pandas(outputs: Array, index: Any, class_labels: list[Any], dtype: Any) -> Any:
    """Return probabilities as a data frame with a column per class, and predictions as a series of `dtype`."""
    if outputs.ndim == 2:
        return pd.DataFrame(outputs, index=index, columns=class_labels)
    return pd.Series(outputs, index=index, dtype=dtype, name="prediction")
