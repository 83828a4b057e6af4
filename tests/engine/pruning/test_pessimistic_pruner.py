"""Pessimistic pruning through the engine's interface."""

import numpy as np
import pytest

from triarbor import C45Classifier
from triarbor.engine.pruning import pessimistic_pruner, pessimistic_workspace
from triarbor.engine.pruning.pessimistic_kernel import NEEDS_FRAMES, NEEDS_NODES, NEEDS_ROWS, run_frames
from triarbor.engine.pruning.pessimistic_pruner import PessimisticPruner
from triarbor.utils.parallel import Executor

ROW_COUNT = 600


def make_problem(missing_fraction):
    """Return an unpruned tree, and the remaining arguments of `prune_tree` and `estimate_errors`."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROW_COUNT, 4))
    y = (X[:, 0] + X[:, 1] + rng.normal(size=ROW_COUNT) > 0).astype(np.int32)
    X[rng.random(X.shape) < missing_fraction] = np.nan
    tree = C45Classifier(pruning="none").fit(X, y).tree_
    return tree, (X, y, np.arange(ROW_COUNT), np.ones(ROW_COUNT), Executor())


def make_pruner(has_complete_data):
    return PessimisticPruner(confidence=0.25, max_branch_count=2, has_complete_data=has_complete_data)


def assert_trees_equal(actual, expected):
    np.testing.assert_array_equal(actual.nodes, expected.nodes)
    np.testing.assert_array_equal(actual.conditions, expected.conditions)
    np.testing.assert_array_equal(actual.value, expected.value)


def test_incremental_estimates_give_the_same_tree():
    tree, arguments = make_problem(missing_fraction=0)
    expected = make_pruner(has_complete_data=False).prune_tree(tree, *arguments)
    assert 1 < expected.node_count < tree.node_count
    assert_trees_equal(make_pruner(has_complete_data=True).prune_tree(tree, *arguments), expected)


@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_the_estimate_on_the_training_rows_is_the_sum_over_the_leaves(missing_fraction):
    tree, arguments = make_problem(missing_fraction)
    pruner = make_pruner(has_complete_data=missing_fraction == 0)
    assert pruner.estimate_errors(tree, *arguments) == pytest.approx(pruner.sum_leaf_estimates(tree))


def test_the_kernel_resumes_after_each_buffer_is_enlarged(monkeypatch):
    tree, arguments = make_problem(missing_fraction=0.2)
    pruner = make_pruner(has_complete_data=False)
    expected = pruner.prune_tree(tree, *arguments)
    statuses = []

    def create_minimal_workspace(*workspace_arguments):
        workspace = pessimistic_workspace.create_workspace(*workspace_arguments)
        return workspace._replace(frames=workspace.frames[:1], rows=workspace.rows[:ROW_COUNT])

    def record_status(workspace, data):
        statuses.append(run_frames(workspace, data))
        return statuses[-1]

    monkeypatch.setattr(pessimistic_pruner, "create_workspace", create_minimal_workspace)
    monkeypatch.setattr(pessimistic_pruner, "run_frames", record_status)
    assert_trees_equal(pruner.prune_tree(tree, *arguments), expected)
    assert {NEEDS_FRAMES, NEEDS_NODES, NEEDS_ROWS} <= set(statuses)
