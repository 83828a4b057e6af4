"""The squared error criterion."""

import numpy as np

from triarbor.engine.compiler.inlining import inline_function, static_dispatch
from triarbor.engine.compiler.vectors import Vector, absolute, maximum, minimum, sqrt
from triarbor.engine.criteria.base import RegressionCriterion, SplitSums, compute_outer_score
from triarbor.utils.arrays import Array


@inline_function
def sum_squared_means(split: SplitSums, penalty: float) -> Vector:
    """Return the sum over both children of statistic ** 2 / (weight + `penalty`), with one division."""
    left_weight = split.left_weight + penalty
    right_weight = split.right_weight + penalty
    left_square = split.left_statistic * split.left_statistic
    right_square = split.right_statistic * split.right_statistic
    return (left_square * right_weight + right_square * left_weight) / (left_weight * right_weight)


@static_dispatch
class SquaredError(RegressionCriterion):
    """The score is the reduction in squared error from predicting the child's mean in place of the node's."""

    def compute_loss(self, residual: Vector) -> Vector:
        return residual * residual

    def compute_child_score(self, statistic: Vector, weight: Vector) -> Vector:
        return statistic * statistic / weight

    def compute_split_score(self, split: SplitSums) -> Vector:
        return sum_squared_means(split, 0.0)

    def bound_block_score(self, before: SplitSums, after: SplitSums, squares: Vector) -> Vector:
        """Return the lower of two bounds. The second is tight except in the first and last blocks.

        A split's gain is the square of the left child's excess over the mean, times a factor that is largest at an end
        of the block. By the Cauchy-Schwarz inequality, the block moves that excess by at most `max_deviation`.
        """
        total_statistic = before.left_statistic + before.right_statistic
        total_weight = before.left_weight + before.right_weight
        mean = total_statistic / total_weight
        excess_before = absolute(before.left_statistic - mean * before.left_weight)
        excess_after = absolute(after.left_statistic - mean * after.left_weight)
        max_deviation = 0.5 * sqrt(squares * absolute(after.left_weight - before.left_weight))
        max_excess = maximum(excess_before, excess_after) + max_deviation
        min_product = minimum(before.left_weight * before.right_weight, after.left_weight * after.right_weight)
        excess_bound = max_excess * (max_excess / min_product) * total_weight + mean * total_statistic
        return minimum(excess_bound, compute_outer_score(self, before, after) + squares)


def compute_squared_errors(predictions: Array, y: Array) -> Array:
    return np.asarray((y - predictions) ** 2)
