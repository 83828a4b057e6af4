"""Predicting with any kind of model. `X` is always encoded by the model's schema."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from triarbor.engine import (
    DenseOutputs,
    EnsemblePredictor,
    InfiniteValueError,
    LeafAssignments,
    NodeOutputs,
    SparseOutputs,
    TreePredictor,
)
from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble
from triarbor.model.packing import concatenate_packed_trees
from triarbor.model.rule_set import RuleSet
from triarbor.model.sparse_rows import SparseRows
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MAX_BLOCK_CELLS = 1 << 23  # rows times classes


class ModelPredictor(ABC):
    """A model, with its cached lookup tables. Every method raises InfiniteValueError if `X` has an infinity."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __reduce__(self) -> tuple[Any, ...]:
        return make_predictor, (self.model,)  # the tables are rebuilt from the validated model

    @abstractmethod
    def predict_outputs(self, X: Array, executor: Executor) -> Array:
        """Return the class probabilities of each row, or for regression one column of predictions."""

    @abstractmethod
    def apply(self, X: Array, executor: Executor) -> Array:
        """Return the id of the node, or the index of the rule, that predicts each row."""

    def predict(self, X: Array, executor: Executor) -> Array:
        """Return each row's class label or regression value. Rows are processed in blocks, to bound memory."""
        classes = self.model.classes
        block_size = _MAX_BLOCK_CELLS // (1 if classes is None else len(classes))
        if len(X) <= block_size:
            return self.model.decode_predictions(self.predict_outputs(X, executor))
        starts = range(0, len(X), block_size)
        return np.concatenate([self.predict(X[start : start + block_size], executor) for start in starts])


def make_predictor(model: Model) -> ModelPredictor:
    if isinstance(model, Ensemble):
        return EnsembleModelPredictor(model)
    if isinstance(model, RuleSet):
        return _RuleSetPredictor(model)
    return TreeModelPredictor(model)


class _RuleSetPredictor(ModelPredictor):
    model: RuleSet

    def predict_outputs(self, X: Array, executor: Executor) -> Array:
        return np.asarray(self.model.outputs[self.apply(X, executor)])

    def apply(self, X: Array, executor: Executor) -> Array:
        if np.isinf(X).any():
            raise InfiniteValueError
        return self.model.find_first_matches(X)


class EnsembleModelPredictor(ModelPredictor):
    model: Ensemble

    @cached_property
    def _predictor(self) -> EnsemblePredictor:
        model = self.model
        first_outputs = np.array([model.get_first_output(tree_index) for tree_index in range(len(model.trees))])
        packed_trees, node_counts = concatenate_packed_trees(model.trees)
        outputs: NodeOutputs
        if isinstance(packed_trees.value, SparseRows):
            outputs = SparseOutputs(packed_trees.value.normalize_rows())
            trees = packed_trees.unpack_splits(node_counts)
        else:
            trees = replace(packed_trees.unpack_splits(node_counts), value=packed_trees.value.astype(np.float64))
            outputs = DenseOutputs(model.make_tree_model(trees).outputs)
        return EnsemblePredictor(trees, node_counts, outputs, first_outputs)

    def predict_raw(self, X: Array, executor: Executor) -> Array:
        """Return the baseline plus the sum of the trees, before the inverse link, of shape (n_rows, n_outputs)."""
        raw_predictions = np.tile(self.model.baseline_prediction, (len(X), 1))
        self._predictor.add_raw_predictions(raw_predictions, X, executor)
        return raw_predictions

    def predict_outputs(self, X: Array, executor: Executor) -> Array:
        return self.model.apply_inverse_link(self.predict_raw(X, executor))

    def apply(self, X: Array, executor: Executor) -> Array:
        """Return the node ids, of shape (n_rows, n_trees)."""
        predictors = map(TreeModelPredictor, self.model.tree_models)
        return np.column_stack([predictor.apply(X, executor) for predictor in predictors])

    def iter_staged_raw(self, X: Array) -> Iterator[Array]:
        """Yield the raw predictions after each boosting iteration."""
        raw_predictions = np.tile(self.model.baseline_prediction, (len(X), 1))
        last_output = len(self.model.baseline_prediction) - 1
        for tree_index, tree_model in enumerate(self.model.tree_models):
            output_index = self.model.get_first_output(tree_index)
            raw_predictions[:, output_index] += TreeModelPredictor(tree_model).predict(X, Executor())
            if output_index == last_output:
                yield raw_predictions.copy()


class TreeModelPredictor(ModelPredictor):
    """Predicts with one tree. C4.5 distributes a row with a missing value over leaves, and averages their outputs."""

    model: TreeModel

    @cached_property
    def _predictor(self) -> TreePredictor:
        return TreePredictor(self.model.tree)

    def predict_outputs(self, X: Array, executor: Executor) -> Array:
        node_ids, fractional_rows = self._predictor.apply(X, executor)
        outputs = self.model.outputs.take(node_ids, axis=0)
        for assignments in self._predictor.iter_fractional_assignments(X, fractional_rows):
            rows = assignments.sample_indices[assignments.sample_offsets]
            outputs[rows] = self._average_outputs(assignments)
        return outputs

    def predict(self, X: Array, executor: Executor) -> Array:
        node_ids, fractional_rows = self._predictor.apply(X, executor)
        predictions = self.model.predictions.take(node_ids)
        for assignments in self._predictor.iter_fractional_assignments(X, fractional_rows):
            rows = assignments.sample_indices[assignments.sample_offsets]
            predictions[rows] = self.model.decode_predictions(self._average_outputs(assignments))
        return predictions

    def apply(self, X: Array, executor: Executor) -> Array:
        """For a divided row, return the leaf that contributes most to its predicted class."""
        node_ids, fractional_rows = self._predictor.apply(X, executor)
        for assignments in self._predictor.iter_fractional_assignments(X, fractional_rows):
            offsets = assignments.sample_offsets
            leaf_counts = np.diff(offsets, append=len(assignments.sample_indices))
            class_indices = self.model.select_class_indices(self._average_outputs(assignments)).repeat(leaf_counts)
            contributions = assignments.fractions * self.model.outputs[assignments.node_ids, class_indices]
            order = np.lexsort((-contributions, assignments.sample_indices))
            node_ids[assignments.sample_indices[offsets]] = assignments.node_ids[order[offsets]]
        return node_ids

    def decision_path(self, X: Array, executor: Executor) -> tuple[Array, Array]:
        """Return the row index and node id of every visit. A divided row visits a node once for each leaf below it."""
        row_indices = []
        node_ids = []
        for assignments in self._predictor.iter_assignments(X, executor):
            for ancestors in assignments.iter_ancestors(self.model.tree):
                row_indices.append(ancestors.sample_indices)
                node_ids.append(ancestors.node_ids)
        return np.concatenate(row_indices), np.concatenate(node_ids)

    def _average_outputs(self, assignments: LeafAssignments) -> Array:
        """Return, for each row in `assignments`, the outputs of its leaves weighted by its fractions."""
        weighted_outputs = self.model.outputs[assignments.node_ids] * assignments.fractions[:, None]
        return np.add.reduceat(weighted_outputs, assignments.sample_offsets)
