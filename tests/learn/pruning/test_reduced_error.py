"""Reduced-error pruning."""

import numpy as np
import pytest
from sklearn.base import is_regressor
from support import TREE_ESTIMATORS, make_estimator_table, make_unpruned


def compute_errors(model, y, predictions):
    """Return the squared errors if `model` is a regressor, and otherwise a mask of the misclassifications."""
    return (y - predictions) ** 2 if is_regressor(model) else y != predictions


def compute_min_subtree_error(model, X, y):
    """Return the lowest total error on `X` and `y` of any pruning of the tree of `model`."""
    tree = model.tree_
    is_on_path = model.decision_path(X).toarray()  # (n_samples, n_nodes)
    errors = compute_errors(model, y[:, None], model.model_.predictions)  # (n_samples, n_nodes)
    min_errors = (errors * is_on_path).sum(axis=0).astype(float)
    for node_id in reversed(np.flatnonzero(~tree.is_leaf)):
        child_ids = list(tree.children(node_id))
        stops_at_node = is_on_path[:, node_id] - is_on_path[:, child_ids].sum(axis=1)
        subtree_error = min_errors[child_ids].sum() + errors[:, node_id] @ stops_at_node
        min_errors[node_id] = min(min_errors[node_id], subtree_error)
    return min_errors[0]


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_the_pruned_tree_has_the_lowest_validation_error(estimator):
    X, y = make_estimator_table(estimator, 0, n_rows=1200)
    X_train, X_val = X[:600], X[600:]
    y_train, y_val = y[:600], y[600:]
    unpruned = make_unpruned(estimator).fit(X_train, y_train)
    pruned = estimator(pruning="reduced_error").fit(X_train, y_train, X_val=X_val, y_val=y_val)
    assert 1 < pruned.tree_.n_leaves < unpruned.tree_.n_leaves
    actual_error = compute_errors(pruned, y_val, pruned.predict(X_val)).sum()
    assert actual_error == pytest.approx(compute_min_subtree_error(unpruned, X_val, y_val))


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_validation_fraction_is_held_out(estimator):
    X, y = make_estimator_table(estimator, 0, n_rows=400, missing_fraction=0.1)
    unpruned = make_unpruned(estimator).fit(X, y)
    pruned = estimator(pruning="reduced_error", validation_fraction=0.3).fit(X, y)
    assert pruned.tree_.n_node_samples[0] == pytest.approx(280, abs=3)
    assert 1 < pruned.tree_.n_leaves < unpruned.tree_.n_leaves / 2
