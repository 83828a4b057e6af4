"""The outputs that each node of an ensemble adds to the raw predictions of the rows that stop there."""

import numpy as np

from triarbor.engine.compiler.jit import kernel
from triarbor.model.sparse_rows import SparseRows
from triarbor.utils.arrays import Array, BoolArray, Float64Array, Int64Array, concatenate_ranges


class DenseOutputs:
    """Node outputs in one array of shape (n_nodes, n_outputs_per_tree), over the nodes of all trees."""

    def __init__(self, outputs: Array) -> None:
        self._outputs = outputs

    def add_leaves(
        self, node_ids: Int64Array, is_fractional: BoolArray, first_outputs: Int64Array, predictions: Float64Array
    ) -> None:
        """Add the outputs of `node_ids`, of shape (n_trees, n_rows), to `predictions`, of shape (n_rows, n_outputs).

        Tree i writes from column `first_outputs[i]`. Nodes marked in `is_fractional` are left to `add_fractions`.
        """
        _add_dense_outputs(node_ids, is_fractional, self._outputs, first_outputs, predictions)

    def add_fractions(
        self, row_indices: Int64Array, node_ids: Int64Array, fractions: Float64Array, predictions: Float64Array
    ) -> None:
        """Add a fraction of each node's outputs to a row of `predictions`. `row_indices` is sorted."""
        starts = np.flatnonzero(np.diff(row_indices, prepend=-1))
        predictions[row_indices[starts]] += np.add.reduceat(self._outputs[node_ids] * fractions[:, None], starts)


class SparseOutputs:
    """The interface of `DenseOutputs`, for forests with many classes. Every tree writes from column 0."""

    def __init__(self, outputs: SparseRows) -> None:
        self._outputs = outputs
        self._offsets = np.append(0, outputs.entry_counts.cumsum(dtype=np.int64))

    def add_leaves(
        self, node_ids: Int64Array, is_fractional: BoolArray, first_outputs: Int64Array, predictions: Float64Array
    ) -> None:
        _add_sparse_outputs(
            node_ids, is_fractional, self._offsets, self._outputs.column_indices, self._outputs.values, predictions
        )

    def add_fractions(
        self, row_indices: Int64Array, node_ids: Int64Array, fractions: Float64Array, predictions: Float64Array
    ) -> None:
        entry_counts = self._outputs.entry_counts[node_ids].astype(np.int64)
        entries = concatenate_ranges(self._offsets[node_ids], entry_counts)
        indices = (row_indices.repeat(entry_counts), self._outputs.column_indices[entries])
        np.add.at(predictions, indices, self._outputs.values[entries] * fractions.repeat(entry_counts))


NodeOutputs = DenseOutputs | SparseOutputs


@kernel
def _add_dense_outputs(
    node_ids: Int64Array, is_fractional: BoolArray, outputs: Array, first_outputs: Int64Array, predictions: Float64Array
) -> None:
    """Add to `predictions`; see `DenseOutputs.add_leaves`. `is_fractional` has shape (n_nodes,), or is empty."""
    output_count = outputs.shape[1]
    flat_outputs = outputs.reshape(-1)
    row_stride = predictions.shape[1]
    for tree_index in range(len(node_ids)):
        tree_node_ids = node_ids[tree_index]
        flat_predictions = predictions.reshape(-1)[first_outputs[tree_index] :]
        for output in range(output_count):
            for row in range(len(tree_node_ids)):
                node_id = tree_node_ids[row]
                if not (len(is_fractional) and is_fractional[node_id]):
                    flat_predictions[row * row_stride + output] += flat_outputs[node_id * output_count + output]


@kernel
def _add_sparse_outputs(
    node_ids: Int64Array,
    is_fractional: BoolArray,
    offsets: Int64Array,
    class_indices: Array,
    probabilities: Array,
    predictions: Float64Array,
) -> None:
    """Add to `predictions`. Node i has entries `offsets[i]:offsets[i + 1]` of `class_indices` and `probabilities`."""
    for tree_index in range(len(node_ids)):
        tree_node_ids = node_ids[tree_index]
        for row in range(len(tree_node_ids)):
            node_id = tree_node_ids[row]
            if len(is_fractional) and is_fractional[node_id]:
                continue
            row_predictions = predictions[row]
            for entry in range(offsets[node_id], offsets[node_id + 1]):
                row_predictions[class_indices[entry]] += probabilities[entry]
