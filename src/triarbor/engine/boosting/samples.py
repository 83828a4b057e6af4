"""The samples of a boosted tree.

Gradients and hessians are fixed-point integers, so that histogram subtraction is exact, and neither the order of
summation nor the number of threads can change a tree. A *packed hessian* holds the hessian in its high bits and the
sample count in its low bits.

Each thread owns a *shard* of the rows, which stays in its cache and which it partitions by itself. A shard has two
*segments* of sample positions: the training samples, and the *passengers*. Those are the validation rows and the rows
outside the subsample, which follow the splits only to receive the leaves' values.
"""

from typing import Annotated

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.jit import Record
from triarbor.engine.compiler.structs import (
    Float64View,
    Int32Buffer,
    Int64Buffer,
    Int64View,
    Owned,
    Struct,
    UInt8Buffer,
    define_struct,
)
from triarbor.engine.compiler.team import Team
from triarbor.engine.compiler.vectors import Vector, make_vector
from triarbor.engine.growth.tree_buffers import TreeBuffers
from triarbor.engine.preprocessing.binning import BinnedFeatures
from triarbor.engine.splitting.state import SearchNode
from triarbor.utils.arrays import Array

NO_HISTOGRAM = -1

BOOSTED_NODE_DTYPE = np.dtype(
    [
        ("gradient_sum", np.int64),
        ("packed_hessian_sum", np.int64),
        ("weight", np.float64),
        ("histogram", np.int64),  # its index in the pool while the node waits to be split, or NO_HISTOGRAM
        # For the node's best split.
        ("left_gradient_sum", np.int64),
        ("left_packed_hessian_sum", np.int64),
        ("max_left_code", np.int64),
        ("is_reachable", np.bool_),
    ],
    align=True,
)


@define_struct
class GradientSamples(Struct):
    """The `samples` of a `Grower` for boosted trees."""

    features: BinnedFeatures
    packed_codes: Int64View  # (n_training_rows, n_groups): the codes of 8 consecutive features, a byte each
    n_training_rows: int
    n_groups: int
    row_weights: Float64View  # empty for unit weights
    team: Team
    node: SearchNode  # the grower's
    tree: TreeBuffers  # the grower's

    gradient_pairs: Int64Buffer  # (n_training_rows, 2): the negative gradient and the packed hessian
    chance_gain: float  # the expected gain of a random split, which serves as the impurity per sample

    n_shards: int
    rows: Int32Buffer  # by sample position
    row_buffer: Int32Buffer
    branches: UInt8Buffer
    ranges: Int64Buffer  # (n_nodes, n_shards, 2 segments, 2): the start and stop of the node's sample positions
    nodes: Annotated[Array, Owned(BOOSTED_NODE_DTYPE)]

    # The split that is being made.
    parent_id: int
    split_feature: int
    goes_right: UInt8Buffer  # by code

    # The pool of histograms.
    histogram_size: int
    histogram_storage: Int64Buffer
    n_histograms: int
    free_histograms: Int64Buffer
    n_free_histograms: int
    reusable_histogram: int  # the parent's or, once one child has been searched, the other child's; or NO_HISTOGRAM
    reusable_node_id: int

    # The histogram that is being built.
    summed_node_id: int
    partial_histograms: Int64Buffer  # per shard. The first receives the total
    n_partial_histograms: int
    subtracts_from_parent: bool


@inline_function
def get_range(samples: GradientSamples, node_id: int, segment: int) -> Array:
    """Return a buffer that starts with the start and stop of a node's segment. Even segments have training samples."""
    return samples.ranges[2 * (2 * samples.n_shards * node_id + segment) :]


@inline_function
def get_segment_rows(samples: GradientSamples, node_id: int, segment: int) -> Array:
    positions = get_range(samples, node_id, segment)
    return samples.rows[positions[0] : positions[1]]


@inline_function
def count_samples(node: SearchNode, boosted_node: Record) -> int:
    return boosted_node.packed_hessian_sum & ((1 << node.count_bits) - 1)


@inline_function
def unpack_sums(node: SearchNode, gradient_sum: int, packed_hessian_sum: int) -> Vector:
    """Return the sums vector of fixed-point sums."""
    count = packed_hessian_sum & ((1 << node.count_bits) - 1)
    hessian = (packed_hessian_sum >> node.count_bits) * node.hessian_unit
    return make_vector(count, hessian, gradient_sum * node.gradient_unit, 0.0)
