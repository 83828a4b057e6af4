"""The criterion of surrogate splits."""

from triarbor.engine.compiler.inlining import static_dispatch
from triarbor.engine.compiler.vectors import Vector, absolute, broadcast
from triarbor.engine.criteria.base import Criterion, SplitSums


@static_dispatch
class Agreement(Criterion):
    """The score is the weight that a split routes like the primary split, in the better direction.

    The statistic is the sum of the votes: a sample's weight, negated if the primary split sends it right.
    """

    def compute_child_score(self, statistic: Vector, weight: Vector) -> Vector:
        """Return 0, so that the gain of a split equals its score, which is not a sum over the children."""
        return broadcast(0.0)

    def compute_split_score(self, split: SplitSums) -> Vector:
        return 0.5 * (split.left_weight + split.right_weight + absolute(split.left_statistic - split.right_statistic))

    def bound_block_score(self, before: SplitSums, after: SplitSums, squares: Vector) -> Vector:
        # Moving a sample changes the score by at most its weight.
        block_weight = after.left_weight - before.left_weight
        return 0.5 * (self.compute_split_score(before) + self.compute_split_score(after) + block_weight)
