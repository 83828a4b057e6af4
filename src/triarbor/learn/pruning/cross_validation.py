"""Selecting a cost-complexity subtree by the errors that the folds' trees make at each penalty."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from triarbor.learn.pruning.cost_complexity import PruningPath
from triarbor.learn.pruning.result import PruningResult
from triarbor.learn.validation.node_errors import get_error_unit
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array

_ERROR_TIE_TOLERANCE = 1e-10  # relative
_ROOT_PENALTY_FACTOR = 10  # the root alone is evaluated at this multiple of its lowest penalty


class FoldErrors(NamedTuple):
    """The effective alphas and validation errors of the nodes of one fold's tree."""

    effective_alphas: Array  # (n_nodes,): the penalty per leaf and unit of training weight that prunes the node
    parent_ids: Array  # (n_nodes,)
    error_sums: Array  # (3, n_nodes), from `compute_node_errors`
    error_unit: float
    validation_weight: float


def summarize_fold(path: PruningPath, error_sums: Array, validation_weight: float) -> FoldErrors:
    """Return the `FoldErrors` of the fold whose tree has the pruning `path`."""
    model = path.grown_model
    effective_alphas = path.effective_alphas * (path.penalty_unit / model.tree.nodes["weight"][0])
    return FoldErrors(
        effective_alphas, path.weakest_links.parent_ids, error_sums, get_error_unit(model), validation_weight
    )


def select_by_cross_validation(
    pruning: PruningResult, folds: list[FoldErrors], metric: str, rule: str
) -> PruningResult:
    """Fill the table of `pruning` and, unless it has a fixed penalty, select one by `rule`: "min" or "1se"."""
    table = pruning.table
    penalties = table[:, 0]
    errors, standard_errors = _estimate_errors(pruning.path, penalties, folds, metric)
    table[:, 3] = errors
    table[:, 4] = standard_errors

    # The first row that qualifies is the smallest subtree.
    best_index = int((errors <= errors.min() * (1 + _ERROR_TIE_TOLERANCE)).argmax())
    if rule == "1se":
        best_index = int((errors <= errors[best_index] + standard_errors[best_index]).argmax())
    selected_penalty = pruning.selected_penalty
    if selected_penalty is None:
        selected_penalty = float(penalties[best_index])
    return replace(pruning, selected_penalty=selected_penalty, cv_table=table, n_folds=len(folds))


def _estimate_errors(path: PruningPath, penalties: Array, folds: list[FoldErrors], metric: str) -> tuple[Array, Array]:
    """Return the cross-validated error of each subtree relative to the root's, and its standard error.

    `penalties` has the lowest penalty of each subtree, in descending order. A subtree is evaluated at the geometric
    mean of its range.
    """
    geometric_means = np.sqrt(penalties[:-1]) * np.sqrt(penalties[1:])
    test_penalties = np.append(_ROOT_PENALTY_FACTOR * penalties[0], geometric_means)
    ascending_alphas = path.add_tie_tolerance(test_penalties[::-1]) * path.penalty_unit
    training_weight = float(path.grown_model.tree.nodes["weight"][0])
    error_unit = get_error_unit(path.grown_model)
    error_sums, squared_sums = _sum_fold_errors(folds, ascending_alphas, training_weight, error_unit)

    validation_weight = sum(fold.validation_weight for fold in folds)
    validation_fraction = validation_weight / training_weight
    variances = np.maximum(squared_sums - error_sums * (error_sums / (validation_weight / error_unit)), 0)
    # Repeated folds add no new rows. A standard error grows with the square root of the weights' unit.
    standard_errors = np.sqrt(variances * max(validation_fraction, 1)) * np.sqrt(error_unit)
    root_risk = _compute_root_risk(path.grown_model, metric) or 1.0
    return error_sums * error_unit / validation_fraction / root_risk, standard_errors / validation_fraction / root_risk


def _sum_fold_errors(
    folds: list[FoldErrors], ascending_alphas: Array, training_weight: float, error_unit: float
) -> Array:
    """Return the sums of the errors and of their squares, of shape (2, n_alphas), from the highest alpha down.

    A node's errors count in the range of alphas in which it is a leaf. They are added at its start and subtracted at
    its end, so that one cumulative sum gives every total.
    """
    bin_count = len(ascending_alphas) + 1
    sums = np.concatenate([fold.error_sums[:2] * (fold.error_unit / error_unit) for fold in folds], axis=1)
    start_bins, stop_bins = _find_leaf_ranges(folds, ascending_alphas, training_weight)
    counted_ids = ((start_bins < stop_bins) & (sums[0] > 0)).nonzero()[0]
    start_bins = start_bins[counted_ids]
    stop_bins = stop_bins[counted_ids]
    changes = np.empty((2, bin_count))
    for index, node_sums in enumerate(sums.take(counted_ids, axis=1)):
        changes[index] = np.bincount(start_bins, node_sums, bin_count) - np.bincount(stop_bins, node_sums, bin_count)
    return np.maximum(changes.cumsum(axis=1)[:, -2::-1], 0)


def _find_leaf_ranges(folds: list[FoldErrors], ascending_alphas: Array, training_weight: float) -> tuple[Array, Array]:
    """Return the start and the stop of the range of `ascending_alphas` in which each node of `folds` is a leaf."""
    # The factor scales the penalty by the fold's fraction of the weight.
    start_bins = [ascending_alphas.searchsorted(fold.effective_alphas * training_weight) for fold in folds]
    stop_bins = [starts[fold.parent_ids] for fold, starts in zip(folds, start_bins, strict=True)]
    for stops in stop_bins:
        stops[0] = len(ascending_alphas)  # the root
    return np.concatenate(start_bins, dtype=np.int32), np.concatenate(stop_bins, dtype=np.int32)


def _compute_root_risk(model: TreeModel, metric: str) -> float:
    """Return the total training error, by `metric`, of the root as a leaf."""
    if metric == "brier":
        return float(model.adjusted_weights[0].sum() * (1 - (model.outputs[0] ** 2).sum()))
    return float(PruningPath(model, "cp").risks[0])
