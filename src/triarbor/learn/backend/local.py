"""The backend for rows in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from triarbor.data.dataset import Dataset
from triarbor.data.encoding import encode_table
from triarbor.engine import MAX_EXHAUSTIVE_CATEGORIES, FeatureIndex
from triarbor.learn.backend.base import ConfigFactory, EncodedData, GrownFold, TrainingData, TreeTrainingConfig
from triarbor.learn.backend.discretization import discretize_features
from triarbor.learn.backend.local_growth import GrownTreeCache, grow_subset_trees
from triarbor.learn.class_weights import apply_class_weight
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.training_set import IndexedFeatures, TrainingSet, encode_dataset
from triarbor.learn.validation.duplicates import find_duplicate_groups
from triarbor.learn.validation.folds import MIN_ROWS_TO_VALIDATE, Fold, make_folds, make_holdout_fold
from triarbor.learn.validation.node_errors import ValidationSet, compute_node_errors
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


@dataclass(frozen=True)
class LocalData(TrainingData):
    """An in-memory dataset, and the executor that processes it."""

    dataset: Dataset
    executor: Executor
    ranked_source: FeatureIndex | None = None  # an index of the same rows, which a search shares among its fits
    # Set by `apply_class_weight`, so that each fold can apply it to its own rows.
    class_weight: Any = None
    original_dataset: Dataset | None = None

    @property
    def n_samples(self) -> int:
        return len(self.dataset.sample_indices)

    @property
    def summary_dataset(self) -> Dataset:
        return self.dataset

    def validate_rows(self, validate: Callable[[Dataset], None]) -> None:
        validate(self.dataset)

    def apply_class_weight(self, class_weight: Any) -> "LocalData":
        if class_weight is None:
            return self
        dataset = apply_class_weight(self.dataset, class_weight)
        return replace(self, dataset=dataset, class_weight=class_weight, original_dataset=self.dataset)

    def scale_class_weights(self, factors: Array) -> "LocalData":
        return self._with_weights(self.dataset.weights_or_ones * factors[self.dataset.y])

    def scale_weights_to_counts(self) -> "LocalData":
        weights = self.dataset.weights
        if weights is None:
            return self
        mean_weight = weights[self.dataset.sample_indices].mean()
        return self if mean_weight >= 1 else self._with_weights(weights / mean_weight)

    def split_train_validation(
        self, params: CommonParams, fraction: float, seed: int
    ) -> "tuple[LocalData, LocalData] | None":
        duplicate_groups = find_duplicate_groups(self.dataset, encode_dataset(self.dataset, params).X)
        fold = make_holdout_fold(self.dataset, fraction, seed, duplicate_groups)
        if self.n_samples < MIN_ROWS_TO_VALIDATE or not len(fold.test):
            return None
        training_data = replace(self, dataset=self.dataset.select_rows(fold.train))
        return training_data, LocalData(self.dataset.select_rows(fold.test), self.executor)

    def compute_node_errors(self, model: TreeModel, metric: str) -> Array:
        X = encode_table(self.dataset.table, model.schema)
        return self.compute_errors_on_rows(X, self.dataset.sample_indices, model, metric)

    def compute_errors_on_rows(self, X: Array, row_indices: Array, model: TreeModel, metric: str) -> Array:
        """As `compute_node_errors`, for some rows only. `X` is the whole table, encoded by the schema of `model`."""
        weights = self.dataset.weights_or_ones[row_indices]
        validation_set = ValidationSet(X[row_indices], self.dataset.y[row_indices], weights)
        return compute_node_errors(model, validation_set, metric, self.executor)

    def encode_features(self, params: CommonParams) -> "LocalEncodedData":
        return LocalEncodedData(self, encode_dataset(self.dataset, params), params)

    def select_training_rows(self, fold: Fold) -> Dataset:
        """Return the training part of `fold`, with class weights that are computed from its own rows."""
        dataset = self.original_dataset or self.dataset
        return apply_class_weight(dataset.select_rows(fold.train), self.class_weight)

    def _with_weights(self, weights: Array) -> "LocalData":
        return replace(self, dataset=replace(self.dataset, weights=weights))


class LocalEncodedData(EncodedData):
    """An encoded matrix. Its features are ranked once, for the folds and the final tree together."""

    def __init__(self, data: LocalData, training_set: TrainingSet, params: CommonParams) -> None:
        self.training_set = training_set
        self._data = data
        self._params = params
        self._executor = data.executor
        self._features: IndexedFeatures | None = None

    def discretize_features(self, bins: int | str) -> "LocalEncodedData":
        training_set = discretize_features(self.training_set, bins, self._executor)
        return LocalEncodedData(replace(self._data, ranked_source=None), training_set, self._params)

    def grow_tree(self, config: TreeTrainingConfig) -> GrownTreeCache:
        return GrownTreeCache(self.training_set, config, self._get_features(config), self._executor)

    def grow_folds(self, cv: Any, seed: int, make_config: ConfigFactory) -> list[GrownFold]:
        dataset = self.training_set.dataset
        duplicate_groups = find_duplicate_groups(dataset, self.training_set.X)
        folds = [fold for fold in make_folds(cv, dataset, seed, duplicate_groups) if len(fold.test)]
        config = make_config(self.training_set)
        features = self._get_features(config)
        datasets = [self._data.select_training_rows(fold) for fold in folds]
        if config.n_bins or self._has_fold_dependent_categories():
            grown_trees = self._grow_with_separate_schemas(datasets, make_config, features.codes)
        else:
            training_sets = [replace(self.training_set, dataset=fold_dataset) for fold_dataset in datasets]
            grown_trees = grow_subset_trees(training_sets, make_config, features, self._executor)

        grown_folds = []
        for fold, grown_tree in zip(folds, grown_trees, strict=True):
            compute_errors = partial(self._data.compute_errors_on_rows, grown_tree.training_set.X, fold.test)
            grown_folds.append(GrownFold(grown_tree, compute_errors, float(dataset.weights_or_ones[fold.test].sum())))
        return grown_folds

    def _get_features(self, config: TreeTrainingConfig) -> IndexedFeatures:
        if self._features is None:
            self._features = index_features(self.training_set, config, self._executor, self._data.ranked_source)
        return self._features

    def _has_fold_dependent_categories(self) -> bool:
        """Return whether a fold could have other infrequent categories, or another penalty for many categories."""
        columns = [column for column in self.training_set.schema.columns if column.kind == "category"]
        if columns and self._params.min_category_count not in ("auto", 1):
            return True
        return any(column.has_infrequent or (column.n_codes or 0) > MAX_EXHAUSTIVE_CATEGORIES for column in columns)

    def _grow_with_separate_schemas(
        self, datasets: list[Dataset], make_config: ConfigFactory, ranked_source: FeatureIndex
    ) -> list[GrownTreeCache]:
        """Grow each fold's tree with the categories and bins that its own training rows give."""
        grown_trees = []
        for fold_index, dataset in enumerate(datasets):
            with self._executor.track_stage(f"fold {fold_index + 1} of {len(datasets)}", fold_index / len(datasets)):
                training_set = encode_dataset(dataset, self._params)
                config = make_config(training_set)
                features = index_features(training_set, config, self._executor, ranked_source)
                grown_trees.append(GrownTreeCache(training_set, config, features, self._executor))
        return grown_trees


def index_features(
    training_set: TrainingSet, config: TreeTrainingConfig, executor: Executor, ranked_source: FeatureIndex | None
) -> IndexedFeatures:
    """Build the feature index with the options in `config`."""
    return training_set.index_features(
        executor, ranked_source, n_bins=config.n_bins, snaps_thresholds=config.snaps_thresholds
    )
