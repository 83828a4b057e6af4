"""The selection of one of the models that `compare` cross-validated, and the text that justifies it."""

import math
from typing import Any, NamedTuple

from triarbor.data.dataset import Dataset
from triarbor.data.declarations import ColumnOptions
from triarbor.data.schema_inference import infer_schema
from triarbor.formatting.values import escape_text, format_quantity, format_score
from triarbor.learn.learner import Learner
from triarbor.learn.metrics import METRICS
from triarbor.learn.model_selection.evaluation import compute_mean_and_std
from triarbor.learn.trees.base import TreeLearner
from triarbor.utils.arrays import Float64Array

_SIGNIFICANT_STANDARD_ERRORS = 2.0
_SCORE_TOLERANCE = 1e-12
_MIN_ROWS_FOR_PRECISE_SCORES = 100
_MAX_FEW_CATEGORIES = 12  # a feature with more is mentioned by name


class ScoredModel(NamedTuple):
    title: str
    scores: Float64Array  # one per fold; the folds are the same for all models
    mean_leaf_count: float


def select_model(
    models: list[ScoredModel], baseline_scores: Float64Array, scoring: str, n_folds: int
) -> tuple[int, str]:
    """Return the index of the model to recommend, and a sentence with the reason.

    That model is the smallest of those that are not significantly worse than the best, and, if possible, significantly
    better than the baseline. `n_folds` is the number of folds per repetition.
    """
    sign = METRICS[scoring].sign

    def is_better(scores: Float64Array, reference_scores: Float64Array) -> bool:
        return _is_significantly_positive(sign * (scores - reference_scores), n_folds)

    def format_mean(scores: Float64Array) -> str:
        return format_score(float(scores.mean()), scoring)

    top_index = max(range(len(models)), key=lambda index: sign * models[index].scores.mean())
    top_scores = models[top_index].scores
    tied_indices = [index for index, model in enumerate(models) if not is_better(top_scores, model.scores)]
    useful_indices = [index for index in tied_indices if is_better(models[index].scores, baseline_scores)]
    best_index = min(
        useful_indices or tied_indices, key=lambda index: (models[index].mean_leaf_count, index != top_index)
    )

    best = models[best_index]
    metric_title = METRICS[scoring].title
    best_score = format_mean(best.scores)
    baseline_score = format_mean(baseline_scores)
    if not useful_indices:
        reason = (
            f"No model beats the baseline's {metric_title} of {baseline_score} by more than noise; "
            f"if you need one, use {best.title}, the smallest."
        )
    elif len(models) == 1:
        reason = f"Use {best.title}: its {metric_title} is {best_score}, against the baseline's {baseline_score}."
    elif useful_indices == [top_index]:
        reason = f"Use {best.title}: its {metric_title} of {best_score} is the best, "
        if len(tied_indices) > 1:
            reason += "and the only one to beat the baseline "
        reason += "by more than noise."
    else:
        other_models = [models[index] for index in tied_indices if index != best_index]
        other_scores = ", ".join(f"{model.title} {format_mean(model.scores)}" for model in other_models)
        size = format_quantity(round(best.mean_leaf_count), "leaf", "leaves")
        reason = (
            f"Use {best.title}: its {metric_title} of {best_score} is within noise of the others' ({other_scores}), "
            f"and of those that beat the baseline it is the smaller model, at about {size}."
        )
    return best_index, reason


def _is_significantly_positive(differences: Float64Array, n_folds: int) -> bool:
    """Apply Nadeau and Bengio's corrected test to the `differences` between two models' scores on each fold.

    The folds have training rows in common, so the uncorrected standard error would be too small.
    """
    mean, std = compute_mean_and_std(differences)
    test_to_train_ratio = 1 / (n_folds - 1)
    correction = math.sqrt(1 / len(differences) + test_to_train_ratio)
    return mean > _SIGNIFICANT_STANDARD_ERRORS * std * correction + _SCORE_TOLERANCE


def describe_suitability(learner: Learner[Any], dataset: Dataset) -> str:
    """Return a sentence on how `learner` treats the categories, numbers and missing values of `dataset`."""
    if not isinstance(learner, TreeLearner):
        return "It is less interpretable than a single tree, so weigh that against its better score."

    sample_indices = dataset.sample_indices
    columns = infer_schema(dataset.table, sample_indices, ColumnOptions(), min_category_count="auto").columns
    descriptions = learner.split_descriptions
    clauses = []
    max_cardinality_column = max(columns, key=lambda column: column.n_codes or 0)
    category_count = max_cardinality_column.n_codes or 0
    if category_count > _MAX_FEW_CATEGORIES:
        name = escape_text(max_cardinality_column.name)
        clauses.append(f"{descriptions.many_categories} the {category_count:,} categories of {name}")
    numeric_count = sum(column.kind != "category" for column in columns)
    if numeric_count:
        clauses.append(f"{descriptions.numeric_features} the {format_quantity(numeric_count, 'numeric column')}")
    if not clauses:
        clauses.append(descriptions.few_categories)
    incomplete_count = sum(column.has_missing for column in columns)
    if incomplete_count:
        incomplete_columns = format_quantity(incomplete_count, "column")
        clauses.append(f"sends the missing values in {incomplete_columns} down {descriptions.missing_values}")

    text = clauses[0] if len(clauses) == 1 else f"{', '.join(clauses[:-1])} and {clauses[-1]}"
    if len(sample_indices) < _MIN_ROWS_FOR_PRECISE_SCORES:
        text += f"; but with {format_quantity(len(sample_indices), 'row')}, every score is imprecise"
    return f"It {text}."
