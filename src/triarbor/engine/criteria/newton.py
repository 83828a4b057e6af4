"""The second-order criterion of gradient boosting."""

from triarbor.engine.compiler.inlining import static_dispatch
from triarbor.engine.compiler.vectors import Vector
from triarbor.engine.criteria.base import Criterion, SplitSums
from triarbor.engine.criteria.squared_error import sum_squared_means


@static_dispatch
class Newton(Criterion):
    """The statistic is the sum of the negative gradients, and the weight is the sum of the hessians."""

    def compute_child_score(self, statistic: Vector, weight: Vector) -> Vector:
        return statistic * statistic / (weight + self.parameter)

    def compute_split_score(self, split: SplitSums) -> Vector:
        return sum_squared_means(split, self.parameter)
