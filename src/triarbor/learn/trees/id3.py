"""ID3 (Quinlan, 1986): split on the feature of highest information gain, with a branch for each category."""

from typing import Any, ClassVar

from triarbor.engine import GrowthPolicy, SplitConstraints, TargetSpec
from triarbor.learn.backend.base import EncodedData, TreeTrainingConfig
from triarbor.learn.fit_result import FitResult
from triarbor.learn.learner import NODE_LIMIT_NAMES, Finalizer
from triarbor.learn.parameters.declaration import to_count
from triarbor.learn.parameters.trees import ID3Params
from triarbor.learn.training_set import TrainingSet
from triarbor.learn.trees.base import DEFAULT_DEPTH_GRID, SplitDescriptions, TreeLearner
from triarbor.model.layout import STOP_AT_NODE

_TIE_TOLERANCE_BITS = 1e-9  # per unit of weight


class ID3Learner(TreeLearner[ID3Params]):
    """The learner of an ID3 tree. It discretizes numeric features, and gives missing values a separate branch."""

    default_grid: ClassVar = {"max_depth": DEFAULT_DEPTH_GRID, "min_samples_split": [2, 5, 10, 20, 50]}
    counts_weights_as_cases = True
    split_descriptions = SplitDescriptions(
        many_categories="gives a branch to each of",
        numeric_features="fixes intervals for",
        few_categories="gives each category a branch of its own",
        missing_values="a branch of their own",
    )

    @property
    def class_weight(self) -> Any:
        return self.params.class_weight

    @property
    def uses_ranked_features(self) -> bool:
        return False

    def preprocess_features(self, encoded_data: EncodedData) -> EncodedData:
        return encoded_data.discretize_features(self.params.bins)

    def make_config(
        self, training_set: TrainingSet, seed: int, total_weight: float | None = None
    ) -> TreeTrainingConfig:
        return TreeTrainingConfig(
            TargetSpec(self.criterion, training_set.n_classes), _make_policy(self.params, training_set)
        )

    def grow_encoded(self, encoded_data: EncodedData, seed: int) -> Finalizer[ID3Params]:
        training_set = encoded_data.training_set
        grown_tree = encoded_data.grow_tree(self.make_config(training_set, seed))

        def finalize_model(params: ID3Params) -> FitResult:
            tree = grown_tree.get_tree(_make_policy(params, training_set))
            return FitResult(training_set.make_model(tree, self.criterion))

        return finalize_model

    def get_finalizer_parameter_names(self) -> frozenset[str]:
        return NODE_LIMIT_NAMES | {"pruning"}


def _make_policy(params: ID3Params, training_set: TrainingSet) -> GrowthPolicy:
    min_samples_leaf = to_count(params.min_samples_leaf, training_set.n_samples)
    return GrowthPolicy(
        categorical_strategy="multiway",
        impurity_tolerance=0.0,
        weight_tolerance=_TIE_TOLERANCE_BITS,
        constraints=SplitConstraints(min_samples_leaf=min_samples_leaf, learn_missing_direction=True),
        default_branch=STOP_AT_NODE,
        max_depth=params.max_depth,
        min_samples_split=to_count(params.min_samples_split, training_set.n_samples),
    )
