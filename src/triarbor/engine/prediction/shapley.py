"""Exact path-dependent SHAP values of a tree: an absent feature sends a row down every branch by its training weight.

On the path to a leaf, each feature contributes one factor to the leaf's probability. If the feature is present, that is
the row fraction: the fraction of the row that passes the path's splits on the feature. If it is absent, that is the
cover: the fraction of the training weight that passes them. A feature's SHAP value is an integral over t from 0 to 1 of
the product of the other features' factors, each interpolated as `cover + t * (row_fraction - cover)`. The integrand is
a polynomial, which Gauss-Legendre quadrature integrates exactly. So one traversal of the tree, with a few quadrature
points per node, gives the values of all the features.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.inlining import by_value_struct, inline_function
from triarbor.engine.compiler.jit import kernel
from triarbor.engine.prediction.routing import select_branch
from triarbor.engine.preprocessing.matrix import Matrix, as_matrix
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY, MULTIWAY, STOP_AT_NODE
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array, Float64Array, Int64Array
from triarbor.utils.parallel import Executor

_BLOCK_SIZE = 32  # rows that traverse the tree together, one per lane
_FEATURE_MASK_BITS = 64
_MIN_FACTOR = 1e-300  # keeps the inverse finite at an empty branch that the row does not take, whose factor is 0

# One node on the current path. Frame 0 is a sentinel, with factor 1, for the features that have no split on the path.
_ROOT_FRAME = 1
_FRAME_DTYPE = np.dtype(
    [
        ("node_id", np.int64),
        ("next_branch", np.int64),  # the next to visit; STOP_AT_NODE is a virtual leaf for the rows that stop here
        ("previous_frame", np.int64),  # the nearest frame above that was entered by a split on the same feature
        ("cover", np.float64),  # of the feature whose split entered this frame
    ]
)


@by_value_struct
class _Path(NamedTuple):
    """The stack of the depth-first traversal. The arrays are flat; the comments give their logical shapes."""

    frames: Array  # (n_frames,) of _FRAME_DTYPE
    last_frames: Int64Array  # (n_features,): the deepest frame that was entered by a split on the feature
    branches: Int64Array  # (n_frames, _BLOCK_SIZE): the branch that each row takes at the frame's node
    row_fractions: Float64Array  # (n_frames, _BLOCK_SIZE): of the feature whose split entered the frame
    inverse_factors: Float64Array  # (n_frames, n_points, _BLOCK_SIZE): 1 / that feature's interpolated factor
    products: Float64Array  # (n_frames, n_points, _BLOCK_SIZE): of the interpolated factors of all features
    leaf_sums: Float64Array  # (n_frames, n_points, n_tree_outputs, _BLOCK_SIZE): product * output, over leaves below


@by_value_struct
class _Result(NamedTuple):
    """The array that the tree's SHAP values are added to. See `add_shapley_values`."""

    shap_values: Float64Array  # (n_rows, n_features, n_outputs), flattened
    used_features: Array  # the features that the tree splits on
    n_features: int
    n_outputs: int
    first_output: int
    derive_last_output: bool


