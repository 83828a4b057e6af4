"""Fitting and scoring any algorithm on a Dask table."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from triarbor.data.dataset import Dataset, read_dataset
from triarbor.data.encoding import encode_table
from triarbor.distributed.backend import DistributedData
from triarbor.distributed.dataset import DistributedDataset
from triarbor.distributed.replication import run_on_whole_table
from triarbor.errors import InputError, Option
from triarbor.learn.fit_result import FitResult
from triarbor.learn.fitting import fit_model
from triarbor.learn.inference import ModelPredictor, make_predictor
from triarbor.learn.learner import Learner
from triarbor.learn.model_selection.evaluation import FoldResult, get_baseline_prediction, make_fold_result
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.registry import make_learner
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MAX_TEST_FRACTION = 0.2
_MAX_TEST_ROWS = 200_000  # few enough for the client to hold


def fit_dask_table(
    params: CommonParams, is_regression: bool, table: tuple[Any, Any, Any], validation_table: tuple[Any, Any] | None
) -> FitResult:
    """Fit on `table`, which is (X, y, sample_weight). `validation_table` is (X_val, y_val)."""
    learner = make_learner(params)
    if not learner.supports_sharded_data:
        if validation_table:
            raise InputError("X_val and y_val are not supported on a cluster, except for a single tree.")
        fit_in_memory = partial(_fit_in_memory, params, is_regression)
        return run_on_whole_table(fit_in_memory, *table, "A forest, boosting or a rule list")

    _require_supported_parameters(learner)  # before the first pass over the data
    dataset = DistributedDataset.from_table(table, params, is_regression)
    with Executor() as executor:
        validation_data = None
        if validation_table:
            X_val, y_val = validation_table
            validation_dataset = DistributedDataset.from_table(
                (X_val, y_val, None), params, is_regression, dataset.classes
            )
            validation_data = DistributedData(validation_dataset, executor)
        return learner.fit(DistributedData(dataset, executor), validation_data)


def fit_on_cluster(params: CommonParams, dataset: DistributedDataset, executor: Executor) -> FitResult:
    """Fit an algorithm that supports sharded data."""
    learner = make_learner(params)
    _require_supported_parameters(learner)
    return learner.fit(DistributedData(dataset, executor))


def evaluate_on_cluster(
    params: CommonParams, dataset: DistributedDataset, seed: int, executor: Executor
) -> list[FoldResult]:
    """Fit again without a test set, and return the result on that set: one, or none if there are too few rows."""
    assigner = dataset.make_fold_assigner(seed, None)
    test_fraction = min(_MAX_TEST_FRACTION, _MAX_TEST_ROWS / dataset.n_rows)
    training_part, test_part = dataset.split_rows(assigner, None, partial(assigner.mask_fraction, test_fraction))
    if not test_part.n_rows:
        return []
    model = fit_on_cluster(params, training_part, executor).model
    futures = test_part.map_partitions(_predict_partition, dataset.cluster.broadcast_value(make_predictor(model)))
    outputs, y, weights = map(np.concatenate, zip(*dataset.cluster.gather_results(futures), strict=True))

    summary = training_part.make_summary_dataset()
    test_dataset = replace(summary, y=y, weights=weights)
    if dataset.classes is None:
        summary = replace(summary, y=np.array([_compute_target_mean(training_part)]))
    return [make_fold_result(model, outputs, test_dataset, np.arange(len(y)), get_baseline_prediction(summary), 0.0)]


def _require_supported_parameters(learner: Learner[Any]) -> None:
    for name, value in learner.get_unsupported_sharded_parameters().items():
        raise InputError(Option(name, value), " is not supported on a cluster. Leave it at its default.")


def _fit_in_memory(params: CommonParams, is_regression: bool, X: Any, y: Any, sample_weight: Any) -> FitResult:
    with Executor(params.n_jobs) as executor:
        return fit_model(params, read_dataset(X, y, sample_weight, is_regression), executor)


def _predict_partition(dataset: Dataset, predictor: ModelPredictor) -> tuple[Array, Array, Array]:
    """Return the outputs, targets and weights of the samples of `dataset`."""
    rows = dataset.sample_indices
    X = encode_table(dataset.table, predictor.model.schema)
    return predictor.predict_outputs(X[rows], Executor()), dataset.y[rows], dataset.weights_or_ones[rows]


def _compute_target_mean(dataset: DistributedDataset) -> float:
    weighted_sums = dataset.collect_results(lambda partition: partition.y @ partition.weights_or_ones)
    return float(sum(weighted_sums) / dataset.statistics.weights.sum())
