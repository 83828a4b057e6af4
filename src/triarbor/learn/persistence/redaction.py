"""Removing the data that describes individual training samples from a fit, before it is saved or pickled."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

import numpy as np

from triarbor.learn.fit_result import FitResult
from triarbor.learn.pruning.cost_complexity import PENALTY_NAMES, PruningPath
from triarbor.learn.pruning.result import PruningResult
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Float64Array, Int64Array

_MAX_LARGER_SUBTREES = 200  # rows of the pruning table kept for subtrees larger than the model, to draw its curve
_SPLIT_COUNT_COLUMN = 1  # of the pruning table


def redact_fit(result: FitResult, include_grown_tree: bool = False) -> FitResult:
    """Return `result` with only what prediction and display need.

    With `include_grown_tree`, CART's unpruned tree and a forest's out-of-bag predictions are kept too.
    """
    pruning = result.pruning
    largest_model = pruning.path.grown_model if pruning and include_grown_tree else result.model
    schema = result.model.schema.omit_unused_categories(largest_model.used_features)
    model = replace(result.model, schema=schema)

    if pruning and include_grown_tree:
        grown_model = replace(pruning.path.grown_model, schema=schema)
        pruning = replace(pruning, path=replace(pruning.path, grown_model=grown_model))
    elif pruning:
        assert isinstance(model, TreeModel)
        pruning = _drop_grown_tree(pruning, model)

    training_metrics = dict(result.training_metrics)
    if not include_grown_tree:
        training_metrics.pop("oob_answers", None)
    return FitResult(model=model, pruning=pruning, pruning_note=result.pruning_note, training_metrics=training_metrics)


def has_row_indices(cv: Any) -> bool:
    """Return whether the parameter `cv` holds per-sample data, as (train, test) pairs and `PredefinedSplit` do."""
    if cv is None or isinstance(cv, str | Integral):
        return False
    if not hasattr(cv, "split"):
        return True
    attributes = getattr(cv, "__dict__", {})
    return any(np.iterable(value) and not isinstance(value, str) for value in attributes.values())


def get_fold_count(result: FitResult) -> int | Literal["auto"]:
    """Return the value that replaces the parameter `cv`: the number of folds used, or "auto" if it is below 2."""
    if result.pruning and result.pruning.n_folds > 1:
        return result.pruning.n_folds
    return "auto"


def _drop_grown_tree(pruning: PruningResult, model: TreeModel) -> PruningResult:
    """Return `pruning` with `model` as its grown tree, and the minimum penalties whose subtrees `model` contains."""
    grown_model = pruning.path.grown_model
    path = PruningPath(model, pruning.path.penalty_name)
    if grown_model.tree.node_count == model.tree.node_count:
        return replace(pruning, path=path)

    leaf_ids = _find_leaves_in_grown_tree(grown_model.tree, model.tree)
    min_penalties = {}
    for penalty_name in PENALTY_NAMES:
        leaf_alphas = PruningPath(grown_model, penalty_name).effective_alphas[leaf_ids]
        previous_min_penalty = pruning.min_penalties.get(penalty_name, 0.0)
        min_penalties[penalty_name] = float(leaf_alphas.max(initial=previous_min_penalty))
    return replace(
        pruning,
        path=path,
        table_min_penalty=pruning.selected_penalty or 0.0,
        cv_table=None if pruning.cv_table is None else _downsample_table(pruning.cv_table, model.n_leaves),
        min_penalties=min_penalties,
    )


def _find_leaves_in_grown_tree(grown_tree: Tree, pruned_tree: Tree) -> Int64Array:
    """Return the IDs in `grown_tree` of the leaves of `pruned_tree`."""
    is_leaf = pruned_tree.is_leaf
    grown_ids = np.zeros(1, np.int64)
    leaf_ids = []
    for pruned_ids in pruned_tree.iter_depth_levels():
        leaf_ids.append(grown_ids[is_leaf[pruned_ids]])
        grown_ids = grown_tree.gather_children(grown_ids[~is_leaf[pruned_ids]])
    return np.concatenate(leaf_ids)


def _downsample_table(cv_table: Float64Array, leaf_count: int) -> Float64Array:
    """Return the rows for the subtrees of up to `leaf_count` leaves, and geometrically spaced rows for larger ones.

    The complete table can have a row for nearly every training sample.
    """
    kept_count = int((cv_table[:, _SPLIT_COUNT_COLUMN] < leaf_count).sum())
    if len(cv_table) - kept_count <= _MAX_LARGER_SUBTREES:
        return cv_table
    larger_indices = np.geomspace(kept_count + 1, len(cv_table), _MAX_LARGER_SUBTREES).round().astype(int) - 1
    return cv_table[np.union1d(np.arange(kept_count), larger_indices)]
