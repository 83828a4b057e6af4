"""Gradient boosting (Friedman, 2001) with Newton steps, on histograms of binned features."""

from abc import abstractmethod
from typing import Any, ClassVar, TypeVar

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.data.declarations import ColumnOptions
from triarbor.data.schema_inference import infer_schema
from triarbor.engine import Booster, scale_block_weights, start_booster
from triarbor.errors import InputError
from triarbor.learn.backend.base import TrainingData
from triarbor.learn.backend.local import LocalData
from triarbor.learn.class_weights import compute_class_factors
from triarbor.learn.ensemble.base import EnsembleLearner
from triarbor.learn.ensemble.boosting_growth import BoostingSamples, make_boosting_setup
from triarbor.learn.ensemble.losses import (
    BaseLoss,
    HalfBinomialLoss,
    HalfMultinomialLoss,
    HalfPoissonLoss,
    HalfSquaredError,
    PinballLoss,
)
from triarbor.learn.fit_result import FitResult
from triarbor.learn.learner import Finalizer, reject_validation_data
from triarbor.learn.parameters.ensembles import BoostingClassifierParams, BoostingParams, BoostingRegressorParams
from triarbor.learn.parameters.trees import CARTRegressorParams
from triarbor.learn.validation.folds import make_seed
from triarbor.learn.validation.targets import require_nonnegative_target
from triarbor.model.ensemble import Ensemble
from triarbor.model.tree_block import BlockTreeSequence, PackedBlock
from triarbor.utils.parallel import Executor

AnyBoostingParams = TypeVar("AnyBoostingParams", bound=BoostingParams)

_MAX_SAMPLES_WITHOUT_EARLY_STOPPING = 10_000  # for early_stopping="auto"
_MAX_CATEGORY_CODES = 255  # a code is one byte, and one is kept for missing values


class BoostingLearner(EnsembleLearner[AnyBoostingParams]):
    """The base class of the boosting classifier's and regressor's learners."""

    default_grid: ClassVar = {
        "n_estimators": [25, 50, 100, 200, 400],
        "max_leaf_nodes": [4, 10, 31],
        "min_samples_leaf": [5, 20],
    }

    @property
    def uses_ranked_features(self) -> bool:
        return False

    @abstractmethod
    def make_loss(self, dataset: Dataset) -> BaseLoss:
        """Return the loss to minimize. Raise InputError if the target is invalid for it."""

    def make_tree_params(self) -> CARTRegressorParams:
        return CARTRegressorParams(pruning="none", missing="learned")

    def grow_model(
        self, data: TrainingData, validation_data: TrainingData | None = None
    ) -> Finalizer[AnyBoostingParams]:
        params = self.params
        if not params.early_stopping:
            reject_validation_data(validation_data)
        seed = make_seed(params.random_state)
        loss = self.make_loss(data.summary_dataset)
        class_factors = None
        if self.class_weight is not None:
            class_factors = compute_class_factors(data.summary_dataset, self.class_weight)
        if validation_data is None and self._needs_validation_split(data.n_samples):
            data, validation_data = data.split_train_validation(params, params.validation_fraction, seed) or (
                data,
                None,
            )

        assert isinstance(data, LocalData)
        dataset = data.dataset
        schema = infer_schema(
            dataset.table,
            dataset.sample_indices,
            ColumnOptions.from_params(params),
            params.min_category_count,
            _MAX_CATEGORY_CODES,
        )
        training_samples = BoostingSamples(dataset, schema, class_factors)
        validation_samples = None
        if validation_data is not None:
            assert isinstance(validation_data, LocalData)
            validation_samples = BoostingSamples(validation_data.dataset, schema, class_factors)
        executor = data.executor
        setup = make_boosting_setup(params, loss, schema, training_samples, validation_samples, seed, executor)
        baseline_prediction = setup.baseline_prediction
        with start_booster(setup, executor) as booster:
            validation_losses = self._run_iterations(booster, loss, validation_samples, executor)
        blocks = [scale_block_weights(block, training_samples.weight_unit, False) for block in booster.get_blocks()]
        trees = BlockTreeSequence.from_blocks([PackedBlock.from_block(block) for block in blocks], interleave=True)

        def finalize_model(params: AnyBoostingParams) -> FitResult:
            model = Ensemble(
                schema=schema,
                target_name=dataset.target_name,
                classes=dataset.classes,
                criterion="newton",
                trees=trees[: params.n_estimators * len(baseline_prediction)],
                link=loss.link,
                baseline_prediction=baseline_prediction,
            )
            note = ""
            if model.n_iterations < params.n_estimators:
                note = f"Stopped early, after {model.n_iterations:,} rounds."
            metrics = {"validation_loss": np.array(validation_losses[: params.n_estimators + 1])}
            return FitResult(model, pruning_note=note, training_metrics=metrics)

        return finalize_model

    def _needs_validation_split(self, sample_count: int) -> bool:
        if isinstance(self.params.early_stopping, str):
            return sample_count > _MAX_SAMPLES_WITHOUT_EARLY_STOPPING
        return bool(self.params.early_stopping)

    def _run_iterations(
        self, booster: Booster, loss: BaseLoss, validation_samples: BoostingSamples | None, executor: Executor
    ) -> list[float]:
        """Return the validation loss at the start and after each iteration, if there is one."""
        params = self.params
        validation_losses = []
        for iteration in range(params.n_estimators + 1):
            if iteration:
                stage = f"round {iteration:,} of {params.n_estimators:,}"
                with executor.track_stage(stage, (iteration - 1) / params.n_estimators):
                    booster.grow_iteration()
            if validation_samples:
                validation_losses.append(validation_samples.compute_mean_loss(loss, booster.validation_predictions))
                if _should_stop_early(validation_losses, params.n_iter_no_change, params.tol):
                    break
        return validation_losses


class BoostingClassifierLearner(BoostingLearner[BoostingClassifierParams]):
    @property
    def class_weight(self) -> Any:
        return self.params.class_weight

    def make_loss(self, dataset: Dataset) -> BaseLoss:
        return HalfBinomialLoss() if dataset.class_count == 2 else HalfMultinomialLoss(dataset.class_count)


class BoostingRegressorLearner(BoostingLearner[BoostingRegressorParams]):
    def make_loss(self, dataset: Dataset) -> BaseLoss:
        if self.params.loss == "squared_error":
            return HalfSquaredError()
        if self.params.loss == "absolute_error":
            return PinballLoss(0.5)
        if self.params.loss == "poisson":
            require_nonnegative_target(dataset)
            return HalfPoissonLoss()
        if self.params.quantile is None:
            raise InputError("The quantile loss needs the parameter quantile, such as 0.9.")
        return PinballLoss(self.params.quantile)


def _should_stop_early(validation_losses: list[float], n_iter_no_change: int, tol: float) -> bool:
    """Return whether none of the last `n_iter_no_change` iterations improved on the loss before them.

    `tol` is relative to the initial loss, so that the result does not depend on the scale of the target.
    """
    if len(validation_losses) <= n_iter_no_change:
        return False
    earlier_loss = validation_losses[-n_iter_no_change - 1]
    best_recent_loss = min(validation_losses[-n_iter_no_change:])
    return best_recent_loss >= earlier_loss - tol * abs(validation_losses[0])
