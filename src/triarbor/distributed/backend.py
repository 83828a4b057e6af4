"""The backend for a Dask table. It gives the tree that the backend for rows in memory would."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.data.encoding import encode_table
from triarbor.distributed.dataset import DistributedDataset
from triarbor.distributed.discretization import discretize_schema
from triarbor.distributed.growth import DistributedGrower
from triarbor.distributed.pruning import DistributedPruner
from triarbor.distributed.shards import Shard, ShardedNode
from triarbor.engine import (
    GrowthPolicy,
    PessimisticPruner,
    get_roundings,
    get_weight_unit,
    prune_best_first,
    scale_tree_weights,
)
from triarbor.learn.backend.base import (
    ConfigFactory,
    EncodedData,
    GrownFold,
    GrownTree,
    TrainingData,
    TreeTrainingConfig,
)
from triarbor.learn.class_weights import compute_class_factors
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.training_set import TrainingSet, snap_thresholds_to_data
from triarbor.learn.validation.folds import MIN_ROWS_TO_VALIDATE
from triarbor.learn.validation.node_errors import ValidationSet, compute_node_errors
from triarbor.model.schema import Schema
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


@dataclass(frozen=True)
class DistributedData(TrainingData):
    """A dataset on a cluster. `executor` only reports progress."""

    dataset: DistributedDataset
    executor: Executor
    balances_classes: bool = False  # class_weight="balanced" has been applied, and each fold must apply it again

    @property
    def n_samples(self) -> int:
        return self.dataset.n_rows

    @property
    def summary_dataset(self) -> Dataset:
        return self.dataset.make_summary_dataset()

    @property
    def total_weight(self) -> float:
        return float(self.dataset.statistics.weights.sum())

    def validate_rows(self, validate: Callable[[Dataset], None]) -> None:
        self.dataset.collect_results(validate)

    def apply_class_weight(self, class_weight: Any) -> "DistributedData":
        if class_weight is None:
            return self
        weighted_data = self.scale_class_weights(compute_class_factors(self.summary_dataset, class_weight))
        return replace(weighted_data, balances_classes=isinstance(class_weight, str))

    def scale_class_weights(self, factors: Array) -> "DistributedData":
        return replace(self, dataset=self.dataset.scale_class_weights(factors))

    def scale_weights(self, factor: float) -> "DistributedData":
        return self.scale_class_weights(np.full(self.summary_dataset.class_count, factor))

    def scale_weights_to_counts(self) -> "DistributedData":
        return self.scale_weights(1 / min(self.total_weight / self.n_samples, 1))

    def split_train_validation(
        self, params: CommonParams, fraction: float, seed: int
    ) -> "tuple[DistributedData, DistributedData] | None":
        schema = self.dataset.infer_schema(params)
        assigner = self.dataset.make_fold_assigner(seed, schema)
        training_part, validation_part = self.dataset.split_rows(
            assigner, schema, partial(assigner.mask_fraction, fraction)
        )
        if self.n_samples < MIN_ROWS_TO_VALIDATE or not validation_part.n_rows:
            return None
        return replace(self, dataset=training_part), replace(self, dataset=validation_part)

    def compute_node_errors(self, model: TreeModel, metric: str) -> Array:
        cluster = self.dataset.cluster
        futures = self.dataset.map_partitions(
            partial(_compute_partition_errors, metric), cluster.broadcast_value(model)
        )
        total = cluster.reduce_futures(lambda *error_sums: np.sum(error_sums, axis=0), futures)
        return np.asarray(cluster.gather_results(total))

    def encode_features(self, params: CommonParams) -> "DistributedEncodedData":
        return DistributedEncodedData(self, self.dataset.infer_schema(params), params)


class DistributedEncodedData(EncodedData):
    """A dataset on a cluster, with its schema. The workers encode their partitions when a tree is grown."""

    def __init__(self, data: DistributedData, schema: Schema, params: CommonParams) -> None:
        self.training_set = TrainingSet(
            data.summary_dataset, schema, np.empty(0), summarized_sample_count=data.n_samples
        )
        self._data = data
        self._params = params

    def discretize_features(self, bins: int | str) -> "DistributedEncodedData":
        schema = discretize_schema(self._data.dataset, self.training_set.schema, bins, self._data.executor)
        return DistributedEncodedData(self._data, schema, self._params)

    def grow_tree(self, config: TreeTrainingConfig) -> "DistributedGrownTree":
        data = self._data
        schema = self.training_set.schema
        weight_unit = 1.0
        if config.policy.is_scale_invariant:  # the engine does this by itself for rows in memory
            weight_unit = get_weight_unit(data.total_weight / data.n_samples)
            data = data.scale_weights(1 / weight_unit)
            config = replace(config, policy=config.policy.rescale_weights(weight_unit))
        max_local_rows = data.dataset.cluster.get_local_subtree_max_rows(data.n_samples, len(schema.columns))
        grower = DistributedGrower(
            config, max_local_rows, get_roundings(schema, config.snaps_thresholds), data.executor
        )
        root = ShardedNode.from_dataset(data.dataset, schema)
        tree = prune_best_first(grower.grow_tree(root), config.policy.max_splits)
        tree = scale_tree_weights(tree, weight_unit, has_classes=data.dataset.classes is not None)
        return DistributedGrownTree(self.training_set, tree, grower, root)

    def grow_folds(self, cv: Any, seed: int, make_config: ConfigFactory) -> list[GrownFold]:
        data = self._data
        schema = self.training_set.schema
        assigner = data.dataset.make_fold_assigner(seed, schema)
        fold_masks = assigner.make_fold_masks(cv)
        grown_folds = []
        for fold_index, mask_validation_rows in enumerate(fold_masks):
            training_part, validation_part = data.dataset.split_rows(assigner, schema, mask_validation_rows)
            if not validation_part.n_rows:
                continue
            training_data = replace(data, dataset=training_part)
            if data.balances_classes:
                training_data = training_data.apply_class_weight("balanced")
            with data.executor.track_stage(f"fold {fold_index + 1} of {len(fold_masks)}", fold_index / len(fold_masks)):
                encoded_data = training_data.encode_features(self._params)
                grown_tree = encoded_data.grow_tree(make_config(encoded_data.training_set))
            grown_tree.release_shards()
            validation_data = replace(data, dataset=validation_part)
            grown_folds.append(GrownFold(grown_tree, validation_data.compute_node_errors, validation_data.total_weight))
        return grown_folds


@dataclass
class DistributedGrownTree(GrownTree):
    """A tree on the client, whose encoded samples remain on the workers."""

    training_set: TrainingSet
    tree: Tree
    grower: DistributedGrower
    root: ShardedNode | None

    def release_shards(self) -> None:
        """Free the workers' memory. Only `get_tree` works afterwards."""
        self.root = None

    def get_tree(self, policy: GrowthPolicy) -> Tree:
        """A search never shards its data, so `policy` has the original `min_samples_leaf`."""
        return policy.trim_tree(self.tree)

    def prune_pessimistically(self, tree: Tree, pruner: PessimisticPruner) -> Tree:
        assert self.root
        return DistributedPruner(self.grower, pruner).prune_tree(tree, self.root)

    def snap_thresholds(self, tree: Tree) -> Tree:
        assert self.root
        cluster = self.root.cluster
        futures = self.root.map_shards(partial(_snap_to_shard, tree.conditions.copy()))
        highest_values = cluster.gather_results(cluster.reduce_futures(lambda *values: np.max(values, axis=0), futures))
        conditions = tree.conditions.copy()
        thresholds = conditions["threshold"]
        conditions["threshold"] = np.where(np.isfinite(thresholds), highest_values, thresholds)
        return replace(tree, conditions=conditions)


def _compute_partition_errors(metric: str, dataset: Dataset, model: TreeModel) -> Array:
    rows = dataset.sample_indices
    X = encode_table(dataset.table, model.schema)
    validation_set = ValidationSet(X[rows], dataset.y[rows], dataset.weights_or_ones[rows])
    return compute_node_errors(model, validation_set, metric, Executor())


def _snap_to_shard(conditions: Array, shard: Shard) -> Array:
    """Return, for each condition, the largest value in `shard` that does not exceed its threshold, or -inf."""
    if not len(shard.y):
        return np.full(len(conditions), -np.inf)
    values = snap_thresholds_to_data(conditions, shard.X, np.arange(len(shard.y)), Executor())["threshold"]
    return np.where(values <= conditions["threshold"], values, -np.inf)
