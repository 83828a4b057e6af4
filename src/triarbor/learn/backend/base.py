"""The operations on training data that a tree learner needs, whether the rows are in memory or on a cluster.

A fit moves through three stages: `TrainingData`, `EncodedData` and `GrownTree`. `local.py` implements them for rows in
memory, and `triarbor.distributed.backend` for Dask.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from triarbor.data.dataset import Dataset
from triarbor.engine import GrowthPolicy, PessimisticPruner, TargetSpec
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.training_set import TrainingSet
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array


@dataclass(frozen=True)
class TreeTrainingConfig:
    """The algorithm-specific configuration with which a backend grows a tree. It holds no rows."""

    target_spec: TargetSpec
    policy: GrowthPolicy
    n_bins: int | None = None  # if given, numeric features are split only between this many quantile bins
    snaps_thresholds: bool = False  # `GrownTree.snap_thresholds` will be called, so midpoints must not be rounded


ConfigFactory = Callable[[TrainingSet], TreeTrainingConfig]


class GrownTree(ABC):
    """An unpruned tree, with access to the samples that it was grown on."""

    training_set: TrainingSet

    @abstractmethod
    def get_tree(self, policy: GrowthPolicy) -> Tree:
        """Return the tree that `policy` would grow. It differs from the original policy only by stricter limits."""

    @abstractmethod
    def prune_pessimistically(self, tree: Tree, pruner: PessimisticPruner) -> Tree:
        """Return `tree` pruned by `pruner`, which sends the samples down it again."""

    @abstractmethod
    def snap_thresholds(self, tree: Tree) -> Tree:
        """Return `tree` with each threshold lowered to the nearest training value, or bin threshold."""


class GrownFold(NamedTuple):
    """The tree of one cross-validation fold, and its validation samples."""

    grown_tree: GrownTree
    compute_node_errors: Callable[[TreeModel, str], Array]  # as in `TrainingData`
    validation_weight: float


class EncodedData(ABC):
    """Training data whose schema has been inferred."""

    training_set: TrainingSet

    @abstractmethod
    def discretize_features(self, bins: int | str) -> "EncodedData":
        """Return the data with each numeric feature as intervals: `bins` quantile bins, or by "mdl"."""

    @abstractmethod
    def grow_tree(self, config: TreeTrainingConfig) -> GrownTree:
        """Grow a tree on all the samples."""

    @abstractmethod
    def grow_folds(self, cv: Any, seed: int, make_config: ConfigFactory) -> list[GrownFold]:
        """Grow a tree on the training part of each fold of `cv` that has validation samples."""


class TrainingData(ABC):
    """Rows with their targets and weights. Methods return new objects and leave this one unchanged."""

    @property
    @abstractmethod
    def n_samples(self) -> int:
        """The number of rows that have a positive weight."""

    @property
    @abstractmethod
    def summary_dataset(self) -> Dataset:
        """A dataset in memory with the same classes, and the same total weight in each."""

    @abstractmethod
    def validate_rows(self, validate: Callable[[Dataset], None]) -> None:
        """Call `validate`, which raises InputError, on every partition of the data."""

    @abstractmethod
    def apply_class_weight(self, class_weight: Any) -> "TrainingData":
        """Apply the `class_weight` parameter. With "balanced", each fold of `grow_folds` is balanced by itself."""

    @abstractmethod
    def scale_class_weights(self, factors: Array) -> "TrainingData":
        """Multiply the weight of each row by the factor of its class. `factors` has shape (n_classes,)."""

    @abstractmethod
    def scale_weights_to_counts(self) -> "TrainingData":
        """Scale the weights up to a mean of 1 if it is lower, for algorithms that treat a weight as a case count."""

    @abstractmethod
    def split_train_validation(
        self, params: CommonParams, fraction: float, seed: int
    ) -> "tuple[TrainingData, TrainingData] | None":
        """Return the training part and a stratified validation `fraction`, or None if there are too few samples."""

    @abstractmethod
    def compute_node_errors(self, model: TreeModel, metric: str) -> Array:
        """Return the errors of each node of `model` on these rows, as `node_errors.compute_node_errors` does."""

    @abstractmethod
    def encode_features(self, params: CommonParams) -> EncodedData:
        """Infer the schema from `params`, and return the data encoded by it. A cluster encodes lazily."""
