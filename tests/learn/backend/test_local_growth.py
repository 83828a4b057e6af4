"""Growth in memory with `max_leaf_nodes`."""

import numpy as np
import pytest
from support import make_unpruned

from triarbor import CARTRegressor
from triarbor.engine.growth.best_first import prune_best_first
from triarbor.model import limits


@pytest.mark.parametrize("max_leaf_nodes", [2, 7, 40])
def test_max_leaf_nodes_keeps_the_best_first_splits_and_grows_no_others(monkeypatch, max_leaf_nodes):
    """On a checkerboard target, a split with little gain precedes many with high gain."""
    X = np.random.default_rng(max_leaf_nodes).random((3_000, 2))
    y = (X * 8).astype(int).sum(axis=1) % 2 + X[:, 0] / 100
    full_tree = make_unpruned(CARTRegressor).fit(X, y).model_.tree
    expected = prune_best_first(full_tree, max_leaf_nodes - 1)

    monkeypatch.setattr(limits, "MAX_NODES", 2 * max_leaf_nodes)  # growing any further node raises InputError
    monkeypatch.setattr(limits, "MAX_NODES_PER_ROW", 0)
    actual = make_unpruned(CARTRegressor, max_leaf_nodes=max_leaf_nodes).fit(X, y).model_.tree
    np.testing.assert_allclose(actual.value, expected.value)
    assert actual.n_leaves == max_leaf_nodes
