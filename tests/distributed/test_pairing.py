"""The rows of X, y and sample_weight are paired by position, not by index or partition."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed_support import fit_clone
from sklearn.base import clone
from support import assert_same_tree

from triarbor import CARTClassifier, InputError, RandomForestClassifier

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.mark.parametrize("model", [CARTClassifier(cv=2), RandomForestClassifier(n_estimators=3)], ids=repr)
def test_rows_are_paired_across_different_partitions(model, tmp_path):
    pd.DataFrame({"x": range(6000)}).to_csv(tmp_path / "X.csv", index=False)
    pd.DataFrame({"y": (np.arange(6000) >= 3000).astype(int)}).to_csv(tmp_path / "y.csv", index=False)
    X = dd.read_csv(tmp_path / "X.csv", blocksize=9_000)
    y = dd.read_csv(tmp_path / "y.csv")["y"]
    assert X.npartitions == 3
    assert y.npartitions == 1
    fitted_model = clone(model).fit(X, y)
    assert fitted_model.predict(pd.DataFrame({"x": [2990, 3010]})).tolist() == [0, 1]
    assert fitted_model.score(X, y) > 0.999


def test_rows_are_paired_regardless_of_index():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.arange(200.0), "y": np.arange(200) >= 80, "weight": rng.integers(1, 4, 200)})
    dask_frame = dd.from_pandas(frame, 3)
    X = dask_frame[["x"]]
    model = CARTClassifier(pruning="none")
    expected = fit_clone(model, frame, is_weighted=True)

    # A lambda is pickled by value. The workers could not import a function from this module.
    y_with_reversed_index = dask_frame["y"].map_partitions(lambda partition: partition.set_axis(partition.index[::-1]))
    assert_same_tree(clone(model).fit(X, y_with_reversed_index, dask_frame["weight"]), expected)

    frame_with_permuted_index = dd.from_pandas(frame.set_axis(rng.permutation(200)), 4, sort=False)
    repartitioned_weights = frame_with_permuted_index["weight"].repartition(npartitions=2)
    assert_same_tree(clone(model).fit(X, frame_with_permuted_index["y"], repartitioned_weights), expected)

    assert_same_tree(fit_clone(model, dask_frame.shuffle("weight"), is_weighted=True), expected)


def test_arrays_with_unknown_chunk_sizes_are_paired():
    X = da.from_array(np.arange(200.0)[:, None], chunks=70)
    y = da.from_array(np.arange(200) >= 80, chunks=45)
    # A lazy mask makes the chunk sizes unknown, even if it selects every row.
    model = CARTClassifier(pruning="none").fit(X[X[:, 0] >= 0], y[y | True])
    assert model.tree_.n_node_samples.tolist() == [200, 80, 120]


def test_unequal_lengths_are_rejected():
    dask_frame = dd.from_pandas(pd.DataFrame({"x": range(100), "y": np.arange(100) % 2}), 2)
    X = dask_frame[["x"]]
    y = dask_frame["y"]
    is_selected = dask_frame["x"] < 90
    with pytest.raises(InputError, match="X has 100 rows but y has 90"):
        CARTClassifier().fit(X, y[is_selected])
    with pytest.raises(InputError, match="X has 90 rows but y has 100"):
        RandomForestClassifier().fit(X[is_selected], y)
