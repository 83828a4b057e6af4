"""The predictors of single trees and of ensembles, which divide the rows among threads.

`X` is the encoded feature matrix, of shape (n_rows, n_features).
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from triarbor.engine.prediction.flat_nodes import build_predictor_nodes
from triarbor.engine.prediction.node_outputs import NodeOutputs
from triarbor.engine.prediction.traversal import BLOCK_SIZE, LeafAssignments, apply_trees, iter_distributed_rows
from triarbor.engine.preprocessing.matrix import Matrix, as_matrix
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, BoolArray, Float64Array, Int64Array, compute_offsets
from triarbor.utils.parallel import Executor

# How much fits in the CPU cache.
_MAX_CACHED_VALUES = 1 << 14
_MAX_CACHED_NODES = 1 << 15

_MAX_CONCURRENT_ROWS = 1 << 16  # over all threads, if the trees do not fit in the cache
_MAX_NODE_IDS_PER_CALL = 1 << 17  # trees times rows
_TRAVERSAL_COST = 20  # of one row in one tree, in the executor's unit of table cells


class TreePredictor:
    """Finds the nodes where rows stop in `tree`. The nodes marked in `leaf_mask` are treated as leaves."""

    def __init__(self, tree: Tree, leaf_mask: BoolArray | None = None) -> None:
        if leaf_mask is not None:
            tree = tree.mask_subtrees(leaf_mask)
        self._flat_nodes = build_predictor_nodes(tree, tree.node_count)
        self._root_ids = np.zeros(1, np.int64)

    def apply(self, X: Array, executor: Executor) -> tuple[Int64Array, Int64Array]:
        """Return the node where each row stops, and the indices of the rows that need `iter_fractional_assignments`.

        Raise InfiniteValueError if `X` has an infinite value. Checking during the traversal saves a pass over `X`.
        """
        node_ids = np.empty((1, len(X)), np.int64)
        matrix = as_matrix(X)
        tasks = [
            partial(apply_trees, self._flat_nodes, self._root_ids, matrix, X.shape[1], rows, node_ids, 0)
            for rows in executor.generate_slices(len(X), X.size)
        ]
        executor.run_tasks(tasks, X.size)
        is_fractional = self._flat_nodes.is_fractional
        fractional_rows = is_fractional[node_ids[0]].nonzero()[0] if is_fractional.size else node_ids[0, :0]
        return node_ids[0], fractional_rows

    def iter_fractional_assignments(self, X: Array, sample_indices: Array) -> Iterator[LeafAssignments]:
        """Yield the assignments of the rows `sample_indices` in batches, distributing them fractionally."""
        if not len(sample_indices):
            return iter(())
        return iter_distributed_rows(self._flat_nodes, 0, as_matrix(X), sample_indices)

    def iter_assignments(self, X: Array, executor: Executor) -> Iterator[LeafAssignments]:
        """Yield the assignments of all rows: first of those that stop at one node, then of the fractional ones."""
        node_ids, fractional_rows = self.apply(X, executor)
        undivided_rows = np.arange(len(node_ids))
        if len(fractional_rows):
            undivided_rows = np.delete(undivided_rows, fractional_rows)
        yield LeafAssignments(undivided_rows, node_ids[undivided_rows], np.ones(len(undivided_rows)))
        yield from self.iter_fractional_assignments(X, fractional_rows)

    def compute_node_fractions(self, node_id: int, X: Array, executor: Executor) -> Float64Array:
        """Return the fraction of each row that stops at `node_id`, with shape (n_rows,)."""
        node_ids, fractional_rows = self.apply(X, executor)
        fractions = (node_ids == node_id).astype(float)
        fractions[fractional_rows] = 0
        for assignments in self.iter_fractional_assignments(X, fractional_rows):
            is_at_node = assignments.node_ids == node_id
            fractions[assignments.sample_indices[is_at_node]] = assignments.fractions[is_at_node]
        return fractions


class EnsemblePredictor:
    """Sums the outputs of the concatenated `trees`, which have `node_counts` nodes each, in their order.

    `node_outputs` covers all their nodes. Tree i writes from output `first_outputs[i]`. Only
    forests have fractional rows, and each tree of a forest writes every output.
    """

    def __init__(
        self, trees: Tree, node_counts: Int64Array, node_outputs: NodeOutputs, first_outputs: Int64Array
    ) -> None:
        self._flat_nodes = build_predictor_nodes(trees, int(node_counts.max()))
        self._root_ids = compute_offsets(node_counts)
        self._node_outputs = node_outputs
        self._first_outputs = first_outputs

    def add_raw_predictions(self, raw_predictions: Float64Array, X: Array, executor: Executor) -> None:
        """Add the outputs of every tree to `raw_predictions`, of shape (n_rows, n_outputs)."""
        flat_nodes = self._flat_nodes
        matrix = as_matrix(X)
        n_rows, n_features = X.shape
        # If all the trees fit in the cache, a task's rows should too. Otherwise each tree must serve many rows.
        if len(flat_nodes.compact_nodes) <= _MAX_CACHED_NODES or n_rows <= BLOCK_SIZE:
            rows_per_task = max(_MAX_CACHED_VALUES // n_features, BLOCK_SIZE)
        else:
            rows_per_task = -(-min(n_rows, _MAX_CONCURRENT_ROWS) // executor.n_threads)
        trees_per_call = max(_MAX_NODE_IDS_PER_CALL // min(rows_per_task, n_rows), 1)

        def predict_rows(start: int) -> None:
            rows = slice(start, min(start + rows_per_task, n_rows))
            for first_tree in range(0, len(self._root_ids), trees_per_call):
                root_ids = self._root_ids[first_tree : first_tree + trees_per_call]
                first_outputs = self._first_outputs[first_tree : first_tree + trees_per_call]
                node_ids = np.empty((len(root_ids), rows.stop - start), np.int64)
                apply_trees(flat_nodes, root_ids, matrix, n_features, rows, node_ids, start)
                self._node_outputs.add_leaves(node_ids, flat_nodes.is_fractional, first_outputs, raw_predictions[rows])
                if flat_nodes.is_fractional.size:
                    self._add_fractional_rows(raw_predictions, matrix, root_ids, node_ids, start)
                executor.report_progress(f"predicting row {start + 1:,} of {n_rows:,}")

        total_cost = n_rows * len(self._root_ids) * _TRAVERSAL_COST
        executor.run_tasks([partial(predict_rows, start) for start in range(0, n_rows, rows_per_task)], total_cost)

    def _add_fractional_rows(
        self, raw_predictions: Float64Array, matrix: Matrix, root_ids: Int64Array, node_ids: Int64Array, row_offset: int
    ) -> None:
        """Add the outputs for the rows whose node, `node_ids[tree_index, row - row_offset]`, distributes them."""
        for root_id, tree_node_ids in zip(root_ids, node_ids, strict=True):
            fractional_rows = row_offset + self._flat_nodes.is_fractional[tree_node_ids].nonzero()[0]
            for batch in iter_distributed_rows(self._flat_nodes, root_id, matrix, fractional_rows):
                self._node_outputs.add_fractions(batch.sample_indices, batch.node_ids, batch.fractions, raw_predictions)
