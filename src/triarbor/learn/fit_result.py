"""The result type of `Learner.fit`."""

from dataclasses import dataclass, field

from triarbor.learn.pruning.result import PruningResult
from triarbor.model.base import Model
from triarbor.utils.arrays import Array


@dataclass(frozen=True)
class FitResult:
    """A fitted model, with its pruning results and training metrics."""

    model: Model
    pruning: PruningResult | None = None  # CART's other subtrees
    pruning_note: str = ""  # how the size was chosen, unless the parameters say so
    training_metrics: dict[str, Array] = field(default_factory=dict)  # out-of-bag results, or validation losses
