"""The codes of a binned search against `np.searchsorted`."""

import numpy as np
import pytest

from triarbor.engine import bin_features
from triarbor.utils.parallel import Executor


@pytest.mark.parametrize("n_threads", [1, 5])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_code_counts_the_thresholds_below_the_value(order, dtype, n_threads):
    rng = np.random.default_rng(0)
    X = rng.integers(-10, 520, (30_000, 5)) / 2  # half of the values equal a threshold
    X[:, 4] = rng.integers(0, 255, len(X))
    X[rng.random(X.shape) < 0.1] = np.nan
    X = X.astype(dtype)
    thresholds = [np.arange(count, dtype=float) for count in (0, 1, 37, 254)]
    row_blocks = [np.asarray(block, order=order) for block in np.split(X, [29_001])]
    with Executor(n_threads) as executor:
        codes = bin_features(row_blocks, [*thresholds, None], [None] * 4 + [255], executor).bin_codes

    for feature, feature_thresholds in enumerate(thresholds):
        values = X[:, feature]
        expected = np.where(np.isnan(values), len(feature_thresholds) + 1, feature_thresholds.searchsorted(values))
        np.testing.assert_array_equal(codes[feature], expected)
    np.testing.assert_array_equal(codes[4], np.nan_to_num(X[:, 4], nan=255))
