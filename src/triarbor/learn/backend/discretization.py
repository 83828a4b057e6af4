"""Discretizing numeric features into intervals, for ID3."""

from dataclasses import replace
from functools import partial

import numpy as np

from triarbor.data.binning import compute_quantile_thresholds
from triarbor.data.encoding import encode_column
from triarbor.engine import FeatureIndex, GrowthPolicy, RootSamples, Target, TargetSpec, grow_combined_tree
from triarbor.learn.training_set import TrainingSet
from triarbor.model.schema import Column
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MAX_VALUES_WITHOUT_BINNING = 10  # a feature with no more distinct values gets an interval for each
_MAX_GROUP_CELLS = 1 << 17  # rows or classes times features, for the features that are discretized together


def discretize_features(training_set: TrainingSet, bins: int | str, executor: Executor) -> TrainingSet:
    """Set `bin_thresholds` for each numeric feature that has none: `bins` quantile bins, or by "mdl"."""
    columns = list(training_set.schema.columns)
    features = [feature for feature, column in enumerate(columns) if column.n_codes is None]
    if not features:
        return training_set

    n_rows = len(training_set.X)
    group_size = max(_MAX_GROUP_CELLS // max(n_rows, training_set.dataset.class_count), 1)
    groups = [features[start : start + group_size] for start in range(0, len(features), group_size)]
    if isinstance(bins, str):
        find_thresholds = partial(_find_mdl_thresholds, training_set, training_set.index_features(executor).codes)
    else:
        find_thresholds = partial(_find_quantile_thresholds, training_set, bins)
    for thresholds_by_feature in executor.map_parallel(find_thresholds, groups, "the columns to bin"):
        for feature, thresholds in thresholds_by_feature.items():
            columns[feature] = replace(columns[feature], bin_thresholds=tuple(thresholds.tolist()))
    del find_thresholds  # and the index, before the matrix is allocated

    X_binned = np.empty((n_rows, len(columns)), order="F")
    slices = executor.generate_slices(len(columns), X_binned.size)
    tasks = [partial(_encode_columns, training_set, columns, features, X_binned) for features in slices]
    executor.run_tasks(tasks, X_binned.size)
    return replace(training_set, schema=replace(training_set.schema, columns=tuple(columns)), X=X_binned)


def _encode_columns(training_set: TrainingSet, columns: list[Column], features: slice, X_binned: Array) -> None:
    for feature in range(features.start, features.stop):
        encode_column(training_set.dataset.table.get_column(feature), columns[feature], X_binned[:, feature])


def _find_quantile_thresholds(
    training_set: TrainingSet, n_bins: int, features: list[int], _executor: Executor
) -> dict[int, Array]:
    thresholds_by_feature = {}
    for feature in features:
        values, weights = training_set.count_distinct_values(feature)
        bin_count = n_bins if len(values) > _MAX_VALUES_WITHOUT_BINNING else _MAX_VALUES_WITHOUT_BINNING
        thresholds_by_feature[feature] = compute_quantile_thresholds(values, weights, bin_count)
    return thresholds_by_feature


def _has_few_values(training_set: TrainingSet, index: FeatureIndex, feature: int) -> bool:
    value_count = index.feature_infos["n_values"][feature]
    if value_count > _MAX_VALUES_WITHOUT_BINNING and training_set.n_samples < index.n_rows:
        value_count = len(training_set.count_distinct_values(feature)[0])  # the index includes rows of weight 0
    return bool(value_count <= _MAX_VALUES_WITHOUT_BINNING)


def _find_mdl_thresholds(
    training_set: TrainingSet, index: FeatureIndex, features: list[int], executor: Executor
) -> dict[int, Array]:
    """Return the sorted thresholds of each of `features`, by Fayyad and Irani's minimum description length rule.

    That is an entropy tree on one feature, which stops at the first split that the rule rejects.
    """
    few_valued = [feature for feature in features if _has_few_values(training_set, index, feature)]
    thresholds_by_feature = _find_quantile_thresholds(training_set, _MAX_VALUES_WITHOUT_BINNING, few_valued, executor)
    features = [feature for feature in features if feature not in thresholds_by_feature]
    if not features:
        return thresholds_by_feature

    weights = training_set.weights
    roots = []
    for feature in features:
        sample_indices = training_set.sample_indices
        if index.feature_infos["has_missing"][feature]:
            sample_indices = sample_indices[~np.isnan(training_set.X[:, feature].take(sample_indices))]
        roots.append(RootSamples(sample_indices, weights, only_feature=feature))
    target = Target(TargetSpec("entropy", training_set.n_classes), training_set.dataset.y)
    policy = GrowthPolicy(categorical_strategy="multiway", stops_by_mdl=True)
    conditions = grow_combined_tree(index, target, policy, roots, executor).conditions
    conditions = conditions[np.lexsort((conditions["threshold"], conditions["feature"]))]
    thresholds = np.split(conditions["threshold"], conditions["feature"].searchsorted(features[1:]))
    return thresholds_by_feature | dict(zip(features, thresholds, strict=True))
