"""Clusters, tables and comparisons for the tests that fit on a Dask cluster."""

from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
from distributed import LocalCluster
from sklearn.base import clone, is_regressor
from support import assert_same_tree, make_all_types_table, predict_outputs

_FIRST_PARTITION_ROWS = 100


def start_loopback_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # even without a dashboard, Dask would bind port 8787
    )


def make_training_frame(model, n_rows=1_200, missing_fraction=0.08):
    """Return features, "y" and "weight" for `model`, ordered so that the first rows lack a class and a category."""
    n_classes = 0 if is_regressor(model) else 3
    X, y = make_all_types_table(2, n_rows, n_classes, missing_fraction, category_count=20)
    weights = np.random.default_rng(0).integers(0, 4, n_rows)
    frame = X[["continuous", "discrete", "color", "day", "skewed"]].assign(y=y, weight=weights)
    is_moved_to_end = (frame["color"] == "a") | (frame["y"] == "q")
    return frame.iloc[is_moved_to_end.argsort(kind="stable")].reset_index(drop=True)


def partition_frame(frame, n_partitions):
    """Return `frame` as a Dask data frame. If it has several partitions, the second is empty."""
    if n_partitions == 1:
        boundaries = [0, len(frame)]
    else:
        later_boundaries = np.linspace(_FIRST_PARTITION_ROWS, len(frame), n_partitions - 1).astype(int)
        boundaries = [0, _FIRST_PARTITION_ROWS, *later_boundaries]
    partitions = [dask.delayed(frame.iloc[start:stop]) for start, stop in pairwise(boundaries)]
    return dd.from_delayed(partitions, meta=frame[:0])


def fit_clone(model, frame, is_weighted=False):
    """Fit a clone of `model` on a pandas or Dask `frame` that has the columns "y" and "weight"."""
    sample_weight = frame["weight"] if is_weighted else None
    return clone(model).fit(frame.drop(columns=["y", "weight"]), frame["y"], sample_weight=sample_weight)


def assert_distributed_fit_matches_local(model, frame, n_partitions, is_weighted=False):
    actual = fit_clone(model, partition_frame(frame, n_partitions), is_weighted)
    expected = fit_clone(model, frame, is_weighted)
    assert actual.model_.schema == expected.model_.schema
    assert_same_tree(actual, expected)
    np.testing.assert_allclose(predict_outputs(actual, frame), predict_outputs(expected, frame), atol=1e-9)
    np.testing.assert_allclose(actual.feature_importances_, expected.feature_importances_, atol=1e-9)
    assert actual.pruning_note_ == expected.pruning_note_
