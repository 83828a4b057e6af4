"""The distributed split search is exact, although its first pass uses coarse bins."""

import dask
import dask.array as da
import numpy as np
import pytest
from sklearn.base import clone
from support import assert_same_tree, make_mixed_table, predict_outputs

from triarbor import C45Classifier, CARTClassifier, CARTRegressor

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.mark.parametrize(
    ("model", "n_classes", "missing_fraction"),
    [
        (C45Classifier(), 2, 0),
        (CARTClassifier(pruning="none"), 2, 0.05),
        (CARTRegressor(pruning="none", max_depth=6), 0, 0.05),
    ],
    ids=repr,
)
def test_arrays_with_many_values_per_coarse_bin_match_local_fit(model, n_classes, missing_fraction):
    frame, y = make_mixed_table(0, 30_000, n_classes, missing_fraction)
    X = frame.select_dtypes("number").to_numpy()
    dask_X = da.from_array(X, chunks=(11_000, 2))
    dask_y = da.from_array(np.asarray(y), chunks=7_000)
    with dask.config.set({"triarbor.hand-off-rows": 8_000, "triarbor.detail-rows": 300}):
        actual = clone(model).fit(dask_X, dask_y)
    expected = clone(model).fit(X, y)
    assert_same_tree(actual, expected)
    np.testing.assert_allclose(predict_outputs(actual, dask_X).compute(), predict_outputs(expected, X), atol=1e-9)
