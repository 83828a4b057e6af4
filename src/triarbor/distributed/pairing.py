"""Pairing the rows of Dask collections by position, as for in-memory tables. Dask itself would align them by index."""

from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from dask.dataframe.dask_expr._expr import are_co_aligned
from dask.delayed import Delayed

from triarbor.data.table import is_dask_collection
from triarbor.distributed.cluster import Cluster
from triarbor.errors import InputError
from triarbor.utils.arrays import Array, compute_offsets

_ARGUMENT_NAMES = ("X", "y", "sample_weight")


class _PartitionedCollection(NamedTuple):
    """The partitions of X, y or sample_weight."""

    group: list[Delayed]  # a tuple per partition, which may also hold the partitions of other collections
    item_index: int  # this collection's index in each tuple
    lengths: Array  # (n_partitions,): the row counts


def pair_partitions(cluster: Cluster, X: Any, y: Any, sample_weight: Any) -> tuple[list[Delayed], int]:
    """Return a delayed (X, y, sample_weight) for each partition of `X`, and the total row count."""
    collections = [X, y] if sample_weight is None else [X, y, sample_weight]
    _validate_collections(collections)
    partitioned_collections = _measure_partitions(cluster, collections)

    X_lengths = partitioned_collections[0].lengths
    row_count = int(X_lengths.sum())
    for name, collection in zip(_ARGUMENT_NAMES, partitioned_collections, strict=False):
        if collection.lengths.sum() != row_count:
            raise InputError(
                f"X has {row_count:,} rows but {name} has {collection.lengths.sum():,}: "
                "inconsistent numbers of samples."
            )
    aligned_collections = [_repartition_rows(collection, X_lengths) for collection in partitioned_collections]
    partitions = [dask.delayed(_make_triple)(*items) for items in zip(*aligned_collections, strict=True)]
    return partitions, row_count


def concatenate_rows(*parts: Any) -> Any:
    """Concatenate NumPy arrays, or pandas data frames or series. Empty `parts` do not affect the dtypes."""
    nonempty_parts = [part for part in parts if len(part)]
    if not nonempty_parts:
        return parts[0]
    if len(nonempty_parts) == 1:
        return nonempty_parts[0]
    if isinstance(nonempty_parts[0], np.ndarray):
        return np.concatenate(nonempty_parts)
    return pd.concat(nonempty_parts)


def _is_dask_array(collection: Any) -> bool:
    return hasattr(collection, "chunks")


def _validate_collections(collections: list[Any]) -> None:
    """Raise InputError unless `collections` are Dask collections of one kind, and the first is two-dimensional."""
    has_mixed_kinds = len(set(map(_is_dask_array, collections))) > 1
    if has_mixed_kinds or not all(map(is_dask_collection, collections)):
        raise InputError("X, y and sample_weight must all be Dask data frames and series, or all Dask arrays.")
    if getattr(collections[0], "ndim", 0) != 2:
        raise InputError("X must be a table of rows and columns.")


def _measure_partitions(cluster: Cluster, collections: list[Any]) -> list[_PartitionedCollection]:
    """Persist `collections` if they are small, and count the rows of their partitions in one pass."""
    groups = [cluster.persist_if_small(group) for group in _get_partition_groups(collections)]
    length_futures = [cluster.client.compute(list(map(dask.delayed(_get_lengths), group))) for group in groups]
    partitioned_collections = []
    for group, group_lengths in zip(groups, cluster.gather_results(length_futures), strict=True):
        for item_index, lengths in enumerate(np.array(group_lengths).T):
            partitioned_collections.append(_PartitionedCollection(group, item_index, lengths))
    return partitioned_collections


def _get_partition_groups(collections: list[Any]) -> list[list[Delayed]]:
    """Return groups of delayed tuples, one tuple per partition.

    Co-aligned data frames form one group, whose tuples have an item per collection. Otherwise each collection forms
    its own group of 1-tuples.
    """
    X = collections[0]
    if _is_dask_array(X):
        arrays = [array.rechunk({1: -1}) if array.ndim == 2 else array for array in collections]
        return [list(map(dask.delayed(_make_tuple), array.to_delayed().ravel())) for array in arrays]
    partition_counts = {collection.npartitions for collection in collections}
    if len(partition_counts) == 1 and are_co_aligned(*(collection.expr for collection in collections)):
        # In one graph, so that a shared shuffle runs once: its row order can differ from run to run.
        tuples = X.map_partitions(
            _make_tuple,
            *collections[1:],
            meta=X._meta,
            enforce_metadata=False,
            align_dataframes=False,
            transform_divisions=False,
        )
        return [tuples.to_delayed()]
    # Unoptimized, for the same reason: column projection would give each collection its own copy of a shared shuffle.
    return [list(map(dask.delayed(_make_tuple), frame.to_delayed(optimize_graph=False))) for frame in collections]


def _repartition_rows(collection: _PartitionedCollection, target_lengths: Array) -> list[Delayed]:
    """Return the rows of `collection` as delayed partitions with `target_lengths` rows."""
    if np.array_equal(collection.lengths, target_lengths):
        return [items[collection.item_index] for items in collection.group]
    starts = compute_offsets(collection.lengths)
    stops = starts + collection.lengths
    partitions = []
    for target_start, target_length in zip(compute_offsets(target_lengths), target_lengths, strict=True):
        target_stop = target_start + target_length
        source_indices = np.flatnonzero((starts < target_stop) & (stops > target_start)).tolist()
        if not source_indices:
            source_indices = [0]  # an empty partition is an empty slice of any source
        slices = []
        for index in source_indices:
            row_slice = slice(max(target_start - starts[index], 0), max(target_stop - starts[index], 0))
            slice_rows = partial(_slice_rows, collection.item_index, row_slice)
            slices.append(dask.delayed(slice_rows)(collection.group[index]))
        partitions.append(dask.delayed(concatenate_rows)(*slices))
    return partitions


def _get_lengths(items: tuple[Any, ...]) -> list[int]:
    return [len(item) for item in items]


def _slice_rows(item_index: int, row_slice: slice, items: tuple[Any, ...]) -> Any:
    item = items[item_index]
    return item.iloc[row_slice] if hasattr(item, "iloc") else item[row_slice]


def _make_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def _make_triple(X: Any, y: Any, sample_weight: Any = None) -> tuple[Any, Any, Any]:
    return X, y, sample_weight
