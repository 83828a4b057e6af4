"""A Dask table as one `Dataset` per partition. The partitions of a large table are read again at each pass."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed
from distributed import Future

from triarbor.data.dataset import Dataset, align_classes, read_dataset, read_weights
from triarbor.data.declarations import ColumnOptions
from triarbor.data.encoding import encode_table
from triarbor.data.schema_inference import build_schema
from triarbor.data.table import make_table
from triarbor.distributed.cluster import Cluster
from triarbor.distributed.dataset_statistics import (
    DatasetStatistics,
    PartitionStatistics,
    compute_partition_statistics,
    merge_partition_statistics,
)
from triarbor.distributed.pairing import pair_partitions
from triarbor.errors import CellError, InputError
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.validation.duplicates import find_oversampled_classes, hash_rows
from triarbor.learn.validation.folds import FoldAssigner
from triarbor.model.limits import MAX_CLASSES
from triarbor.model.schema import Schema
from triarbor.utils.arrays import Array

Transform = Callable[[Any], Dataset | None]

_MAX_SAMPLED_ROWS = 20_000  # of the whole table, to choose the thresholds of the coarse bins
_ROW_HASHES_PER_TASK = 5_000_000


@dataclass
class DistributedDataset:
    """Training or validation data on a cluster.

    Attributes
    ----------
    cluster : Cluster
        Runs the tasks.
    partitions : list of Delayed
        The (X, y, sample_weight) of each partition.
    transforms : list of tuple of callable
        For each partition, the functions that turn it into a `Dataset`, in order. They run inside each task that uses
        the partition, so their results are never stored.
    column_options : ColumnOptions
        The estimator's parameters that declare column types.
    target_name : str
        The name of the target column.
    classes : ndarray of shape (n_classes,) or None
        The class labels of the whole table. None for regression.
    """

    cluster: Cluster
    partitions: list[Delayed]
    transforms: list[tuple[Transform, ...]]
    column_options: ColumnOptions
    target_name: str = ""
    classes: Array | None = None

    @classmethod
    def from_table(
        cls, table: tuple[Any, Any, Any], params: CommonParams, is_regression: bool, classes: Array | None = None
    ) -> "DistributedDataset":
        """Validate `table`, which is (X, y, sample_weight), and drop the partitions without a row of positive weight.

        For a validation set, `classes` holds the training set's classes. By default they are those of y.
        """
        X, y, sample_weight = table
        cluster = Cluster()
        partitions, _ = pair_partitions(cluster, X, y, sample_weight)
        transforms: list[tuple[Transform, ...]] = [
            (partial(_read_partition, is_regression, partition_index),) for partition_index in range(len(partitions))
        ]
        dataset = cls(cluster, partitions, transforms, ColumnOptions.from_params(params))

        all_statistics = dataset._compute_partition_statistics()
        nonempty_indices = [index for index, statistics in enumerate(all_statistics) if statistics is not None]
        if not nonempty_indices:
            raise InputError("The table has no rows, or all its sample weights are zero.")
        partition_statistics = [all_statistics[index] for index in nonempty_indices]
        observed_classes = None if is_regression else _merge_classes(partition_statistics)

        dataset = replace(
            dataset,
            partitions=[partitions[index] for index in nonempty_indices],
            transforms=[transforms[index] for index in nonempty_indices],
            target_name=partition_statistics[0].target_name,
            classes=observed_classes if classes is None else classes,
        )
        dataset = dataset.add_transform(partial(align_classes, classes=dataset.classes, allow_no_known_class=True))
        if classes is None:  # fill the cached property, which saves a pass over the data
            dataset.statistics = merge_partition_statistics(partition_statistics, dataset.classes)
        return dataset

    def add_transform(self, transform: Callable[[Dataset], Dataset]) -> "DistributedDataset":
        """Return a dataset in which `transform` is applied last to every partition."""
        return replace(self, transforms=[(*transforms, transform) for transforms in self.transforms])

    def map_partitions(self, function: Callable[..., Any], *futures: Future) -> list[Future]:
        """Submit one task per partition, which calls `function` with its `Dataset` and the results of `futures`."""
        tasks = [
            dask.delayed(partial(_run_on_partition, transforms, function))(partition, *futures)
            for transforms, partition in zip(self.transforms, self.partitions, strict=True)
        ]
        return list(self.cluster.client.compute(tasks))

    def collect_results(self, function: Callable[[Dataset], Any]) -> list[Any]:
        """Call `function` on each partition, and return the results in order."""
        return list(self.cluster.gather_results(self.map_partitions(function)))

    @cached_property
    def statistics(self) -> DatasetStatistics:
        """The first access costs a pass over the data."""
        return merge_partition_statistics(self._compute_partition_statistics(), self.classes)

    def _compute_partition_statistics(self) -> list[Any]:
        """Return the `PartitionStatistics` of each partition, or None for one that `from_table` is about to drop."""
        max_sampled_rows = math.ceil(_MAX_SAMPLED_ROWS / len(self.partitions))
        return self.collect_results(partial(compute_partition_statistics, self.column_options, max_sampled_rows))

    @property
    def n_rows(self) -> int:
        """The number of rows with positive weight."""
        return int(self.statistics.row_counts.sum())

    def make_summary_dataset(self) -> Dataset:
        """Return one row per class, with the class's total weight. That suffices for priors and class weights."""
        class_weights = self.statistics.weights.sum(axis=0)
        n_classes = len(class_weights)
        return Dataset(
            table=make_table([], n_classes),
            target_name=self.target_name,
            y=np.arange(n_classes),
            classes=self.classes,
            weights=class_weights,
        )

    def scale_class_weights(self, factors: Array) -> "DistributedDataset":
        """Multiply each row's weight by its class's entry in `factors`, of shape (n_classes,)."""
        if (factors == 1).all():
            return self
        return self.add_transform(partial(_scale_class_weights, factors))

    def infer_schema(self, params: CommonParams) -> Schema:
        return build_schema(self.statistics.column_statistics, params.min_category_count)

    def make_fold_assigner(self, seed: int, schema: Schema | None) -> FoldAssigner:
        """Return the assigner for the whole table. With a `schema`, detect oversampling as an in-memory fit does."""
        class_sizes = self.statistics.row_counts.sum(axis=0).astype(np.int64)
        if self.classes is None or schema is None:
            return FoldAssigner(class_sizes, seed, is_oversampled=None)
        distinct_counts = self._count_distinct_rows(schema, len(class_sizes))
        return FoldAssigner(class_sizes, seed, find_oversampled_classes(class_sizes, distinct_counts))

    def _count_distinct_rows(self, schema: Schema, n_classes: int) -> Array:
        """Return the number of distinct rows of each class. The hashes are bucketed, to bound each task's memory."""
        cluster = self.cluster
        n_buckets = math.ceil(self.n_rows / _ROW_HASHES_PER_TASK)
        hash_futures = self.map_partitions(partial(_hash_distinct_rows, schema))
        futures_by_bucket = [
            cluster.map_futures(partial(_select_bucket, bucket_index, n_buckets), hash_futures)
            for bucket_index in range(n_buckets)
        ]
        count_futures = [
            cluster.submit_task(partial(_count_distinct_hashes, n_classes), *bucket_futures)
            for bucket_futures in futures_by_bucket
        ]
        return np.asarray(sum(cluster.gather_results(count_futures)))

    def split_rows(
        self, assigner: FoldAssigner, schema: Schema | None, mask_validation_rows: Callable[[Array], Array]
    ) -> tuple["DistributedDataset", "DistributedDataset"]:
        """Return the training set and the validation set.

        `mask_validation_rows` maps the ranks from `assigner` to a mask. A row's rank depends on its index in the whole
        table, so the result does not depend on the partitioning. `schema` is the one that `assigner` was made with.
        """
        row_counts = self.statistics.row_counts
        preceding_counts = (row_counts.cumsum(axis=0) - row_counts).astype(np.int64)

        def select_subset(is_validation: bool) -> DistributedDataset:
            select_rows = partial(_select_fold_rows, assigner, schema, mask_validation_rows, is_validation)
            subset_transforms: list[tuple[Transform, ...]] = [
                (*transforms, partial(select_rows, counts))
                for transforms, counts in zip(self.transforms, preceding_counts, strict=True)
            ]
            return replace(self, transforms=subset_transforms)

        return select_subset(is_validation=False), select_subset(is_validation=True)


