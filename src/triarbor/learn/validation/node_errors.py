"""The errors that each node of a tree would make on a validation set if it were a leaf."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from triarbor.engine import CRITERIA, LeafAssignments, TreePredictor, get_weight_unit, iter_paths, sum_over_subtrees
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


class ValidationSet(NamedTuple):
    X: Array  # encoded by the model's schema
    y: Array
    weights: Array


def get_error_unit(model: TreeModel) -> float:
    """Return what `compute_node_errors` divides the weights by, so that squares neither overflow nor underflow."""
    return get_weight_unit(float(model.tree.nodes["weight"][0]))


def compute_node_errors(model: TreeModel, validation_set: ValidationSet, metric: str, executor: Executor) -> Array:
    """Return three weighted sums for each node, of shape (3, n_nodes), in units of `get_error_unit(model)`.

    They are of the errors of the rows that reach the node, of the squares of those, and of the errors of the rows
    that stop there. `metric` is "error", "brier", or the name of a regression criterion.
    """
    weights = validation_set.weights / get_error_unit(model)
    batches = TreePredictor(model.tree).iter_assignments(validation_set.X, executor)
    sum_errors = _sum_regression_errors if model.classes is None else _sum_class_errors
    return sum_errors(model, batches, validation_set.y, weights, metric)


def _sum_class_errors(
    model: TreeModel, batches: Iterable[LeafAssignments], y: Array, weights: Array, metric: str
) -> Array:
    """Implement `compute_node_errors` from each node's class weights, since the rows of a class have equal errors."""
    errors = _compute_errors_by_class(model, metric)
    stopped_weights = np.zeros(errors.shape)
    for sample_indices, node_ids, fractions in batches:
        cell_indices = node_ids * model.n_classes + y[sample_indices]
        np.add.at(stopped_weights.reshape(-1), cell_indices, weights[sample_indices] * fractions)

    weighted_errors = sum_over_subtrees(model.tree, stopped_weights)
    weighted_errors *= errors
    sums = np.empty((3, model.tree.node_count))
    np.einsum("ij->i", weighted_errors, out=sums[0])
    np.einsum("ij,ij->i", weighted_errors, errors, out=sums[1])
    np.einsum("ij->i", stopped_weights * errors, out=sums[2])
    return sums


def _compute_errors_by_class(model: TreeModel, metric: str) -> Array:
    """Return the error of each node's prediction for a row of each class, of shape (n_nodes, n_classes)."""
    if metric == "brier":
        outputs = model.outputs
        errors = np.einsum("ij,ij->i", outputs, outputs)[:, None] - 2 * outputs + 1
    elif model.loss is None:
        errors = (model.class_indices[:, None] != np.arange(model.n_classes)).astype(float)
    else:
        errors = model.loss.T[model.class_indices]
    return np.asarray(errors if model.prior_scale is None else errors * model.prior_scale)


def _sum_regression_errors(
    model: TreeModel, batches: Iterable[LeafAssignments], y: Array, weights: Array, metric: str
) -> Array:
    """Implement `compute_node_errors` from the error of each row at each node on its path."""
    compute_errors = CRITERIA[metric].compute_errors
    predictions = model.predictions
    sums = np.zeros((3, model.tree.node_count))
    error_sums, squared_error_sums, stopped_error_sums = sums
    for sample_indices, node_ids, fractions in batches:
        batch_y = y[sample_indices].view(np.float64)  # `add.at` is 20 times slower on an unpickled dtype
        batch_weights = weights[sample_indices] * fractions
        np.add.at(stopped_error_sums, node_ids, compute_errors(predictions[node_ids], batch_y) * batch_weights)
        for rows, path_lengths, path_ids in iter_paths(model.tree, node_ids):
            errors = compute_errors(predictions.take(path_ids), batch_y[rows].repeat(path_lengths))
            weighted_errors = errors * batch_weights[rows].repeat(path_lengths)
            np.add.at(error_sums, path_ids, weighted_errors)
            np.add.at(squared_error_sums, path_ids, weighted_errors * errors)
    return sums
