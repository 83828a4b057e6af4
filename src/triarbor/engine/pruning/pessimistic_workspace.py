"""The records and buffers of the pessimistic pruning kernel."""

from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.inlining import by_value_struct
from triarbor.engine.pruning.linked_tree import build_linked_nodes
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, Float64Array, Int64Array

_INITIAL_FRAME_COUNT = 64

# The task of a stack frame. Pruning an internal node runs all four, in this order.
PRUNE_SUBTREE = 0  # recompute the node's statistics from the frame's rows, and prune its children
START_RAISING = 1  # schedule ESTIMATE_ERRORS for the largest child, with all the rows of the node
ESTIMATE_ERRORS = 2  # add the subtree's estimated errors on the frame's rows to the state; no node changes
APPLY_ACTION = 3  # make the node a leaf, keep it, or raise its largest child

# A frame has two ranges of the row buffer. The extra range usually holds the parent's rows with a missing value.
_FRAME_DTYPE = np.dtype(
    [
        ("task", np.int64),
        ("node_id", np.int64),  # NO_NODE for an empty branch, which only ESTIMATE_ERRORS visits
        ("row_start", np.int64),
        ("row_stop", np.int64),
        ("extra_start", np.int64),
        ("extra_stop", np.int64),
        ("free_start", np.int64),  # the row buffer is unused from this position on
        ("extra_fraction", np.float64),  # multiplies the weights in the extra range
    ]
)

_ROW_DTYPE = np.dtype(
    [
        ("sample_index", np.int32),
        ("branch_key", np.int32),  # set only in the temporary copy that partitioning makes
        ("weight", np.float64),
    ]
)

# One branch of the node that is being partitioned.
_BRANCH_DTYPE = np.dtype(
    [
        ("row_count", np.int64),  # 0 between nodes
        ("cursor", np.int64),  # the next position to write in the row buffer; after partitioning, the branch's end
        ("child_id", np.int64),  # NO_NODE if the tree has no child for the branch
        ("weight", np.float64),
    ]
)

_STATE_DTYPE = np.dtype(
    [
        ("n_frames", np.int64),
        ("n_nodes", np.int64),
        ("estimated_errors", np.float64),  # the sum that ESTIMATE_ERRORS frames add to
    ]
)


@by_value_struct
class PruningWorkspace(NamedTuple):
    """Everything that the kernel writes. It holds the whole state of the traversal, so the kernel can be resumed."""

    state: Array  # (1,) of _STATE_DTYPE
    frames: Array  # the stack, of _FRAME_DTYPE; the first `state.n_frames` are in use
    nodes: Array  # of LINKED_NODE_DTYPE; the first `state.n_nodes` are in use
    class_weights: Float64Array  # (len(nodes), n_classes)
    rows: Array  # the row buffer, of _ROW_DTYPE
    branches: Array  # (max_branch_count + 1,) of _BRANCH_DTYPE, by branch key; the last is for missing values
    occupied_keys: Int64Array  # (max_branch_count + 1,): the keys of the branches that have rows
    class_sums: Float64Array  # (n_classes,): the class weights of the current frame


def create_workspace(
    task: int, tree: Tree, sample_indices: Array, weights: Array, max_branch_count: int
) -> PruningWorkspace:
    """Return a workspace with one frame, which runs `task` at the root. `weights` is aligned with `sample_indices`."""
    row_count = len(sample_indices)
    rows = np.empty(3 * row_count, _ROW_DTYPE)  # a frame needs free space for two copies of its rows
    rows["sample_index"][:row_count] = sample_indices
    rows["weight"][:row_count] = weights

    frames = np.zeros(_INITIAL_FRAME_COUNT, _FRAME_DTYPE)
    frames["task"][0] = task
    frames["row_stop"][0] = row_count
    frames["free_start"][0] = row_count

    state = np.zeros(1, _STATE_DTYPE)
    state["n_frames"] = 1
    state["n_nodes"] = tree.node_count

    return PruningWorkspace(
        state=state,
        frames=frames,
        nodes=build_linked_nodes(tree),
        class_weights=tree.value.copy(),
        rows=rows,
        branches=np.zeros(max_branch_count + 1, _BRANCH_DTYPE),
        occupied_keys=np.empty(max_branch_count + 1, np.int64),
        class_sums=np.empty(tree.value.shape[1]),
    )
