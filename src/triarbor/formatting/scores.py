"""The tables that report a model's scores on held-out rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from triarbor.formatting.values import format_count, format_score
from triarbor.learn import metrics
from triarbor.learn.model_selection.evaluation import (
    FoldResult,
    compute_fold_scores,
    compute_mean_and_std,
    concatenate_field,
)
from triarbor.utils.arrays import Array

_MAX_CONFUSION_MATRIX_CLASSES = 30
_BASELINE_ROC_AUC = 0.5


class ScoreTable(NamedTuple):
    heading: str
    rows: Sequence[Sequence[Any]]  # the first is the header row


def build_score_tables(fold_results: list[FoldResult]) -> list[ScoreTable]:
    """Return the scores of the model and the baseline and, for classification, a table by class.

    The held-out rows of all `fold_results` are scored together.
    """
    y = concatenate_field(fold_results, "y")
    predictions = concatenate_field(fold_results, "predicted")
    baseline_predictions = concatenate_field(fold_results, "baseline_prediction")
    weights = concatenate_field(fold_results, "weights")
    classes = fold_results[0].classes
    has_rare_class = bool(classes) and metrics.has_rare_class(np.bincount(y, weights))

    rows = [("", "model", "baseline")]
    for metric_name in _select_metric_names(bool(classes), has_rare_class):
        metric = metrics.METRICS[metric_name]
        model_score = format_score(metric.compute(y, predictions, weights), metric_name)
        baseline_score = format_score(metric.compute(y, baseline_predictions, weights), metric_name)
        rows.append((metric.title, model_score, baseline_score))
    if has_rare_class:
        # Averaged over the folds, because probabilities from different trees cannot be ranked together.
        mean_roc_auc, _ = compute_mean_and_std(compute_fold_scores(fold_results, "roc_auc"))
        rows.append(("ROC AUC", format_score(mean_roc_auc), format_score(_BASELINE_ROC_AUC)))

    fold_count = len(fold_results)
    method = f"{fold_count}-fold cross-validation" if fold_count > 1 else f"{len(y):,} held-out rows"
    baseline = "most frequent class" if classes else "mean"
    tables = [ScoreTable(f"Score by {method}. The baseline always predicts the {baseline}.", rows)]
    if classes:
        tables.append(_build_class_table(y, predictions, weights, classes, has_rare_class))
    return tables


def _select_metric_names(is_classification: bool, has_rare_class: bool) -> list[str]:
    if not is_classification:
        return ["r2", "rmse", "mae"]
    if has_rare_class:
        return ["accuracy", "balanced_accuracy"]
    return ["accuracy"]


def _build_class_table(
    y: Array, predictions: Array, weights: Array, classes: list[Any], has_rare_class: bool
) -> ScoreTable:
    """Return a table with one row per class: the confusion matrix, precision and recall, or both.

    `y` and `predictions` hold indices into `classes`.
    """
    n_classes = len(classes)
    has_confusion_matrix = n_classes <= _MAX_CONFUSION_MATRIX_CLASSES
    columns: list[list[Any]] = [["", *classes]]
    if has_confusion_matrix:
        heading = "Confusion matrix, with true classes down and predicted classes across:"
        for class_index, label in enumerate(classes):
            counts = np.bincount(y, weights=weights * (predictions == class_index), minlength=n_classes)
            columns.append([label, *map(format_count, counts)])
    else:
        heading = f"By class ({n_classes:,} are too many for a confusion matrix):"
    if has_rare_class or not has_confusion_matrix:
        precisions = metrics.compute_recalls(predictions, y, weights, n_classes)  # recall with the roles swapped
        recalls = metrics.compute_recalls(y, predictions, weights, n_classes)
        columns.append(["precision", *map(format_score, precisions)])
        columns.append(["recall", *map(format_score, recalls)])
    return ScoreTable(heading, rows=list(zip(*columns, strict=True)))
