"""The rules of a `GrowthPolicy` that leave a node unsplit."""

import math

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.growth.state import Grower
from triarbor.engine.pruning.pessimistic import RELATIVE_TOLERANCE, get_weight_tolerance


@inline_function
def is_splittable(grower: Grower, node_id: int, depth: int) -> bool:
    """Return whether a summarized node should be searched for a split."""
    node = grower.tree.nodes[node_id]
    is_large_enough = node.n_samples >= grower.min_node_size and node.weight > grower.min_weight_to_split
    if not (node.total_impurity > 0 and is_large_enough and depth < grower.max_depth):
        return False
    if grower.node.ranks_by_gain_ratio:
        return _has_errors(grower, node_id)
    return not len(grower.loss) or _has_cost(grower, node_id)


@subroutine
def _has_errors(grower: Grower, node_id: int) -> bool:
    n_classes = grower.tree.n_outputs
    weight = grower.tree.nodes[node_id].weight
    majority_weight = 0.0
    for label in range(n_classes):
        majority_weight = max(majority_weight, grower.tree.values[node_id * n_classes + label])
    return weight - majority_weight >= get_weight_tolerance(weight)


@subroutine
def _has_cost(grower: Grower, node_id: int) -> bool:
    """Return whether every prediction has a positive loss for some class of the node."""
    n_classes = grower.tree.n_outputs
    class_weights = grower.tree.values[node_id * n_classes :]
    for prediction in range(n_classes):
        label = 0
        while label < n_classes and not class_weights[label] * grower.loss[label * n_classes + prediction] > 0:
            label += 1
        if label == n_classes:
            return False
    return True


@inline_function
def _count_classes(grower: Grower, node_id: int) -> int:
    n_classes = grower.tree.n_outputs
    count = 0
    for label in range(n_classes):
        count += grower.tree.values[node_id * n_classes + label] > 0
    return count


@subroutine
def is_accepted_by_mdl(grower: Grower, node_id: int) -> bool:
    """Return whether the node's binary split saves more bits than describing it takes (Fayyad and Irani, 1993)."""
    nodes = grower.tree.nodes
    parent = nodes[node_id]
    class_count = _count_classes(grower, node_id)
    saved_bits = parent.total_impurity
    description_bits = math.log2(max(parent.weight - 1, 1.0))
    # log2(3 ** class_count - 2), without overflow
    description_bits += class_count * math.log2(3.0) + math.log2(1 - 2 * math.pow(3.0, -float(class_count)))
    description_bits -= class_count * parent.total_impurity / parent.weight
    for child_id in range(parent.first_child, parent.first_child + 2):
        saved_bits -= nodes[child_id].total_impurity
        description_bits += _count_classes(grower, child_id) * nodes[child_id].total_impurity / nodes[child_id].weight
    return saved_bits > description_bits + RELATIVE_TOLERANCE * parent.weight
