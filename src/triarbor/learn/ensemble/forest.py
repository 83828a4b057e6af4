"""Random forests (Breiman, 2001): unpruned trees, each on its own sample of rows, and of features at each node."""

from abc import abstractmethod
from dataclasses import fields, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from triarbor.errors import InputError
from triarbor.learn.backend.base import TrainingData
from triarbor.learn.backend.local import LocalData
from triarbor.learn.ensemble.base import EnsembleLearner
from triarbor.learn.ensemble.bootstrap import RowSampler
from triarbor.learn.ensemble.forest_growth import ForestGrower, compute_out_of_bag_metrics
from triarbor.learn.fit_result import FitResult
from triarbor.learn.learner import Finalizer, reject_validation_data
from triarbor.learn.parameters.declaration import get_parameter_values
from triarbor.learn.parameters.ensembles import ForestClassifierParams, ForestRegressorParams, Sampling
from triarbor.learn.parameters.trees import (
    C45Params,
    CARTClassifierParams,
    CARTRegressorParams,
    GrowthLimitParams,
    ID3Params,
    SingleTreeParams,
)
from triarbor.learn.trees.base import TreeLearner
from triarbor.learn.trees.c45 import C45Learner
from triarbor.learn.trees.cart import CARTClassifierLearner, CARTRegressorLearner
from triarbor.learn.trees.id3 import ID3Learner
from triarbor.learn.validation.folds import make_seed
from triarbor.model.ensemble import Ensemble
from triarbor.model.tree_block import BlockTreeSequence

AnyForestParams = TypeVar("AnyForestParams", bound=ForestClassifierParams | ForestRegressorParams)
TreeParams = TypeVar("TreeParams", bound=SingleTreeParams)

_ID3_BIN_COUNT = 10  # quantile bins, since bins that depend on the classes would leak into the out-of-bag score


class ForestLearner(EnsembleLearner[AnyForestParams]):
    """The base class of the forest learners. A tree learner supplies the growth policy."""

    default_grid: ClassVar = {"max_features": ["sqrt", 0.5, 1.0], "min_samples_leaf": [1, 3, 10]}

    @property
    def sampling(self) -> Sampling | None:
        """The class resampling method, or None. Only the classifier has this parameter."""
        return None

    @abstractmethod
    def make_tree_learner(self) -> TreeLearner[Any]:
        """Return the learner of one tree."""

    def make_tree_params(self) -> SingleTreeParams:
        return self.make_tree_learner().params

    def grow_model(self, data: TrainingData, validation_data: TrainingData | None = None) -> Finalizer[AnyForestParams]:
        assert isinstance(data, LocalData)
        reject_validation_data(validation_data)
        executor = data.executor
        seed = make_seed(self.params.random_state)
        tree_learner = self.make_tree_learner()
        balances_each_tree = self.class_weight == "balanced_subsample"
        weighted_data = data if balances_each_tree else data.apply_class_weight(self.class_weight)
        training_set = tree_learner.encode_data(weighted_data).training_set
        sampler = RowSampler(self.params, self.sampling, training_set.dataset, seed)
        features = training_set.index_features(executor, data.ranked_source).codes
        grower = ForestGrower(self.params, tree_learner, training_set, features, sampler, balances_each_tree)

        description = f"{self.params.n_estimators:,} trees"
        batches = executor.map_jobs(grower.grow_batch, grower.plan_batches(executor), description)
        trees = BlockTreeSequence.from_blocks(batches)
        dataset = training_set.dataset
        criterion = tree_learner.criterion

        def finalize_model(params: AnyForestParams) -> FitResult:
            model = Ensemble(
                schema=training_set.schema,
                target_name=dataset.target_name,
                classes=dataset.classes,
                criterion=criterion,
                trees=trees[: params.n_estimators],
                link="mean",
                baseline_prediction=np.zeros(dataset.class_count),
            )
            if not params.oob_score:
                return FitResult(model)
            metrics = compute_out_of_bag_metrics(model, training_set, sampler, executor)
            metric_name = "R-squared" if model.classes is None else "accuracy"
            note = f"Out of bag, {metric_name} is {metrics['oob_score'][0]:.3f}."
            return FitResult(model, pruning_note=note, training_metrics=metrics)

        return finalize_model

    def _derive_tree_params(self, params_type: type[TreeParams], **tree_values: Any) -> TreeParams:
        """Return unpruned tree parameters: `tree_values`, and the forest's value of each shared parameter."""
        forest_values = get_parameter_values(self.params)
        forest_values.pop("class_weight", None)  # the forest applies it
        shared_values = {
            field.name: forest_values[field.name] for field in fields(params_type) if field.name in forest_values
        }
        return params_type(pruning="none", **tree_values, **shared_values)


class ForestClassifierLearner(ForestLearner[ForestClassifierParams]):
    @property
    def class_weight(self) -> Any:
        return self.params.class_weight

    @property
    def sampling(self) -> Sampling | None:
        return self.params.sampling

    @property
    def uses_ranked_features(self) -> bool:
        return self.params.algorithm != "id3"

    def make_tree_learner(self) -> TreeLearner[Any]:
        if self.params.algorithm == "cart":
            return CARTClassifierLearner(self._derive_tree_params(CARTClassifierParams, missing="learned"))
        values = get_parameter_values(self.params)
        for field in fields(GrowthLimitParams):
            if values[field.name]:
                raise InputError(f"{field.name} is for forests of CART trees only.")
        if self.params.algorithm == "id3":
            return ID3Learner(self._derive_tree_params(ID3Params, bins=_ID3_BIN_COUNT))
        return C45Learner(self._derive_tree_params(C45Params))

    def make_params_with_sampling(self, sampling: Sampling) -> ForestClassifierParams:
        """Return the parameters with `sampling`, which a forest applies to each tree."""
        return replace(self.params, sampling=sampling)


class ForestRegressorLearner(ForestLearner[ForestRegressorParams]):
    def make_tree_learner(self) -> TreeLearner[Any]:
        return CARTRegressorLearner(self._derive_tree_params(CARTRegressorParams, missing="learned"))
