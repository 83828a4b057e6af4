"""The Gini impurity criterion."""

from triarbor.engine.compiler.inlining import static_dispatch
from triarbor.engine.compiler.vectors import Vector
from triarbor.engine.criteria.base import ClassCriterion, SplitSums
from triarbor.engine.criteria.squared_error import sum_squared_means


@static_dispatch
class Gini(ClassCriterion):
    """With two classes, the impurity is twice the squared error of one class's indicator, which is quicker to score."""

    def compute_class_term(self, class_weight: Vector) -> Vector:
        return class_weight * class_weight

    def compute_child_impurity(self, statistic: Vector, weight: Vector) -> Vector:
        return weight - statistic / weight

    def compute_child_score(self, statistic: Vector, weight: Vector) -> Vector:
        return 2.0 * statistic * statistic / weight

    def compute_split_score(self, split: SplitSums) -> Vector:
        return 2.0 * sum_squared_means(split, 0.0)
