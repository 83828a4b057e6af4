"""The base class of the single-tree learners: the training pipeline, and reduced-error pruning."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, TypeVar

from triarbor.engine import PessimisticPruner
from triarbor.learn.backend.base import EncodedData, TrainingData, TreeTrainingConfig
from triarbor.learn.class_weights import compute_class_factors
from triarbor.learn.fit_result import FitResult
from triarbor.learn.learner import Finalizer, Learner, reject_validation_data
from triarbor.learn.parameters.trees import SingleTreeParams
from triarbor.learn.pruning.reduced_error import prune_reduced_error
from triarbor.learn.training_set import TrainingSet
from triarbor.learn.validation.folds import make_seed
from triarbor.model.schema import Schema
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel

TreeParams = TypeVar("TreeParams", bound=SingleTreeParams)

DEFAULT_DEPTH_GRID = [2, 3, 5, 8, None]


class SplitDescriptions(NamedTuple):
    """How `compare` describes what an algorithm does with a table. Each phrase follows "It"."""

    many_categories: str  # precedes "the 40 categories of x"
    numeric_features: str  # precedes "the 3 numeric columns"
    few_categories: str
    missing_values: str  # follows "sends the missing values in 2 columns down"


class TreeLearner(Learner[TreeParams]):
    """A learner of one tree, on any backend. A forest and the split table also use its steps separately."""

    supports_sharded_data = True
    ranks_by_gain_ratio: ClassVar[bool] = False
    collapses_trees: ClassVar[bool] = False  # it overrides `collapse_tree`
    split_descriptions: ClassVar[SplitDescriptions]

    @property
    def criterion(self) -> str:
        """The key in `CRITERIA`."""
        return "entropy"

    @property
    def reduced_error_metric(self) -> str:
        """The metric of `compute_node_errors` that reduced-error pruning minimizes."""
        return "error"

    def grow_model(self, data: TrainingData, validation_data: TrainingData | None = None) -> Finalizer[TreeParams]:
        seed = make_seed(self.params.random_state)
        if self.params.pruning == "reduced_error":
            return self._grow_for_reduced_error(data, validation_data, seed)
        reject_validation_data(validation_data)
        return self.grow_encoded(self.encode_data(data), seed)

    def encode_data(self, data: TrainingData) -> EncodedData:
        """Weight the samples, then encode and preprocess the features."""
        return self.preprocess_features(self.prepare_samples(data).encode_features(self.params))

    def prepare_samples(self, data: TrainingData) -> TrainingData:
        """Return `data` with the weights that the tree is grown on."""
        data = data.apply_class_weight(self.class_weight)
        return data.scale_weights_to_counts() if self.counts_weights_as_cases else data

    def preprocess_features(self, encoded_data: EncodedData) -> EncodedData:
        """Return `encoded_data` with the features that the tree is grown on."""
        return encoded_data

    @abstractmethod
    def make_config(
        self, training_set: TrainingSet, seed: int, total_weight: float | None = None
    ) -> TreeTrainingConfig:
        """Return the growth configuration, without surrogates. `total_weight` is that of a bootstrap sample."""

    @abstractmethod
    def grow_encoded(self, encoded_data: EncodedData, seed: int) -> Finalizer[TreeParams]:
        """As `grow_model`, after `encode_data` and without reduced-error pruning."""

    def collapse_tree(self, tree: Tree) -> Tree:
        """Return a grown tree without the splits that the algorithm removes even when it does not prune."""
        return tree

    def make_pessimistic_pruner(self, schema: Schema) -> PessimisticPruner | None:
        """Return the pruner, if the parameters ask for pessimistic pruning."""
        return None

    def make_unpruned_result(self, model: TreeModel) -> FitResult:
        """Return the result of a fit that grew `model` and did not prune it."""
        return FitResult(model)

    def get_growth_key(self) -> tuple[Any, ...]:
        """Extend the key by whether pruning is reduced-error, which grows on fewer samples than the other methods."""
        return *super().get_growth_key(), self.params.pruning == "reduced_error"

    def _grow_for_reduced_error(
        self, data: TrainingData, validation_data: TrainingData | None, seed: int
    ) -> Finalizer[TreeParams]:
        class_factors = None
        if self.class_weight is not None:
            class_factors = compute_class_factors(data.summary_dataset, self.class_weight)
        if validation_data is None:
            parts = data.split_train_validation(self.params, self.params.validation_fraction, seed)
            if parts is None:
                finalize_unpruned = self.grow_encoded(self.encode_data(data), seed)
                return lambda params: replace(
                    finalize_unpruned(params), pruning_note=describe_too_few_rows(data.n_samples)
                )
            data, validation_data = parts
        validation_count = validation_data.n_samples
        if class_factors is not None:
            validation_data = validation_data.scale_class_weights(class_factors)
        finalize_unpruned = self.grow_encoded(self.encode_data(data), seed)

        def finalize_model(params: TreeParams) -> FitResult:
            unpruned = finalize_unpruned(params)
            assert isinstance(unpruned.model, TreeModel)
            error_sums = validation_data.compute_node_errors(unpruned.model, self.reduced_error_metric)
            note = f"Pruned from {unpruned.model.n_leaves:,} leaves, on {validation_count:,} held-out rows."
            return FitResult(prune_reduced_error(unpruned.model, error_sums), unpruned.pruning, note)

        return finalize_model


def describe_too_few_rows(sample_count: int) -> str:
    return f"{sample_count} rows are too few to validate, so the tree is left as it grew."
