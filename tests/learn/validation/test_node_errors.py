"""The validation errors of every node, against sums over each row's decision path."""

import numpy as np
import pytest
from support import make_mixed_table, make_unpruned

from triarbor import CARTClassifier, CARTRegressor
from triarbor.data.encoding import encode_table
from triarbor.data.table import read_features
from triarbor.engine.prediction import paths
from triarbor.learn.validation.node_errors import ValidationSet, compute_node_errors
from triarbor.utils.parallel import Executor


def assert_node_errors(estimator, X, y, metric, errors):
    """Compare with the sums of `errors`, of shape (n_rows, n_nodes), over the rows that reach each node."""
    model = estimator.model_
    weights = np.random.default_rng(0).random(len(y))
    validation_set = ValidationSet(encode_table(read_features(X), model.schema), np.asarray(y), weights)
    reaching_weights = estimator.decision_path(X).toarray() * weights[:, None]
    expected_sums = (reaching_weights * errors).sum(axis=0)
    expected = [expected_sums, (reaching_weights * errors**2).sum(axis=0), expected_sums * model.tree.is_leaf]
    np.testing.assert_allclose(compute_node_errors(model, validation_set, metric, Executor()), expected, atol=1e-12)


@pytest.mark.parametrize("loss", [None, [[0, 1, 5], [2, 0, 1], [1, 3, 0]]])
def test_misclassification_errors(loss):
    estimator = make_unpruned(CARTClassifier, loss=loss).fit(*make_mixed_table(0))
    X, y = make_mixed_table(1)
    costs = 1 - np.eye(3) if loss is None else np.array(loss)
    assert_node_errors(estimator, X, y, "error", costs[y][:, estimator.model_.class_indices])


def test_brier_errors():
    estimator = make_unpruned(CARTClassifier).fit(*make_mixed_table(0))
    X, y = make_mixed_table(1)
    differences = np.eye(3)[y][:, None] - estimator.model_.outputs
    assert_node_errors(estimator, X, y, "brier", (differences**2).sum(axis=2))


@pytest.mark.parametrize("nodes_per_batch", [1, 100, 1 << 20])
def test_regression_errors_do_not_depend_on_the_batch_size(nodes_per_batch, monkeypatch):
    monkeypatch.setattr(paths, "_NODES_PER_BATCH", nodes_per_batch)
    estimator = make_unpruned(CARTRegressor).fit(*make_mixed_table(0, n_classes=0))
    X, y = make_mixed_table(1, n_classes=0)
    errors = (np.asarray(y)[:, None] - estimator.model_.predictions) ** 2
    assert_node_errors(estimator, X, y, "squared_error", errors)
