"""The branch that a row takes at a node. Training and prediction share this code."""

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.jit import Record
from triarbor.engine.preprocessing.matrix import Matrix, get_value
from triarbor.engine.records import UNDECIDED
from triarbor.model.layout import GREATER, MULTIWAY, STOP_AT_NODE
from triarbor.utils.arrays import Array


@inline_function
def evaluate_conditions(node: Record, conditions: Array, categories: Array, matrix: Matrix, row: int) -> int:
    """Return the branch for `row` from the first of the node's conditions (primary, then surrogates) that applies.

    Return STOP_AT_NODE for a category that a multiway split has no branch for, and UNDECIDED if no condition applies.
    """
    for condition_index in range(node.first_condition, node.first_condition + node.n_conditions):
        condition = conditions[condition_index]
        value = get_value(matrix, row, condition.feature)
        if np.isnan(value):
            continue
        if condition.kind <= GREATER:
            return int(value > condition.threshold) ^ condition.kind  # GREATER swaps the two branches

        # A binary search for the category, whose only branch is the loop condition, which is easy to predict.
        code = int(value)
        category_index = np.int64(condition.first_category)
        n_remaining = np.int64(condition.n_categories)
        while n_remaining > 1:
            half = n_remaining >> 1
            advance_mask = (categories[category_index + half].code - code - 1) >> 63  # -1 if that code is <= `code`
            category_index += half & advance_mask
            n_remaining -= half
        if n_remaining and categories[category_index].code == code:
            return categories[category_index].branch
        if condition.kind == MULTIWAY:
            return STOP_AT_NODE
    return UNDECIDED


@inline_function
def select_branch(nodes: Array, conditions: Array, categories: Array, matrix: Matrix, node_id: int, row: int) -> int:
    """Return the branch that `row` takes at `nodes[node_id]`, or STOP_AT_NODE, or DISTRIBUTE_FRACTIONALLY."""
    branch = evaluate_conditions(nodes[node_id], conditions, categories, matrix, row)
    return nodes[node_id].default_branch if branch == UNDECIDED else branch
