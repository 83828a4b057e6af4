"""C4.5's pessimistic error estimate, and its rule for pruning one node. Python and kernels both call these."""

import math
from typing import Any

import numpy as np

from triarbor.engine.compiler.inlining import inline_function

C45_TOLERANCE = 1e-6  # J48's absolute tolerance
RELATIVE_TOLERANCE = 1e-11  # of a node's weight: it exceeds the rounding error of the sums, whatever their scale
PRUNING_TOLERANCE = 0.1  # the simpler tree is chosen unless it is estimated to make this many more errors

# The results of `select_pruning_action`.
MAKE_LEAF = 0
KEEP_SUBTREE = 1
RAISE_SUBTREE = 2  # replace the node with its largest child


@inline_function
def get_weight_tolerance(weight: Any) -> Any:
    """Return the tolerance for comparing sums over a node of this `weight`, which may be an array."""
    return np.maximum(C45_TOLERANCE, RELATIVE_TOLERANCE * weight)


@inline_function
def compute_added_errors(weight: float, errors: float, confidence: float, z: float) -> float:
    """Return by how much the upper confidence limit of a leaf's errors exceeds the observed `errors`.

    `weight` is the leaf's total weight, and `z` is the standard normal quantile of `1 - confidence`.
    """
    if confidence > 0.5:
        return 0.0
    clipped_errors = max(errors, 1.0)
    corrected_errors = clipped_errors + 0.5  # the continuity correction
    if corrected_errors >= weight:
        added_errors = max(weight - clipped_errors, 0.0)
    else:  # the upper limit of the Wilson score interval
        half_width = z * math.sqrt(corrected_errors * (1 - corrected_errors / weight) + z * z / 4)
        added_errors = weight * (corrected_errors + z * z / 2 + half_width) / (weight + z * z) - clipped_errors
    if errors >= 1:
        return added_errors
    # The normal approximation fails below one error, so interpolate from the exact limit for zero errors.
    zero_error_limit = -weight * math.expm1(math.log(confidence) / weight)
    return zero_error_limit + errors * (added_errors - zero_error_limit)


@inline_function
def select_pruning_action(leaf_errors: float, subtree_errors: float, raised_errors: float, node_weight: float) -> int:
    """Return MAKE_LEAF, KEEP_SUBTREE or RAISE_SUBTREE, given the estimated errors after each of the three."""
    tolerance = PRUNING_TOLERANCE + get_weight_tolerance(node_weight)
    if leaf_errors - min(subtree_errors, raised_errors) < tolerance:
        return MAKE_LEAF
    return KEEP_SUBTREE if raised_errors - subtree_errors >= tolerance else RAISE_SUBTREE
