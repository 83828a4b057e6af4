"""Growing the trees of a forest in batches, and scoring them out of bag."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from triarbor.engine import FeatureIndex, Target, draw_rows, grow_forest_trees
from triarbor.learn.ensemble.bootstrap import RowSampler
from triarbor.learn.inference import make_predictor
from triarbor.learn.metrics import compute_accuracy, compute_r2
from triarbor.learn.parameters.declaration import resolve_max_features
from triarbor.learn.parameters.ensembles import ForestClassifierParams, ForestRegressorParams
from triarbor.learn.training_set import TrainingSet
from triarbor.learn.trees.base import TreeLearner
from triarbor.model.ensemble import Ensemble
from triarbor.model.packing import PackedTree, to_field_arrays
from triarbor.model.tree_block import PackedBlock, TreeBlock
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MAX_BATCH_CELLS = 1 << 18  # rows times trees times outputs, which bounds the memory of the trees that are not packed
_COST_PER_ROW = 2  # of one tree, in the executor's unit
_FLOAT32_TOLERANCE = 1e-6  # relative


class ForestGrower:
    """Grows a forest's trees from shared training data. It is sent to Dask workers, so it keeps no executor."""

    def __init__(
        self,
        params: ForestClassifierParams | ForestRegressorParams,
        tree_learner: TreeLearner[Any],
        training_set: TrainingSet,
        features: FeatureIndex,
        sampler: RowSampler,
        balances_each_tree: bool,
    ) -> None:
        self._n_trees = params.n_estimators
        self._tree_learner = tree_learner
        self._features = features
        self._sampler = sampler
        self._balances_each_tree = balances_each_tree
        self._weights = training_set.weights
        # Limits that count rows refer to the whole table, and those that count weight to each tree's own sample.
        config = tree_learner.make_config(training_set, sampler.seed, total_weight=1.0)
        self._target = Target(config.target_spec, training_set.dataset.y)
        self._policy = replace(
            config.policy,
            max_features=resolve_max_features(params.max_features, training_set.n_features),
            max_splits=params.max_leaf_nodes - 1 if params.max_leaf_nodes else None,
        )

    def plan_batches(self, executor: Executor) -> list[range]:
        """Return the indices of the trees that grow in one call: batches of similar size, equally many per thread."""
        row_count = self._features.n_rows
        max_batch_size = max(_MAX_BATCH_CELLS // (row_count * (self._target.spec.n_classes or 1)), 1)
        batch_count = math.ceil(self._n_trees / max_batch_size)
        thread_count = executor.get_thread_count(_COST_PER_ROW * row_count * self._n_trees)
        batch_count = thread_count * math.ceil(batch_count / thread_count)
        batch_count = min(batch_count, self._n_trees)
        boundaries = [self._n_trees * index // batch_count for index in range(batch_count + 1)]
        return [range(start, stop) for start, stop in pairwise(boundaries)]

    def grow_batch(self, tree_indices: range, executor: Executor) -> PackedBlock:
        """Grow the trees of one batch from `plan_batches`."""
        block = grow_forest_trees(
            self._features,
            self._target,
            self._policy,
            self._sampler.make_draw(),
            self._weights,
            self._balances_each_tree,
            tree_indices,
            executor,
        )
        if self._tree_learner.collapses_trees:
            block = TreeBlock.from_trees([self._tree_learner.collapse_tree(tree) for tree in block.list_trees()])
        arrays = block.arrays
        nodes = to_field_arrays(arrays.nodes)
        conditions = to_field_arrays(arrays.conditions)
        nodes["total_impurity"] = _round_to_float32(nodes["total_impurity"])
        conditions["gain"] = _round_to_float32(conditions["gain"])
        packed_arrays = PackedTree.from_fields(nodes, conditions, to_field_arrays(arrays.categories), arrays.value)
        return PackedBlock(packed_arrays, block.stops)


def _round_to_float32(values: Array) -> Array:
    """Round the `values` that are within the range of float32. Impurities and gains only feed the importances."""
    values = np.array(values)
    with np.errstate(over="ignore"):
        rounded_values = values.astype(np.float32)
    is_in_range = np.abs(rounded_values - values) <= _FLOAT32_TOLERANCE * np.abs(values)
    return rounded_values if is_in_range.all() else np.where(is_in_range, rounded_values, values)


def compute_out_of_bag_metrics(
    model: Ensemble, training_set: TrainingSet, sampler: RowSampler, executor: Executor
) -> dict[str, Array]:
    """Predict each row with the trees that did not draw it. A row that every tree drew gets NaN, and is not scored."""
    X = training_set.X
    output_sums = np.zeros((len(X), len(model.baseline_prediction)))
    tree_counts = np.zeros(len(X))
    draw = sampler.make_draw()
    for tree_index, tree_model in enumerate(model.tree_models):
        executor.report_progress(f"scoring out of bag, tree {tree_index + 1:,} of {len(model.trees):,}")
        draw_rows(draw, tree_index)
        row_indices = np.flatnonzero(draw.counts == 0)
        output_sums[row_indices] += make_predictor(tree_model).predict_outputs(X[row_indices], executor)
        tree_counts[row_indices] += 1
    outputs = output_sums / np.where(tree_counts > 0, tree_counts, np.nan)[:, None]

    dataset = training_set.dataset
    is_scored = (tree_counts > 0) & (dataset.weights_or_ones > 0)
    y = dataset.y[is_scored]
    weights = dataset.weights_or_ones[is_scored]
    if not is_scored.any():
        score = np.nan
    elif model.classes is None:
        score = compute_r2(y, outputs[is_scored, 0], weights)
    else:
        score = compute_accuracy(y, model.select_class_indices(outputs[is_scored]), weights)
    # These keys are also those of the model file.
    return {"oob_answers": outputs.reshape(-1), "oob_score": np.array([score])}
