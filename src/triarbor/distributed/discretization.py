"""ID3's intervals on a cluster. One worker finds those of a feature, from the weight of each value and class."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from triarbor.data.columns import RawColumn
from triarbor.data.dataset import Dataset
from triarbor.data.table import make_table
from triarbor.distributed.dataset import DistributedDataset
from triarbor.distributed.shards import Shard, ShardedNode
from triarbor.learn.backend.discretization import discretize_features
from triarbor.learn.training_set import TrainingSet
from triarbor.model.schema import Column, Schema
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_CLASS_BITS = 16  # class indices are uint16


class _ValueCounts(NamedTuple):
    """Each pair of a value and a class that occurs, with its total weight."""

    values: Array
    y: Array
    weights: Array


def discretize_schema(dataset: DistributedDataset, schema: Schema, bins: int | str, executor: Executor) -> Schema:
    """Return `schema` with the `bin_thresholds` that `discretize_features` would find on all the rows."""
    columns = list(schema.columns)
    numeric_features = [feature for feature, column in enumerate(columns) if column.kind != "category"]
    if not numeric_features:
        return schema
    cluster = dataset.cluster
    root = ShardedNode.from_dataset(dataset, schema)
    for feature in numeric_features:  # one at a time, since all the distinct values of one meet on one worker
        executor.report_progress(f"binning column {feature + 1:,} of {len(columns):,}")
        count_futures = root.map_shards(partial(_count_values, feature))
        discretize = partial(_discretize_column, columns[feature], dataset.classes, bins)
        columns[feature] = cluster.gather_results(cluster.submit_task(discretize, *count_futures))
    return replace(schema, columns=tuple(columns))


def _count_values(feature: int, shard: Shard) -> _ValueCounts:
    values, value_indices = np.unique(shard.X[:, feature], return_inverse=True)
    pairs, pair_indices = np.unique(value_indices << _CLASS_BITS | shard.y, return_inverse=True)
    y = (pairs & ((1 << _CLASS_BITS) - 1)).astype(np.uint16)
    return _ValueCounts(values[pairs >> _CLASS_BITS], y, np.bincount(pair_indices, shard.weights_or_ones))


def _discretize_column(column: Column, classes: Array | None, bins: int | str, *counts: _ValueCounts) -> Column:
    """Return `column` with its `bin_thresholds`. The `counts` of all the shards act as weighted rows."""
    values, y, weights = map(np.concatenate, zip(*counts, strict=True))
    table = make_table([RawColumn(column.name, "number", values)], len(y))
    schema = Schema((Column(column.name, "number", column.has_missing, column.single_precision),), has_names=True)
    training_set = TrainingSet(Dataset(table, "", y, classes, weights), schema, values[:, None])
    binned_column = discretize_features(training_set, bins, Executor()).schema.columns[0]
    return replace(column, bin_thresholds=binned_column.bin_thresholds)
