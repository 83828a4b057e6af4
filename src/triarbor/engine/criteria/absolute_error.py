"""The absolute error criterion."""

import numpy as np

from triarbor.engine.compiler.inlining import static_dispatch
from triarbor.engine.compiler.vectors import Vector, absolute
from triarbor.engine.criteria.base import RegressionCriterion
from triarbor.utils.arrays import Array


@static_dispatch
class AbsoluteError(RegressionCriterion):
    """The statistic is the child's absolute error around its median: see `splitting/median_statistics.py`."""

    def compute_loss(self, residual: Vector) -> Vector:
        return absolute(residual)


def compute_absolute_errors(predictions: Array, y: Array) -> Array:
    return np.asarray(np.abs(y - predictions))
