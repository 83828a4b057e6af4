"""Cross-validating a whole fit, pruning included, and scoring the results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from triarbor.data.dataset import Dataset, align_classes
from triarbor.data.encoding import encode_table
from triarbor.data.model_input import encode_for_model
from triarbor.errors import InputError
from triarbor.learn.class_weights import sum_class_weights
from triarbor.learn.inference import make_predictor
from triarbor.learn.metrics import METRICS, compute_roc_auc, has_rare_class
from triarbor.learn.model_selection.sampling import delegate_sampling, resample_classes
from triarbor.learn.model_selection.search import disable_unused_surrogates, fit_candidates, group_by_growth
from triarbor.learn.parameters.ensembles import Sampling
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.validation.folds import MIN_ROWS_TO_VALIDATE, Fold, make_seed
from triarbor.model.base import Model
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


@dataclass(frozen=True)
class FoldResult:
    """The test rows of one fold, and the predictions for them. Arrays hold indices into `classes`, not labels."""

    classes: list[Any]  # empty for regression
    y: Array
    weights: Array
    baseline_prediction: Array  # for each row, the most frequent class or the mean of the training rows
    predicted: Array
    outputs: Array  # (n_rows, n_classes): the probabilities
    n_leaves: int
    depth: int
    seconds: float  # of the fit

    def get_predictions(self, use_baseline: bool) -> Array:
        return self.baseline_prediction if use_baseline else self.predicted


def cross_validate_candidates(
    candidates: Sequence[CommonParams],
    dataset: Dataset,
    folds: list[Fold],
    sampling: Sampling | None,
    executor: Executor,
) -> list[list[FoldResult]]:
    """Return the results by candidate and then by fold. The candidates are all of one algorithm."""
    _, fold_sampling = delegate_sampling(candidates[0], sampling)
    candidates = [delegate_sampling(params, sampling)[0] for params in candidates]
    candidates = disable_unused_surrogates(candidates, dataset)
    groups = group_by_growth(candidates)
    seed = make_seed(candidates[0].random_state)

    def evaluate_fold(fold_index: int, executor: Executor) -> list[FoldResult]:
        fold = folds[fold_index]
        training_dataset = dataset.select_rows(fold.train)
        baseline_prediction = get_baseline_prediction(training_dataset)
        training_dataset = resample_classes(training_dataset, fold_sampling, seed)
        schema = None
        result_by_candidate = {}
        with executor.track_stage(f"scoring {fold_index + 1} of {len(folds)}", fold_index / len(folds)):
            for candidate_index, fit_result, seconds in fit_candidates(candidates, groups, training_dataset, executor):
                model = fit_result.model
                if model.schema is not schema:  # candidates that share a growth share its schema
                    schema = model.schema
                    X_test = encode_table(dataset.table, schema)[fold.test]
                outputs = make_predictor(model).predict_outputs(X_test, executor)
                result = make_fold_result(model, outputs, dataset, fold.test, baseline_prediction, seconds)
                result_by_candidate[candidate_index] = result
        return [result_by_candidate[index] for index in range(len(candidates))]

    results_by_fold = executor.map_sequential(evaluate_fold, range(len(folds)))
    return [list(candidate_results) for candidate_results in zip(*results_by_fold, strict=True)]


def evaluate_model(model: Model, dataset: Dataset, executor: Executor) -> FoldResult:
    """Predict `dataset` with a fitted model. The baseline is the most frequent class or the mean of `dataset`."""
    outputs = make_predictor(model).predict_outputs(encode_for_model(dataset.table, model), executor)
    unseen_labels = []
    if model.classes is not None and dataset.classes is not None:
        known_labels = set(model.classes.tolist())
        unseen_labels = [label for label in dataset.classes.tolist() if label not in known_labels]
        dataset = align_classes(dataset, np.array([*model.classes.tolist(), *unseen_labels], object))
    result = make_fold_result(model, outputs, dataset, dataset.sample_indices, get_baseline_prediction(dataset), 0.0)
    return replace(result, outputs=np.pad(outputs, ((0, 0), (0, len(unseen_labels)))))


def get_baseline_prediction(dataset: Dataset) -> Any:
    """Return the weighted mean of the target, or the index of the class with the highest weight."""
    if dataset.classes is None:
        return np.average(dataset.y, weights=dataset.weights)
    return sum_class_weights(dataset).argmax()


def make_fold_result(
    model: Model, outputs: Array, dataset: Dataset, row_indices: Array, baseline_prediction: Any, seconds: float
) -> FoldResult:
    """Return the result for these rows of `dataset`, for which `model` gave `outputs`."""
    return FoldResult(
        classes=[] if dataset.classes is None else dataset.classes.tolist(),
        y=dataset.y[row_indices],
        weights=dataset.weights_or_ones[row_indices],
        baseline_prediction=np.full(len(row_indices), baseline_prediction),
        predicted=outputs[:, 0] if model.classes is None else model.select_class_indices(outputs),
        outputs=outputs,
        n_leaves=model.n_leaves,
        depth=model.depth,
        seconds=seconds,
    )


def compute_fold_scores(results: list[FoldResult], scoring: str, use_baseline: bool = False) -> Array:
    """Return the metric `scoring` of the model, or of the baseline, on each fold where it is defined.

    Whether it is defined depends on the fold alone, so the scores of several models can be paired.
    """
    if scoring == "balanced_accuracy" and _is_class_absent_from_a_fold(results):
        return _compute_pooled_balanced_accuracies(results, use_baseline)
    scores = np.array([_compute_score(result, scoring, use_baseline) for result in results])
    return scores[~np.isnan(scores)]


def _compute_score(result: FoldResult, scoring: str, use_baseline: bool) -> float:
    if scoring == "roc_auc":
        probabilities = np.zeros_like(result.outputs) if use_baseline else result.outputs
        return compute_roc_auc(result.y, probabilities, result.weights)
    return METRICS[scoring].compute(result.y, result.get_predictions(use_baseline), result.weights)


def _is_class_absent_from_a_fold(results: list[FoldResult]) -> bool:
    class_count = len(np.unique(concatenate_field(results, "y")))
    return any(len(np.unique(result.y)) < class_count for result in results)


def _compute_pooled_balanced_accuracies(results: list[FoldResult], use_baseline: bool) -> Array:
    """Return scores whose mean is that of the pooled folds. A fold that lacks a rare class would score too high."""
    class_weights = np.bincount(concatenate_field(results, "y"), concatenate_field(results, "weights"))
    recall_sums = []
    for result in results:
        is_correct = result.y == result.get_predictions(use_baseline)
        recall_sums.append((result.weights * is_correct / class_weights[result.y]).sum())
    return np.array(recall_sums) * (len(results) / np.count_nonzero(class_weights))


def compute_mean_and_std(scores: Array) -> tuple[float, float]:
    """Return the mean and the sample standard deviation, each NaN if there are too few `scores`."""
    mean = float(scores.mean()) if len(scores) else np.nan
    std = float(scores.std(ddof=1)) if len(scores) > 1 else np.nan
    return mean, std


def select_scorings(dataset: Dataset, scoring: str | None) -> list[str]:
    """Return the names of the metrics to show, starting with the one to select by: `scoring`, or a default."""
    is_regression = dataset.classes is None
    valid_names = [name for name, metric in METRICS.items() if metric.is_regression == is_regression]
    if scoring is not None and scoring not in valid_names:
        raise InputError(f"The score must be one of {', '.join(valid_names)} for this target, not {scoring!r}.")
    if is_regression:
        has_r2 = len(dataset.sample_indices) >= MIN_ROWS_TO_VALIDATE and np.ptp(dataset.y) > 0
        names = ["r2", "rmse"] if has_r2 else ["rmse"]
    elif has_rare_class(sum_class_weights(dataset)):
        names = ["balanced_accuracy", "accuracy", "roc_auc"]
    else:
        names = ["accuracy"]
    if scoring is None:
        return names
    return [scoring, *(name for name in names if name != scoring)]


def concatenate_field(results: list[FoldResult], field_name: str) -> Array:
    """Return one array field of the fold results, concatenated over the folds."""
    return np.concatenate([getattr(result, field_name) for result in results])
