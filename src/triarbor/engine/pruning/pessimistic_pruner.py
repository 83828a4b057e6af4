"""C4.5's pessimistic pruning with subtree raising: the Python interface to its kernel."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from triarbor.engine.preprocessing.matrix import as_matrix
from triarbor.engine.pruning.linked_tree import build_tree
from triarbor.engine.pruning.pessimistic import compute_added_errors
from triarbor.engine.pruning.pessimistic_kernel import NEEDS_FRAMES, NEEDS_NODES, NEEDS_ROWS, PruningInput, run_frames
from triarbor.engine.pruning.pessimistic_workspace import (
    ESTIMATE_ERRORS,
    PRUNE_SUBTREE,
    PruningWorkspace,
    create_workspace,
)
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


class PessimisticPruner(NamedTuple):
    """Prunes a classification tree by the upper confidence limits of its leaves' errors.

    In its methods, `X` has shape (n_samples, n_features) and `y` holds the class indices. `sample_indices` selects the
    rows to use, and `weights` has one weight per selected row.
    """

    confidence: float
    max_branch_count: int  # of any split, empty branches included
    has_complete_data: bool  # no value of X is missing

    @property
    def z(self) -> float:
        """The standard normal quantile of `1 - confidence`."""
        return NormalDist().inv_cdf(1 - self.confidence)

    def prune_tree(
        self, tree: Tree, X: Array, y: Array, sample_indices: Array, weights: Array, executor: Executor
    ) -> Tree:
        """Return `tree` pruned on the selected rows, with its node statistics recomputed from them."""
        workspace = self._run_task(PRUNE_SUBTREE, tree, X, y, sample_indices, weights, executor)
        nodes = workspace.nodes[: workspace.state["n_nodes"][0]]
        class_weights = workspace.class_weights
        del workspace  # frees the row buffer before the tree is allocated
        return build_tree(nodes, class_weights)

    def estimate_errors(
        self, tree: Tree, X: Array, y: Array, sample_indices: Array, weights: Array, executor: Executor
    ) -> float:
        """Return the estimated errors of `tree` if the selected rows were its training rows."""
        workspace = self._run_task(ESTIMATE_ERRORS, tree, X, y, sample_indices, weights, executor)
        return float(workspace.state["estimated_errors"][0])

    def sum_leaf_estimates(self, tree: Tree) -> float:
        """Return the estimated errors of `tree`, from the class weights that its leaves store."""
        class_weights = tree.value[tree.is_leaf]
        leaf_weights = class_weights.sum(axis=1)
        leaf_errors = leaf_weights - class_weights.max(axis=1)
        z = self.z
        estimates = (
            errors + compute_added_errors(weight, errors, self.confidence, z)
            for weight, errors in zip(leaf_weights.tolist(), leaf_errors.tolist(), strict=True)
        )
        return float(sum(estimates))

    def _run_task(
        self, task: int, tree: Tree, X: Array, y: Array, sample_indices: Array, weights: Array, executor: Executor
    ) -> PruningWorkspace:
        """Run `task`, PRUNE_SUBTREE or ESTIMATE_ERRORS, from the root to completion, and return the workspace."""
        data = PruningInput(
            matrix=as_matrix(X),
            y=y,
            # An incremental estimate starts from the node statistics, which only PRUNE_SUBTREE computes.
            is_incremental=self.has_complete_data and task == PRUNE_SUBTREE,
            confidence=self.confidence,
            z=self.z,
        )
        workspace = create_workspace(task, tree, sample_indices, weights, self.max_branch_count)
        while workspace.state["n_frames"][0]:
            status = run_frames(workspace, data)
            if status == NEEDS_FRAMES:
                workspace = workspace._replace(frames=_double_length(workspace.frames))
            elif status == NEEDS_NODES:
                workspace = workspace._replace(
                    nodes=_double_length(workspace.nodes), class_weights=_double_length(workspace.class_weights)
                )
            elif status == NEEDS_ROWS:
                workspace = workspace._replace(rows=_double_length(workspace.rows))
            executor.report_progress(f"pruning {tree.node_count:,} nodes")
        return workspace


def _double_length(array: Array) -> Array:
    return np.concatenate([array, array])
