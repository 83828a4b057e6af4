"""The base classes of criteria.

A criterion computes a child's *score* from its *statistic* and its adjusted weight. The score is the negative total
impurity, plus terms that are the same for every split of the node. A split's gain is its score minus that of the
unsplit samples.

The statistic is normally the sum at `STATISTIC_OFFSET`. Where one sum cannot determine the impurity, as with more than
two classes or a median, the search computes the statistic from the child's samples and calls `compute_child_impurity`.

Every argument is a `Vector` that holds four splits, so the methods use the functions of `compiler/vectors.py` in place
of branches. They must not allocate, and are called with positional arguments only. A class needs `@static_dispatch`.
"""

from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.inlining import inline_function, static_dispatch
from triarbor.engine.compiler.vectors import Vector, broadcast, log2, maximum, select_lanes
from triarbor.utils.arrays import Array

_MIN_LOGARITHM_ARGUMENT = 1e-300


class SplitSums(NamedTuple):
    """The two children of a split."""

    left_statistic: Vector
    left_weight: Vector
    right_statistic: Vector
    right_weight: Vector


@static_dispatch
class Criterion(NamedTuple):
    """Scores the splits of a node."""

    # For regression, the node's mean or median; for classes, the weight that counts as 0; in boosting, the L2 penalty.
    parameter: float = 0.0

    def compute_child_score(self, statistic: Vector, weight: Vector) -> Vector:
        """Return the score of one child."""
        return -self.compute_child_impurity(statistic, weight)

    def compute_child_impurity(self, statistic: Vector, weight: Vector) -> Vector:
        """Return the total impurity of one child, from a statistic that was computed from its samples."""
        return statistic

    def compute_split_score(self, split: SplitSums) -> Vector:
        """Return the sum of the children's scores, or -inf to forbid the split. An override can save a division."""
        left_score = self.compute_child_score(split.left_statistic, split.left_weight)
        return left_score + self.compute_child_score(split.right_statistic, split.right_weight)

    def bound_block_score(self, before: SplitSums, after: SplitSums, squares: Vector) -> Vector:
        """Return an upper bound on the score of any split within a block of samples, in any order, or at its ends.

        `before` and `after` are the splits at the two ends, in which every weight is positive. `squares` is the block's
        sum at `SQUARES_OFFSET`. The default is correct, but makes the search sort every sample.
        """
        return broadcast(np.inf)


@static_dispatch
class ClassCriterion(Criterion):
    """A criterion whose impurity is concave in the class weights, and a function of their terms' sum and their total.

    A subclass implements `compute_class_term` and `compute_child_impurity`, whose statistic is the sum of the terms.
    """

    def compute_class_term(self, class_weight: Vector) -> Vector:
        """Return what one class adds to the statistic. It must be 0 for a weight of 0."""
        raise NotImplementedError

    def compute_child_score(self, statistic: Vector, weight: Vector) -> Vector:
        """Return the score of a child with two classes, one of which has the weight `statistic`."""
        term_sum = self.compute_class_term(statistic) + self.compute_class_term(weight - statistic)
        return -self.compute_child_impurity(term_sum, weight)

    def bound_block_score(self, before: SplitSums, after: SplitSums, squares: Vector) -> Vector:
        """Return the best score at the vertices of the box that holds the left child's two class weights.

        Besides the block's ends, those are the splits between its classes if it were sorted by class.
        """
        class_weight = after.left_statistic - before.left_statistic
        first_vertex = SplitSums(
            after.left_statistic,
            before.left_weight + class_weight,
            after.right_statistic,
            maximum(before.right_weight - class_weight, after.right_weight),
        )
        second_vertex = SplitSums(
            before.left_statistic,
            maximum(after.left_weight - class_weight, before.left_weight),
            before.right_statistic,
            after.right_weight + class_weight,
        )
        inner_score = maximum(self.compute_split_score(first_vertex), self.compute_split_score(second_vertex))
        return maximum(inner_score, maximum(self.compute_split_score(before), self.compute_split_score(after)))


@static_dispatch
class RegressionCriterion(Criterion):
    """A criterion for regression. Targets are centered on `parameter`, which keeps 1e9 + 1 distinct from 1e9."""

    def compute_loss(self, residual: Vector) -> Vector:
        """Return the loss of predicting `parameter` for the target `parameter + residual`."""
        raise NotImplementedError


@inline_function
def compute_xlogx(x: Vector, cutoff: float) -> Vector:
    """Return x * log2(x), or 0 where `x` is at most `cutoff`."""
    return select_lanes(x > cutoff, x * log2(maximum(x, _MIN_LOGARITHM_ARGUMENT)), 0.0)


@inline_function
def compute_outer_score(criterion: Criterion, before: SplitSums, after: SplitSums) -> Vector:
    """Return the score of the samples outside a block.

    Total impurity never decreases when samples are added. So this, plus the score that the block would have with zero
    impurity, is a valid result of `bound_block_score`.
    """
    left_score = criterion.compute_child_score(before.left_statistic, before.left_weight)
    return left_score + criterion.compute_child_score(after.right_statistic, after.right_weight)


def compute_total_impurity(criterion: ClassCriterion, class_weights: Array) -> float:
    """Return the total impurity of samples with these `class_weights`, without compiling anything."""
    term_sum = criterion.compute_class_term(class_weights).sum()
    return max(float(criterion.compute_child_impurity(term_sum, class_weights.sum())), 0.0)
