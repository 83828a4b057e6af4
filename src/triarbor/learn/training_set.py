"""A dataset together with its schema and its encoded matrix."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from triarbor.data.binning import compute_quantile_thresholds, count_distinct_values, round_up_to_thresholds
from triarbor.data.dataset import Dataset
from triarbor.data.declarations import ColumnOptions
from triarbor.data.encoding import encode_table
from triarbor.data.schema_inference import infer_schema
from triarbor.engine import FeatureIndex, build_feature_index, get_roundings
from triarbor.learn.parameters.trees import CommonParams
from triarbor.model.schema import Schema
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


class IndexedFeatures(NamedTuple):
    X: Array  # differs from `TrainingSet.X` if there are bins
    codes: FeatureIndex


@dataclass(frozen=True)
class TrainingSet:
    """The samples that one tree is grown on.

    For data on a cluster, `dataset` is a summary with one row per class, and `X` is empty.
    """

    dataset: Dataset
    schema: Schema
    X: Array  # (n_rows, n_features), including the rows of weight 0
    summarized_sample_count: int = 0  # if `dataset` is a summary, the number of samples that it stands for

    @property
    def n_samples(self) -> int:
        return self.summarized_sample_count or len(self.sample_indices)

    @property
    def n_features(self) -> int:
        return len(self.schema.columns)

    @property
    def n_classes(self) -> int | None:
        """The number of classes, or None for regression."""
        return None if self.dataset.classes is None else len(self.dataset.classes)

    @property
    def sample_indices(self) -> Array:
        """The rows that have a positive weight."""
        return self.dataset.sample_indices

    @property
    def weights(self) -> Array | None:
        """The weight of each row, or None if every sample has weight 1, for which the engine is faster."""
        weights = self.dataset.weights
        if weights is None or (weights[self.sample_indices] == 1).all():
            return None
        return weights

    @property
    def has_missing(self) -> bool:
        return any(column.has_missing for column in self.schema.columns)

    def count_distinct_values(self, feature: int) -> tuple[Array, Array]:
        """Return the sorted non-missing values of `feature`, and the total weight of each."""
        values = self.X[self.sample_indices, feature].astype(self.schema.columns[feature].dtype, copy=False)
        weights = self.weights
        return count_distinct_values(values, None if weights is None else weights[self.sample_indices])

    def index_features(
        self,
        executor: Executor,
        ranked_source: FeatureIndex | None = None,
        *,
        n_bins: int | None = None,
        snaps_thresholds: bool = False,
    ) -> IndexedFeatures:
        """Build the index that the split search needs. `TreeTrainingConfig` describes the keywords.

        `ranked_source` is an index of the same rows, whose numeric features are reused unless there are bins.
        """
        category_counts = [column.n_codes for column in self.schema.columns]
        roundings = get_roundings(self.schema, snaps_thresholds)
        X = self._round_up_to_bins(n_bins) if n_bins else self.X
        index = build_feature_index(X, category_counts, executor, roundings, None if n_bins else ranked_source)
        return IndexedFeatures(X, index)

    def _round_up_to_bins(self, n_bins: int) -> Array:
        """Return a copy of `X` in which each numeric value is the upper threshold of its quantile bin."""
        X_binned = np.array(self.X, np.float64, order="F")
        for feature, column in enumerate(self.schema.columns):
            if column.n_codes is None:
                distinct_values, weights = self.count_distinct_values(feature)
                thresholds = compute_quantile_thresholds(distinct_values, weights, n_bins)
                X_binned[:, feature] = round_up_to_thresholds(X_binned[:, feature], thresholds)
        return X_binned

    def make_model(self, tree: Tree, criterion: str, **model_fields: Any) -> TreeModel:
        """Return `tree` as a model with this schema, target name and classes."""
        return TreeModel(
            schema=self.schema,
            tree=tree,
            criterion=criterion,
            target_name=self.dataset.target_name,
            classes=self.dataset.classes,
            **model_fields,
        )


def encode_dataset(dataset: Dataset, params: CommonParams) -> TrainingSet:
    """Infer the schema from the samples of `dataset`, and encode all its rows."""
    options = ColumnOptions.from_params(params)
    schema = infer_schema(dataset.table, dataset.sample_indices, options, params.min_category_count)
    return TrainingSet(dataset, schema, encode_table(dataset.table, schema))


def snap_thresholds_to_data(conditions: Array, X: Array, sample_indices: Array, executor: Executor) -> Array:
    """Return `conditions` with each threshold lowered to the largest value of its feature that does not exceed it."""
    conditions = conditions.copy()
    thresholds = conditions["threshold"]
    has_threshold = np.isfinite(thresholds)

    def snap_feature(feature: int) -> None:
        values = X[:, feature] if len(sample_indices) == len(X) else X[sample_indices, feature]
        sorted_values = np.sort(values).astype(np.float64, copy=False)
        is_selected = has_threshold & (conditions["feature"] == feature)
        thresholds[is_selected] = sorted_values[sorted_values.searchsorted(thresholds[is_selected], "right") - 1]

    features = np.unique(conditions["feature"][has_threshold]).tolist()
    executor.run_tasks([partial(snap_feature, feature) for feature in features], len(features) * len(sample_indices))
    return conditions