def _read_partition(is_regression: bool, partition_index: int, partition: tuple[Any, Any, Any]) -> Dataset | None:
    """Validate one partition's (X, y, sample_weight). Return None if it has no row of positive weight."""
    X, y, sample_weight = partition
    if not len(X):
        return None
    if sample_weight is not None and (np.asarray(sample_weight) == 0).all():
        return None
    try:
        dataset = read_dataset(X, y, None, is_regression)
        return replace(dataset, weights=read_weights(sample_weight, len(X)))
    except CellError as error:
        raise CellError(f"{error.location}, partition {partition_index}", error.row, error.problem) from None


def _merge_classes(partitions: list[PartitionStatistics]) -> Array:
    """Return the sorted class labels of all `partitions`. Raise InputError if there are more than MAX_CLASSES."""
    labels: list[Any] = [partition.classes for partition in partitions]
    classes = np.unique(np.concatenate(labels))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{partitions[0].target_name!r} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    return classes


def _run_on_partition(
    transforms: tuple[Transform, ...], function: Callable[..., Any], partition: Any, *arguments: Any
) -> Any:
    for transform in transforms:
        partition = transform(partition)
    return function(partition, *arguments)


def _scale_class_weights(factors: Array, partition: Dataset) -> Dataset:
    return replace(partition, weights=partition.weights_or_ones * factors[partition.strata])


