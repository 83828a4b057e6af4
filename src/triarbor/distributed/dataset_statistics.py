"""The statistics of a Dask table, which one pass computes per partition. Rows of weight 0 are excluded."""

from typing import NamedTuple

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.data.declarations import ColumnOptions
from triarbor.data.schema_inference import ColumnStatistics, compute_column_statistics, merge_column_statistics
from triarbor.utils.arrays import Array, Float64Array


class PartitionStatistics(NamedTuple):
    """The statistics of one partition. Regression counts as one class."""

    target_name: str
    classes: Array | None  # (n_partition_classes,): the labels that the next two arrays refer to
    row_counts: Array  # (n_partition_classes,)
    weights: Array  # (n_partition_classes,)
    column_statistics: ColumnStatistics
    sampled_rows: Float64Array  # (n_sampled_rows, n_features); only the values of numeric features are meaningful


class DatasetStatistics(NamedTuple):
    """The statistics of all partitions. Regression counts as one class."""

    row_counts: Float64Array  # (n_partitions, n_classes)
    weights: Float64Array  # (n_partitions, n_classes)
    column_statistics: ColumnStatistics
    sampled_rows: Float64Array  # (n_sampled_rows, n_features)


def compute_partition_statistics(
    options: ColumnOptions, max_sampled_rows: int, partition: Dataset | None
) -> PartitionStatistics | None:
    """Return the statistics of `partition`. Both are None if it has no row of positive weight."""
    if partition is None:
        return None
    table = partition.table
    sample_indices = partition.sample_indices
    strata = partition.strata[sample_indices]
    stride = len(sample_indices) // max_sampled_rows + 1
    sampled_indices = sample_indices[::stride]
    sampled_columns = [table.get_column(feature).data[sampled_indices] for feature in range(len(table.names))]
    return PartitionStatistics(
        target_name=partition.target_name,
        classes=partition.classes,
        row_counts=np.bincount(strata, minlength=partition.class_count),
        weights=np.bincount(strata, partition.weights_or_ones[sample_indices], minlength=partition.class_count),
        column_statistics=compute_column_statistics(table, sample_indices, options),
        sampled_rows=np.column_stack(sampled_columns).astype(float),
    )


def merge_partition_statistics(partitions: list[PartitionStatistics], classes: Array | None) -> DatasetStatistics:
    """Combine the statistics of `partitions`. `classes` holds the labels of all of them, or is None for regression."""
    labels = [] if classes is None else classes.tolist()
    index_by_label = {label: index for index, label in enumerate(labels)}
    n_classes = 1 if classes is None else len(classes)
    row_counts = np.zeros((len(partitions), n_classes))
    weights = np.zeros((len(partitions), n_classes))
    for partition_index, partition in enumerate(partitions):
        if partition.classes is None:
            class_indices = [0]
        else:
            class_indices = [index_by_label[label] for label in partition.classes.tolist()]
        row_counts[partition_index, class_indices] = partition.row_counts
        weights[partition_index, class_indices] = partition.weights
    return DatasetStatistics(
        row_counts=row_counts,
        weights=weights,
        column_statistics=merge_column_statistics(*(partition.column_statistics for partition in partitions)),
        sampled_rows=np.concatenate([partition.sampled_rows for partition in partitions]),
    )
