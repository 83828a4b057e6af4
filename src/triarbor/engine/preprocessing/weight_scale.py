"""Rescaling of extreme sample weights.

Split scores multiply up to three weights and two targets, which overflows or underflows at the ends of the allowed
range. Where only the ratios of the weights matter, they are divided by a power of two, which is exact, and the grown
tree is scaled back.
"""

import math
from dataclasses import replace

from triarbor.model.tree import Tree
from triarbor.model.tree_block import TreeBlock
from triarbor.utils.arrays import concatenate_records

_MAX_UNSCALED_EXPONENT = 20


def get_weight_unit(typical_weight: float) -> float:
    """Return the power of two to divide the weights by: 1, unless `typical_weight` is extreme."""
    exponent = math.frexp(typical_weight)[1]
    return 2.0**exponent if abs(exponent) > _MAX_UNSCALED_EXPONENT else 1.0


def scale_block_weights(block: TreeBlock, factor: float, has_classes: bool) -> TreeBlock:
    """Apply `scale_tree_weights` to each tree of `block`."""
    return TreeBlock(scale_tree_weights(block.arrays, factor, has_classes), block.stops)


def scale_tree_weights(tree: Tree, factor: float, has_classes: bool) -> Tree:
    """Return the tree that would have grown with every sample weight multiplied by `factor`.

    `has_classes` means that `tree.value` holds class weights, which are scaled too, and not predictions.
    """
    if factor == 1:
        return tree
    nodes = concatenate_records([tree.nodes])
    nodes["weight"] *= factor
    nodes["total_impurity"] *= factor
    conditions = concatenate_records([tree.conditions])
    conditions["gain"] *= factor
    value = tree.value * factor if has_classes else tree.value
    return replace(tree, nodes=nodes, conditions=conditions, value=value)