class _HashedRows(NamedTuple):
    """Distinct rows of one partition."""

    hashes: Array  # (n_rows,) of uint64
    y: Array  # (n_rows,): class indices


def _hash_distinct_rows(schema: Schema, partition: Dataset) -> _HashedRows:
    sample_indices = partition.sample_indices
    sample_hashes = hash_rows(encode_table(partition.table, schema), partition.y)[sample_indices]
    distinct_hashes, first_indices = np.unique(sample_hashes, return_index=True)
    return _HashedRows(distinct_hashes, partition.y[sample_indices[first_indices]])


def _select_bucket(bucket_index: int, n_buckets: int, rows: _HashedRows) -> _HashedRows:
    is_in_bucket = rows.hashes % np.uint64(n_buckets) == bucket_index
    return _HashedRows(rows.hashes[is_in_bucket], rows.y[is_in_bucket])


def _count_distinct_hashes(n_classes: int, *partitions: _HashedRows) -> Array:
    """Return the number of distinct hashes of each class, over all `partitions`."""
    hashes = np.concatenate([partition.hashes for partition in partitions])
    y = np.concatenate([partition.y for partition in partitions])
    _, first_indices = np.unique(hashes, return_index=True)
    return np.bincount(y[first_indices], minlength=n_classes)


def _select_fold_rows(
    assigner: FoldAssigner,
    schema: Schema | None,
    mask_validation_rows: Callable[[Array], Array],
    is_validation: bool,
    preceding_counts: Array,
    partition: Dataset,
) -> Dataset:
    """Keep the validation rows of `partition` if `is_validation`, and otherwise its training rows.

    `preceding_counts`, of shape (n_classes,), has the number of samples of each class in the earlier partitions.
    """
    row_hashes = None
    if assigner.is_oversampled is not None and schema is not None:
        row_hashes = hash_rows(encode_table(partition.table, schema), partition.y)
    ranks = assigner.compute_ranks(partition, row_hashes, preceding_counts)
    is_selected = mask_validation_rows(ranks) == is_validation
    return partition.select_rows(partition.sample_indices[is_selected])