def add_shapley_values(
    tree: Tree,
    node_outputs: Float64Array,
    X: Array,
    shap_values: Float64Array,
    first_output: int,
    derive_last_output: bool,
    executor: Executor,
) -> Float64Array:
    """Add the SHAP values of `tree` for the rows of `X` to `shap_values`, of shape (n_rows, n_features, n_outputs).

    `node_outputs` has shape (n_nodes, n_tree_outputs), and its first column is output `first_output`. With
    `derive_last_output`, the last output receives the negated sum of the others, so that the outputs sum to 0.
    Return the tree's expected output, which is the base value, with shape (n_tree_outputs,).
    """
    n_rows, n_features = X.shape
    n_tree_outputs = node_outputs.shape[1]
    n_frames = tree.max_depth + 3  # the sentinel, the root, one per depth, and a virtual leaf
    # With d features on a path the integrand has degree d - 1, and n points are exact up to degree 2n - 1.
    n_points = max((_bound_path_feature_count(tree) + 1) // 2, 1)
    points, point_weights = _compute_quadrature(n_points)
    flat_outputs = node_outputs.reshape(-1).copy()
    matrix = as_matrix(X)
    result = _Result(
        shap_values=shap_values.reshape(-1),
        used_features=np.unique(tree.feature[~tree.is_leaf]),
        n_features=shap_values.shape[1],
        n_outputs=shap_values.shape[2],
        first_output=int(first_output),
        derive_last_output=bool(derive_last_output),
    )

    def explain_blocks(blocks: slice) -> None:
        row_start = blocks.start * _BLOCK_SIZE
        row_stop = min(blocks.stop * _BLOCK_SIZE, n_rows)
        path = _allocate_path(n_frames, n_features, n_points, n_tree_outputs)
        contributions = np.zeros(n_features * n_tree_outputs * _BLOCK_SIZE)
        _explain_rows(
            tree.nodes,
            tree.conditions,
            tree.categories,
            flat_outputs,
            matrix,
            row_start,
            row_stop,
            points,
            point_weights,
            path,
            contributions,
            result,
        )
        executor.report_progress(f"explaining row {row_stop:,} of {n_rows:,}")

    total_cost = n_rows * tree.node_count * n_tree_outputs
    block_count = -(-n_rows // _BLOCK_SIZE)
    tasks = [partial(explain_blocks, blocks) for blocks in executor.generate_slices(block_count, total_cost)]
    executor.run_tasks(tasks, total_cost)
    node_weights = tree.nodes["weight"]
    return np.asarray(node_weights[tree.is_leaf] @ node_outputs[tree.is_leaf] / node_weights[0])


@cache
def _compute_quadrature(n_points: int) -> tuple[Array, Array]:
    """Return the points and weights of Gauss-Legendre quadrature on [0, 1]."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


def _bound_path_feature_count(tree: Tree) -> int:
    """Return an upper bound of the number of distinct features on a path. It is exact for up to 64 features."""
    features = tree.feature
    if features.max() >= _FEATURE_MASK_BITS:
        used_feature_count = len(np.unique(features)) - 1  # leaves have feature -1
        return min(tree.max_depth, used_feature_count)
    feature_bits = np.uint64(1) << np.maximum(features, 0).astype(np.uint64)
    path_masks = np.where(features >= 0, feature_bits, np.uint64(0))
    ancestors = np.maximum(tree.parent, 0)
    for _ in range(tree.max_depth.bit_length() + 1):  # each iteration doubles the distance to `ancestors`
        path_masks = path_masks | path_masks[ancestors]
        ancestors = ancestors[ancestors]
    return int(np.bitwise_count(path_masks).max())


def _allocate_path(n_frames: int, n_features: int, n_points: int, n_tree_outputs: int) -> _Path:
    """Return a stack whose factors are all 1, as the sentinel and the root need."""
    size = n_frames * _BLOCK_SIZE
    return _Path(
        frames=np.zeros(n_frames, _FRAME_DTYPE),
        last_frames=np.zeros(n_features, np.int64),
        branches=np.empty(size, np.int64),
        row_fractions=np.ones(size),
        inverse_factors=np.ones(size * n_points),
        products=np.ones(size * n_points),
        leaf_sums=np.ones(size * n_points * n_tree_outputs),
    )


@kernel
def _explain_rows(
    nodes: Array,
    conditions: Array,
    categories: Array,
    node_outputs: Float64Array,
    matrix: Matrix,
    row_start: int,
    row_stop: int,
    points: Float64Array,
    point_weights: Float64Array,
    path: _Path,
    contributions: Float64Array,
    result: _Result,
) -> None:
    """Add the SHAP values of the rows `row_start:row_stop` to `result`, with one traversal per block of rows.

    `node_outputs` is (n_nodes, n_tree_outputs), flattened. `points` and `point_weights` have shape (n_points,). `path`
    and `contributions` are workspaces; the latter is (n_features, n_tree_outputs, _BLOCK_SIZE) zeros, flattened.
    """
    frames = path.frames
    n_outputs = len(node_outputs) // len(nodes)
    frames[0].cover = 1.0
    block_count = -((row_start - row_stop) // _BLOCK_SIZE)
    for block in range(block_count):
        block_start = row_start + block * _BLOCK_SIZE
        frame_index = _ROOT_FRAME
        entered_id = 0  # the node of the frame that has just been pushed, or -1 after a pop
        is_leaf = nodes[0].n_children == 0
        while frame_index:
            frame = frames[frame_index]
            if entered_id >= 0:
                node = nodes[entered_id]
                frame.node_id = entered_id
                outputs = node_outputs[entered_id * n_outputs : (entered_id + 1) * n_outputs]
                _initialize_leaf_sums(path, frame_index, len(points), outputs, is_leaf)
                if is_leaf:
                    frame.next_branch = node.n_children  # a virtual leaf does not visit its node's children
                else:
                    for lane in range(_BLOCK_SIZE):
                        row = min(block_start + lane, row_stop - 1)
                        branch = select_branch(nodes, conditions, categories, matrix, entered_id, row)
                        path.branches[frame_index * _BLOCK_SIZE + lane] = branch
                    can_stop = node.default_branch == STOP_AT_NODE or conditions[node.first_condition].kind == MULTIWAY
                    frame.next_branch = STOP_AT_NODE if can_stop else 0

            node = nodes[frame.node_id]
            branch = frame.next_branch
            if branch < node.n_children:  # push the next branch
                if branch < 0:  # the virtual leaf has the node's output and no training weight
                    entered_id = frame.node_id
                    weight_fraction = 0.0
                    is_leaf = True
                else:
                    entered_id = node.first_child + branch
                    weight_fraction = nodes[entered_id].weight / node.weight
                    is_leaf = nodes[entered_id].n_children == 0
                feature = conditions[node.first_condition].feature
                frames[frame_index + 1].previous_frame = path.last_frames[feature]
                path.last_frames[feature] = frame_index + 1
                _compute_child_factors(path, frame_index, branch, weight_fraction, points)
                frame.next_branch = branch + 1
                frame_index += 1
            else:  # pop
                if frame_index > _ROOT_FRAME:
                    parent = nodes[frames[frame_index - 1].node_id]
                    feature = conditions[parent.first_condition].feature
                    feature_contributions = contributions[feature * n_outputs * _BLOCK_SIZE :]
                    _accumulate_contributions(path, frame_index, point_weights, n_outputs, feature_contributions)
                    path.last_frames[feature] = frame.previous_frame
                frame_index -= 1
                entered_id = -1
        _flush_contributions(contributions, n_outputs, block_start, row_stop, result)


@inline_function
def _initialize_leaf_sums(path: _Path, frame_index: int, n_points: int, outputs: Float64Array, is_leaf: bool) -> None:
    """Set the frame's `path.leaf_sums` to its `path.products` times `outputs` at a leaf, and to 0 elsewhere.

    `n_points` is the number of quadrature points.
    """
    for point in range(n_points):
        products = path.products[(frame_index * n_points + point) * _BLOCK_SIZE :]
        for output in range(len(outputs)):
            leaf_sums = path.leaf_sums[((frame_index * n_points + point) * len(outputs) + output) * _BLOCK_SIZE :]
            leaf_output = outputs[output] * is_leaf
            for lane in range(_BLOCK_SIZE):
                leaf_sums[lane] = products[lane] * leaf_output


@inline_function
def _compute_child_factors(
    path: _Path, frame_index: int, branch: int, weight_fraction: float, points: Float64Array
) -> None:
    """Write the cover, row fractions, inverse factors and products of the frame `frame_index + 1`.

    That frame is entered by `branch`, which has `weight_fraction` of the training weight of the frame `frame_index`.
    """
    n_points = len(points)
    frame = path.frames[frame_index + 1]
    previous_frame = frame.previous_frame
    cover = path.frames[previous_frame].cover * weight_fraction
    frame.cover = cover

    row_branches = path.branches[frame_index * _BLOCK_SIZE :]
    previous_fractions = path.row_fractions[previous_frame * _BLOCK_SIZE :]
    row_fractions = path.row_fractions[(frame_index + 1) * _BLOCK_SIZE :]
    for lane in range(_BLOCK_SIZE):
        previous_fraction = previous_fractions[lane]
        if row_branches[lane] == DISTRIBUTE_FRACTIONALLY:
            branch_fraction = weight_fraction
        else:
            branch_fraction = 1.0 if row_branches[lane] == branch else 0.0
        row_fractions[lane] = previous_fraction * branch_fraction

    for point in range(n_points):
        t = points[point]
        offset = ((frame_index + 1) * n_points + point) * _BLOCK_SIZE
        previous_inverses = path.inverse_factors[(previous_frame * n_points + point) * _BLOCK_SIZE :]
        parent_products = path.products[offset - n_points * _BLOCK_SIZE :]
        inverses = path.inverse_factors[offset:]
        products = path.products[offset:]
        for lane in range(_BLOCK_SIZE):
            factor = cover + t * (row_fractions[lane] - cover)
            products[lane] = parent_products[lane] * previous_inverses[lane] * factor  # replaces the previous factor
            inverses[lane] = 1 / (factor + _MIN_FACTOR)


@inline_function
def _accumulate_contributions(
    path: _Path, frame_index: int, point_weights: Float64Array, n_outputs: int, contributions: Float64Array
) -> None:
    """Add the leaves below the frame `frame_index` to `contributions`, and its leaf sums to its parent's.

    `contributions` is (n_outputs, _BLOCK_SIZE), flattened, for the feature whose split entered the frame. The term that
    the feature's previous frame will add for the same leaves is subtracted here.
    """
    n_points = len(point_weights)
    frame = path.frames[frame_index]
    previous_frame = frame.previous_frame
    cover = frame.cover
    row_fractions = path.row_fractions[frame_index * _BLOCK_SIZE :]
    previous_fractions = path.row_fractions[previous_frame * _BLOCK_SIZE :]
    previous_cover = path.frames[previous_frame].cover
    for point in range(n_points):
        point_weight = point_weights[point]
        # The products are no longer needed, so their buffer is reused.
        coefficients = path.products[(frame_index * n_points + point) * _BLOCK_SIZE :]
        inverses = path.inverse_factors[(frame_index * n_points + point) * _BLOCK_SIZE :]
        previous_inverses = path.inverse_factors[(previous_frame * n_points + point) * _BLOCK_SIZE :]
        for lane in range(_BLOCK_SIZE):
            term = (row_fractions[lane] - cover) * inverses[lane]
            previous_term = (previous_fractions[lane] - previous_cover) * previous_inverses[lane]
            coefficients[lane] = point_weight * (term - previous_term)
        for output in range(n_outputs):
            offset = ((frame_index * n_points + point) * n_outputs + output) * _BLOCK_SIZE
            leaf_sums = path.leaf_sums[offset:]
            parent_sums = path.leaf_sums[offset - n_points * n_outputs * _BLOCK_SIZE :]
            output_contributions = contributions[output * _BLOCK_SIZE :]
            for lane in range(_BLOCK_SIZE):
                output_contributions[lane] += coefficients[lane] * leaf_sums[lane]
                parent_sums[lane] += leaf_sums[lane]


@inline_function
def _flush_contributions(
    contributions: Float64Array, n_tree_outputs: int, block_start: int, row_stop: int, result: _Result
) -> None:
    """Add the `contributions` of the block at row `block_start` to `result.shap_values`, and reset them to 0."""
    for feature in result.used_features:
        for output in range(n_tree_outputs):
            output_contributions = contributions[(feature * n_tree_outputs + output) * _BLOCK_SIZE :]
            for lane in range(min(_BLOCK_SIZE, row_stop - block_start)):
                offset = ((block_start + lane) * result.n_features + feature) * result.n_outputs
                result.shap_values[offset + result.first_output + output] += output_contributions[lane]
                if result.derive_last_output:
                    result.shap_values[offset + result.n_outputs - 1] -= output_contributions[lane]
                output_contributions[lane] = 0
