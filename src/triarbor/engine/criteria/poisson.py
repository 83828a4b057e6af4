"""The Poisson criterion: half the Poisson deviance."""

import math

import numpy as np

from triarbor.engine.compiler.inlining import static_dispatch
from triarbor.engine.compiler.vectors import Vector, log2, minimum, select_lanes
from triarbor.engine.criteria.base import RegressionCriterion, SplitSums, compute_outer_score
from triarbor.utils.arrays import Array

_MIN_TARGET_FRACTION = 1e-12  # a child with at most this fraction of the sum of y has a mean of 0, up to rounding
_LOG_2 = math.log(2)


@static_dispatch
class Poisson(RegressionCriterion):
    """The score is the reduction in loss from predicting the child's mean in place of the node's."""

    def compute_loss(self, residual: Vector) -> Vector:
        mean = self.parameter
        relative_residual = residual / mean
        ratio = relative_residual + 1.0
        # The second term restores what rounding took from `ratio`, as log1p would.
        log_ratio = _LOG_2 * log2(ratio) + (relative_residual - (ratio - 1.0)) / ratio
        return select_lanes(ratio > 0.0, (mean + residual) * log_ratio - residual, mean)

    def compute_child_score(self, statistic: Vector, weight: Vector) -> Vector:
        return weight * self.compute_loss(statistic / weight)

    def compute_split_score(self, split: SplitSums) -> Vector:
        """Forbid a child whose mean is 0, which a leaf must not predict."""
        left_target_sum = split.left_statistic / self.parameter + split.left_weight  # in units of the node's mean
        right_target_sum = split.right_statistic / self.parameter + split.right_weight
        min_target_sum = _MIN_TARGET_FRACTION * (split.left_weight + split.right_weight)
        score = compute_outer_score(self, split, split)
        return select_lanes(minimum(left_target_sum, right_target_sum) > min_target_sum, score, -np.inf)

    def bound_block_score(self, before: SplitSums, after: SplitSums, squares: Vector) -> Vector:
        # A sample's loss is at most residual ** 2 / mean.
        return compute_outer_score(self, before, after) + squares / self.parameter


def compute_poisson_errors(predictions: Array, y: Array) -> Array:
    """Return half the Poisson deviance of each row. A prediction is 0 only if every training target is 0."""
    ratios = np.divide(y, predictions, out=np.ones(len(y)), where=(y > 0) & (predictions > 0))
    return np.asarray(np.maximum(y * np.log(ratios) - (y - predictions), 0))
