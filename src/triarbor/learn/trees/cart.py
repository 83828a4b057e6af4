"""CART (Breiman, Friedman, Olshen and Stone, 1984): grow a large tree, then select a cost-complexity subtree."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, TypeVar

from triarbor.data.dataset import Dataset
from triarbor.engine import CRITERIA
from triarbor.learn.backend.base import EncodedData, GrownFold, GrownTree, TrainingData, TreeTrainingConfig
from triarbor.learn.class_weights import read_loss, read_priors, sum_class_weights
from triarbor.learn.fit_result import FitResult
from triarbor.learn.learner import NODE_LIMIT_NAMES, Finalizer
from triarbor.learn.parameters.trees import CARTClassifierParams, CARTParams, CARTRegressorParams
from triarbor.learn.pruning.cost_complexity import PenaltyName, PruningPath
from triarbor.learn.pruning.cross_validation import FoldErrors, select_by_cross_validation, summarize_fold
from triarbor.learn.pruning.result import PruningResult, get_fixed_penalty
from triarbor.learn.training_set import TrainingSet
from triarbor.learn.trees.base import DEFAULT_DEPTH_GRID, SplitDescriptions, TreeLearner, describe_too_few_rows
from triarbor.learn.trees.cart_policy import ClassCosts, make_cart_config, make_class_costs
from triarbor.learn.validation.folds import MIN_ROWS_TO_VALIDATE
from triarbor.learn.validation.targets import require_nonnegative_target
from triarbor.model.tree_model import TreeModel

AnyCARTParams = TypeVar("AnyCARTParams", bound=CARTParams)


class CARTLearner(TreeLearner[AnyCARTParams]):
    """The base class of the CART classifier's and regressor's learners."""

    default_grid: ClassVar = {"max_depth": DEFAULT_DEPTH_GRID, "min_samples_leaf": [1, 5, 20]}
    has_pruning_path = True
    split_descriptions = SplitDescriptions(
        many_categories="groups",
        numeric_features="finds thresholds in",
        few_categories="splits these categories in two",
        missing_values="a surrogate split",
    )

    @property
    @abstractmethod
    def cv_metric(self) -> str:
        """The metric of `compute_node_errors` that cross-validation minimizes."""

    def compute_costs(self, dataset: Dataset) -> ClassCosts:
        return ClassCosts()

    def prepare_samples(self, data: TrainingData) -> TrainingData:
        get_fixed_penalty(self.params.cp, self.params.ccp_alpha)  # rejects a conflict before any growth
        if CRITERIA[self.criterion].requires_nonnegative_target:
            data.validate_rows(require_nonnegative_target)
        return super().prepare_samples(data)

    def make_config(
        self, training_set: TrainingSet, seed: int, total_weight: float | None = None
    ) -> TreeTrainingConfig:
        costs = self.compute_costs(training_set.dataset)
        config = make_cart_config(self.params, self.criterion, costs, seed, training_set, total_weight=total_weight)
        return replace(config, policy=replace(config.policy, max_surrogates=0))

    def grow_encoded(self, encoded_data: EncodedData, seed: int) -> Finalizer[AnyCARTParams]:
        training_set = encoded_data.training_set
        costs = self.compute_costs(training_set.dataset)
        make_config = partial(make_cart_config, self.params, self.criterion, costs, seed)
        folds = []
        if self._can_cross_validate(training_set.n_samples):
            make_fold_config = partial(make_config, omits_unused_surrogates=True)
            folds = encoded_data.grow_folds(self.params.cv, seed, make_fold_config)
        grown_tree = encoded_data.grow_tree(make_config(training_set))

        def finalize_model(params: AnyCARTParams) -> FitResult:
            return type(self)(params)._prune_tree(grown_tree, folds, costs)

        return finalize_model

    def make_unpruned_result(self, model: TreeModel) -> FitResult:
        return FitResult(model, PruningResult(PruningPath(model, "cp"), None))

    def get_finalizer_parameter_names(self) -> frozenset[str]:
        names = frozenset({"pruning", "cp", "ccp_alpha", "cv_rule", "cv_metric", "min_samples_leaf"})
        if self.params.max_leaf_nodes:  # best-first growth would spend the leaves that a node limit denies elsewhere
            return names
        return names | NODE_LIMIT_NAMES

    def _select_template_params(self, group: Sequence[AnyCARTParams]) -> AnyCARTParams:
        """Return the first member of `group` that needs cross-validation folds, or else `group[0]`."""
        return next((params for params in group if _needs_folds(params)), group[0])

    def make_params_without_surrogates(self) -> AnyCARTParams:
        params = super().make_params_without_surrogates()
        params.max_surrogates = 0
        return params

    def get_unsupported_sharded_parameters(self) -> dict[str, Any]:
        unsupported: dict[str, Any] = {}
        if self.params.bins is not None:
            unsupported["bins"] = self.params.bins
        if self.params.max_features is not None:
            unsupported["max_features"] = self.params.max_features
        if CRITERIA[self.criterion].uses_median:
            unsupported["criterion"] = self.criterion
        if not isinstance(self.params.cv, str | Integral):
            unsupported["cv"] = self.params.cv
        return unsupported

    def _can_cross_validate(self, sample_count: int) -> bool:
        is_too_small = isinstance(self.params.cv, str) and sample_count < MIN_ROWS_TO_VALIDATE
        return _needs_folds(self.params) and not is_too_small

    def _prune_tree(self, grown_tree: GrownTree, folds: list[GrownFold], costs: ClassCosts) -> FitResult:
        """Select the subtree by a fixed penalty or by cross-validation on `folds`, or keep the whole tree."""
        penalty_name, fixed_penalty = self._get_penalty()
        fold_errors = []
        if _needs_folds(self.params):
            fold_errors = [self._evaluate_fold(fold, costs, penalty_name) for fold in folds]
        path = PruningPath(self._make_grown_model(grown_tree, costs), penalty_name)
        pruning = PruningResult(path, fixed_penalty, fixed_penalty or 0.0)
        if fold_errors:
            pruning = select_by_cross_validation(pruning, fold_errors, self.cv_metric, self.params.cv_rule)

        model = pruning.model
        note = ""
        if self.params.pruning == "cv" and pruning.selected_penalty is None:
            note = describe_too_few_rows(grown_tree.training_set.n_samples)
        elif fold_errors and fixed_penalty is None:
            note = _describe_selection(pruning, model)
        return FitResult(model, pruning, note)

    def _get_penalty(self) -> tuple[PenaltyName, float | None]:
        """Return the name of the penalty, and its value if the parameters fix it."""
        default_name: PenaltyName = "ccp_alpha" if self.cv_metric == "brier" else "cp"
        return get_fixed_penalty(self.params.cp, self.params.ccp_alpha) or (default_name, None)

    def _evaluate_fold(self, fold: GrownFold, costs: ClassCosts, penalty_name: PenaltyName) -> FoldErrors:
        model = self._make_grown_model(fold.grown_tree, costs)
        error_sums = fold.compute_node_errors(model, self.cv_metric)
        return summarize_fold(PruningPath(model, penalty_name), error_sums, fold.validation_weight)

    def _make_grown_model(self, grown_tree: GrownTree, costs: ClassCosts) -> TreeModel:
        """Return the unpruned model for the size limits of these parameters."""
        training_set = grown_tree.training_set
        config = make_cart_config(self.params, self.criterion, costs, 0, training_set)
        tree = grown_tree.get_tree(config.policy)
        if config.snaps_thresholds:
            tree = grown_tree.snap_thresholds(tree)
        return training_set.make_model(tree, self.criterion, prior_scale=costs.prior_scale, loss=costs.loss)


class CARTClassifierLearner(CARTLearner[CARTClassifierParams]):
    @property
    def class_weight(self) -> Any:
        return self.params.class_weight

    @property
    def criterion(self) -> str:
        return self.params.criterion

    @property
    def cv_metric(self) -> str:
        return self.params.cv_metric if self.params.loss is None else "error"

    def compute_costs(self, dataset: Dataset) -> ClassCosts:
        prior_scale = read_priors(dataset, self.params.priors)
        loss = read_loss(dataset, self.params.loss)
        return make_class_costs(sum_class_weights(dataset), prior_scale, loss)


class CARTRegressorLearner(CARTLearner[CARTRegressorParams]):
    @property
    def criterion(self) -> str:
        return self.params.criterion

    @property
    def cv_metric(self) -> str:
        return self.params.criterion

    @property
    def reduced_error_metric(self) -> str:
        return self.params.criterion


def _needs_folds(params: CARTParams) -> bool:
    """Return whether cross-validation runs: to select the penalty, or to fill the table for an explicit `cv`."""
    if params.cp is None and params.ccp_alpha is None:
        return params.pruning == "cv"
    return not isinstance(params.cv, str)


def _describe_selection(pruning: PruningResult, model: TreeModel) -> str:
    """Return the note on how cross-validation selected `model`."""
    grown_leaf_count = pruning.path.grown_model.tree.n_leaves
    outcome = "Kept whole" if model.tree.n_leaves == grown_leaf_count else f"Pruned from {grown_leaf_count:,} leaves"
    method = f"{pruning.n_folds}-fold cross-validation" if pruning.n_folds > 1 else "a held-out sample"
    return f"{outcome}, at {pruning.path.penalty_name}={pruning.selected_penalty:.3g}, chosen by {method}."
