"""The samples of an exact tree, and the targets that they refer to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from triarbor.engine.compiler.buffers import copy_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.structs import (
    BoolView,
    Float64Buffer,
    Float64View,
    Int32Buffer,
    Int32View,
    Int64Buffer,
    Owned,
    Struct,
    UInt8Buffer,
    UInt16View,
    View,
    define_struct,
)
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.preprocessing.feature_index import FeatureIndex
from triarbor.engine.splitting.state import SearchNode
from triarbor.utils.arrays import Array

# A subtree to grow, from a range of a queue's sample positions.
TASK_DTYPE = np.dtype(
    [
        ("start", np.int64),
        ("stop", np.int64),
        ("depth", np.int64),
        ("random_key", np.int64),
        ("only_feature", np.int64),  # as in `Grower`
    ]
)


PENDING_THRESHOLD_DTYPE = np.dtype(
    [("condition_index", np.int32), ("feature", np.int32), ("left_row", np.int32), ("right_row", np.int32)]
)


@dataclass(frozen=True)
class TargetSpec:
    """What a tree predicts, and by which criterion. It holds no rows, so it can be sent to a worker."""

    criterion_name: str  # a key of `CRITERIA`
    n_classes: int | None  # None for regression
    weight_cutoff: float = 0.0  # entropy treats weights up to this as 0
    class_scale: Array | None = None  # (n_classes,): the adjusted weight of one unit of sample weight


@define_struct
class TaskQueue(Struct):
    """Subtrees to grow. Python assigns the views for roots; compiled code points them at the storage for subtrees."""

    tasks: Annotated[Array, View(TASK_DTYPE)]
    rows: Int32View  # by sample position
    weights: Float64View  # by sample position; empty for unit weights
    n_tasks: int
    n_positions: int
    task_storage: Annotated[Array, Owned(TASK_DTYPE)]
    row_storage: Int32Buffer
    weight_storage: Float64Buffer


@define_struct
class RowTable(Struct):
    """The codes and targets of some rows: see `compaction.py`. Level 0 is the whole table, and has no storage."""

    features: FeatureIndex
    labels: UInt16View
    targets: Float64View
    source_rows: Int32Buffer  # each row's index at level 0
    first_position: int  # of the node whose rows these are
    code_storage: UInt8Buffer
    label_storage: Annotated[Array, Owned(np.uint16)]
    target_storage: Float64Buffer


@define_struct
class ExactSamples(Struct):
    """The `samples` of a `Grower` for exact trees."""

    # By row. One of the two is empty.
    labels: UInt16View
    targets: Float64View
    source_rows: Int32View  # empty at level 0
    tables: list[RowTable]  # by level; empty if the whole table is small
    table_level: int  # the one that rows refer to

    class_scale: Float64View  # (n_classes,)
    unit_weight: Float64View  # the single element 1
    offset_by_class: Int64Buffer  # in the sums vectors of the current node
    compute_impurity: Callable[[float, "ExactSamples", SearchNode], float]

    # By sample position. A split keeps the order of the samples within each child.
    rows: Int32Buffer
    weights: Float64Buffer
    is_weighted: bool  # otherwise every weight is 1, and `weights` is unused

    # By sample of the current node.
    branches: Int32Buffer
    row_buffer: Int32Buffer
    value_buffer: Float64Buffer  # for targets or weights, if there are any

    branch_by_code: Int32Buffer  # UNDECIDED, except while a categorical split routes samples
    # The rows with the values next to the last threshold that routed samples. Reading those values is likely to miss
    # the cache, so the thresholds of a subtree are computed together when it is finished.
    left_row: int
    right_row: int  # -1 if only missing values go right
    pending_thresholds: Annotated[Array, Owned(PENDING_THRESHOLD_DTYPE)]
    n_pending_thresholds: int
    child_counts: Int64Buffer
    child_weights: Float64Buffer

    max_surrogates: int
    omits_unused_surrogates: bool
    is_surrogate_excluded: BoolView  # (n_features,)
    surrogate_node: SearchNode

    deferred_tasks: TaskQueue


@inline_function
def get_weights(samples: ExactSamples, start: int) -> Array:
    """Return the weights from the sample position `start` on, or an empty buffer for unit weights."""
    return samples.weights[start:] if samples.is_weighted else samples.weights[:0]


@inline_function
def reserve_positions(samples: ExactSamples, n_positions: int) -> None:
    samples.rows = grow_buffer(samples.rows, n_positions)
    samples.weights = grow_buffer(samples.weights, n_positions * samples.is_weighted)


@subroutine
def reserve_root(samples: ExactSamples, n_samples: int) -> None:
    """Make room for a root of `n_samples` samples. No other node has more. Set `is_weighted` first."""
    reserve_positions(samples, n_samples)
    samples.branches = grow_buffer(samples.branches, n_samples)
    samples.row_buffer = grow_buffer(samples.row_buffer, n_samples)
    if samples.is_weighted or len(samples.targets):
        samples.value_buffer = grow_buffer(samples.value_buffer, n_samples)


@subroutine
def store_unit_weights(samples: ExactSamples) -> None:
    """Make unweighted samples weighted."""
    samples.is_weighted = True
    samples.weights = grow_buffer(samples.weights, len(samples.rows))
    samples.value_buffer = grow_buffer(samples.value_buffer, len(samples.branches))
    weights = samples.weights
    for position in range(len(samples.rows)):
        weights[position] = 1.0


@subroutine
def load_task_samples(samples: ExactSamples, queue: TaskQueue, task_index: int) -> int:
    """Copy the samples of a task to the first sample positions, and return their number."""
    task = queue.tasks[task_index]
    n_samples = task.stop - task.start
    samples.is_weighted = len(queue.weights) > 0
    reserve_root(samples, n_samples)
    copy_items(queue.rows, task.start, samples.rows, 0, n_samples)
    if samples.is_weighted:
        copy_items(queue.weights, task.start, samples.weights, 0, n_samples)
    return n_samples
