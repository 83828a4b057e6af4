"""Listing the nodes on the paths from given nodes up to the root."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.jit import kernel
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Int64Array

_NODES_PER_BATCH = 1 << 13  # so that the arrays that a caller derives from a batch stay in the CPU cache


class PathBatch(NamedTuple):
    """The paths of consecutive start nodes. Each path lists its start node first, and the root last."""

    start_slice: slice  # selects the start nodes
    path_lengths: Int64Array  # (n_paths,)
    node_ids: Int64Array  # the paths, concatenated


def iter_paths(tree: Tree, start_ids: Int64Array) -> Iterator[PathBatch]:
    """Yield the paths from each of `start_ids` to the root of `tree`, in batches of bounded size."""
    path_lengths = np.empty(len(start_ids), np.int64)
    start = 0
    while start < len(start_ids):
        node_ids = np.empty(_NODES_PER_BATCH + tree.node_count, np.int64)
        stop, node_count = _fill_paths(tree.parent, start_ids, start, _NODES_PER_BATCH, path_lengths, node_ids)
        yield PathBatch(slice(start, stop), path_lengths[start:stop], node_ids[:node_count])
        start = stop


@kernel
def _fill_paths(
    parent_ids: Int64Array,
    start_ids: Int64Array,
    start: int,
    min_node_count: int,
    path_lengths: Int64Array,
    node_ids: Int64Array,
) -> tuple[int, int]:
    """Write the paths of `start_ids[start:]` to `node_ids` until it has `min_node_count`, and their `path_lengths`.

    Return the index of the first start node that remains, and the number of nodes written.
    """
    index = start
    node_count = 0
    while index < len(start_ids) and node_count < min_node_count:
        path_start = node_count
        node_id = start_ids[index]
        while node_id >= 0:
            node_ids[node_count] = node_id
            node_count += 1
            node_id = parent_ids[node_id]
        path_lengths[index] = node_count - path_start
        index += 1
    return index, node_count
