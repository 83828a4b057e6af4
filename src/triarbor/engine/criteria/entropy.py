"""The entropy criterion, in bits."""

from triarbor.engine.compiler.inlining import static_dispatch
from triarbor.engine.compiler.vectors import Vector
from triarbor.engine.criteria.base import ClassCriterion, compute_xlogx


@static_dispatch
class Entropy(ClassCriterion):
    def compute_class_term(self, class_weight: Vector) -> Vector:
        return compute_xlogx(class_weight, self.parameter)

    def compute_child_impurity(self, statistic: Vector, weight: Vector) -> Vector:
        return compute_xlogx(weight, self.parameter) - statistic
