"""The memory of a fit: on a tall, narrow table, where the buffers per row matter most, and with many classes."""

import tracemalloc

import numpy as np
import pytest

from triarbor import C45Classifier, CARTClassifier

N_ROWS = 200_000


def measure_peak_bytes(model, X, y):
    model.fit(X, y)  # compiles
    tracemalloc.start()
    try:
        model.fit(X, y)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("estimator_class", [CARTClassifier, C45Classifier])
def test_an_unweighted_fit_needs_few_bytes_per_row(estimator_class):
    model = estimator_class(pruning="none", max_depth=4, n_jobs=1)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_ROWS, 2))
    y = (X.sum(axis=1) > rng.normal(size=N_ROWS)).astype(np.int8)
    peak_bytes = measure_peak_bytes(model, X, y)
    assert peak_bytes / N_ROWS < 72


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_tree_of_many_classes_is_not_held_twice(n_jobs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 4))
    y = rng.integers(100, size=20_000)
    model = CARTClassifier(pruning="none", max_surrogates=0, n_jobs=n_jobs)
    peak_bytes = measure_peak_bytes(model, X, y)
    assert peak_bytes < (1.6 if n_jobs == 1 else 2.2) * model.tree_.value.nbytes
    np.testing.assert_array_equal(model.predict(X), y)
    np.testing.assert_array_equal(model.tree_.value.sum(axis=1), model.tree_.n_node_samples)
