"""The sums vectors of a node's samples: their first four elements, which follow from a weight and a class or target.

A node stores them once for all its features if they fit in the cache. In a larger node they are computed a block at a
time, which is about as fast as reading them from memory, and saves 32 bytes per sample.
"""

from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.structs import Float64View
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT, Vector, load_vector, make_vector, store_vector
from triarbor.engine.splitting.state import SearchNode, Workspace
from triarbor.utils.arrays import Array

MAX_STORED_SAMPLES = 1 << 14
_BLOCK_SAMPLES = 256  # a multiple of 4, so that the blocks do not change the order of summation


@inline_function
def get_weight(weights: Array, index: int) -> float:
    """Return `weights[index]`. An empty buffer stands for unit weights."""
    return weights[index] if len(weights) else 1.0


@inline_function
def compute_class_sums(weight: float, class_vectors: Array, class_offset: int) -> Vector:
    return make_vector(1.0, 0.0, 0.0, 0.0) + weight * load_vector(class_vectors, LANE_COUNT * class_offset)


@inline_function
def compute_residual_sums(weight: float, residual: float) -> Vector:
    weighted_residual = weight * residual
    return make_vector(1.0, weight, weighted_residual, weighted_residual * residual)


@inline_function
def compute_sample_sums(node: SearchNode, sample: int) -> Vector:
    weight = get_weight(node.weights, sample)
    if len(node.targets):
        return compute_residual_sums(weight, node.targets[sample] - node.criterion_parameter)
    return compute_class_sums(weight, node.class_vectors, node.class_offsets[sample])


@subroutine
def _write_sample_sums(node: SearchNode, start: int, count: int, output: Float64View) -> None:
    weights = node.weights
    if len(node.targets):
        targets = node.targets
        center = node.criterion_parameter
        for index in range(count):
            sums = compute_residual_sums(get_weight(weights, start + index), targets[start + index] - center)
            store_vector(output, LANE_COUNT * index, sums)
    else:
        class_vectors = node.class_vectors
        class_offsets = node.class_offsets
        for index in range(count):
            sums = compute_class_sums(get_weight(weights, start + index), class_vectors, class_offsets[start + index])
            store_vector(output, LANE_COUNT * index, sums)


@inline_function
def store_sample_sums(node: SearchNode) -> None:
    node.sample_sums = grow_buffer(node.sample_sums, LANE_COUNT * node.n_samples)
    _write_sample_sums(node, 0, node.n_samples, node.sample_sums)


@inline_function
def get_block_size(node: SearchNode) -> int:
    return node.n_samples if node.has_sample_sums else _BLOCK_SAMPLES


@inline_function
def load_block_sums(workspace: Workspace, start: int, count: int) -> Array:
    """Return the sums of the `count` samples from `start` on, which must be a block of `get_block_size`."""
    node = workspace.node
    if node.has_sample_sums:
        return node.sample_sums
    workspace.selected_sums = grow_buffer(workspace.selected_sums, LANE_COUNT * count)
    _write_sample_sums(node, start, count, workspace.selected_sums)
    return workspace.selected_sums
