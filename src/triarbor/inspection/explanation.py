"""Explanations of single predictions: a tree's decision path, the first matching rule, or an ensemble's SHAP values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from triarbor.data.model_input import encode_for_model, encode_without_bins, warn_about_input
from triarbor.data.table import read_features
from triarbor.formatting.tables import TabularResult
from triarbor.formatting.values import escape_text, format_decimal
from triarbor.inspection.model_access import get_model
from triarbor.inspection.path_formatter import PathFormatter, describe_value
from triarbor.inspection.rules import rules
from triarbor.inspection.shap import compute_contributions
from triarbor.learn.inference import make_predictor
from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble
from triarbor.model.rule_set import RuleSet
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array, Float64Array
from triarbor.utils.parallel import Executor

_MAX_LISTED_FEATURES = 10
_MAX_LISTED_CLASSES = 5
_PREDICTION_DIGITS = 12
_BASE_VALUE_DIGITS = 4
_CLASS_OUTPUT_BY_LINK = {"mean": "probability", "softmax": "raw score", "logit": "log-odds"}


@dataclass(frozen=True, repr=False)
class Explanation(TabularResult):
    """The explanation of one row's prediction, which prints as its `steps` and its `conclusion`.

    `to_frame()` has those lines in the column "step".

    Attributes
    ----------
    prediction : object
        The class label or the regression value, as `predict` returns it.
    probabilities : dict
        The probability of each class, by label. Empty for regression.
    steps : list of str
        The lines that lead to the prediction.
    conclusion : str
        A sentence with the prediction and the most probable classes.
    """

    prediction: Any
    probabilities: dict[Any, float]
    steps: list[str]
    conclusion: str

    def __str__(self) -> str:
        return "\n".join([*self.steps, self.conclusion])

    def to_records(self) -> list[dict[str, Any]]:
        return [{"step": step} for step in (*self.steps, self.conclusion)]


class Explanations(list[Explanation]):
    """The result of `explain`: a list with one `Explanation` per row, which prints as one paragraph each."""

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self))


def explain(model: Any, X: Any) -> Explanations:
    """Return, for each row, the steps that lead to its prediction.

    For a tree, they are the conditions on the decision path, with any surrogate split or fractional distribution of a
    missing value. For a rule list, the step is the first rule that matches. For an ensemble, they are the features
    with the largest SHAP values.

    Parameters
    ----------
    model : fitted estimator
        A tree, an ensemble or a rule list.
    X : array-like or dataframe of shape (n_samples, n_features), or dict
        The rows to explain. If `model` was fitted with feature names, a dict of values by name is a single row.

    Returns
    -------
    explanations : Explanations
        A list with one `Explanation` per row. It prints as text.

    Examples
    --------
    >>> from triarbor import CARTClassifier, explain
    >>> model = CARTClassifier(pruning="none").fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
    >>> explain(model, [[4]])
    x0 > 2.5 (it is 4)
    -> yes (node 2, 2 rows)
    So y = yes (yes 100.0%).
    """
    fitted_model = get_model(model)
    schema = fitted_model.schema
    feature_names = [column.name for column in schema.columns]
    if isinstance(X, dict) and schema.has_names and X.keys() >= set(feature_names):
        row = [X[name] for name in feature_names]
        table = replace(read_features([row]), names=feature_names, has_names=True)
    else:
        table = read_features(X)
    X_encoded = encode_for_model(table, fitted_model)
    warn_about_input(table, fitted_model, X_encoded, stacklevel=2)
    return explain_encoded_rows(fitted_model, X_encoded, encode_without_bins(table, fitted_model))


def explain_encoded_rows(model: Model, X_encoded: Array, X_unbinned: Array) -> Explanations:
    """As `explain`. `X_encoded` is the input of the predictor, and `X_unbinned` has the values to display."""
    with Executor(None) as executor:
        outputs = make_predictor(model).predict_outputs(X_encoded, executor)
        if isinstance(model, TreeModel):
            steps_by_row = PathFormatter(model).format_paths(X_encoded, X_unbinned, executor)
        elif isinstance(model, RuleSet):
            steps_by_row = _describe_first_matches(model, X_encoded)
        else:
            assert isinstance(model, Ensemble)
            steps_by_row = _describe_contributions(model, X_encoded, X_unbinned, outputs, executor)
    return Explanations(
        _make_explanation(model, steps, row_outputs) for steps, row_outputs in zip(steps_by_row, outputs, strict=True)
    )


def _make_explanation(model: Model, steps: list[str], outputs: Float64Array) -> Explanation:
    """Add the conclusion to `steps`. `outputs` has one row's class probabilities, or its regression value."""
    prefix = f"So {escape_text(model.target_name)} = "
    if model.classes is None:
        conclusion = f"{prefix}{format_decimal(outputs[0], _PREDICTION_DIGITS)}."
        return Explanation(prediction=float(outputs[0]), probabilities={}, steps=steps, conclusion=conclusion)

    labels = model.classes.tolist()
    class_index = int(model.select_class_indices(outputs[None])[0])
    prediction_text = escape_text(labels[class_index])
    if outputs[class_index] < outputs.max() - model.tie_tolerance:
        prediction_text += ", the class with the lowest expected cost"
    top_class_indices = (-outputs).argsort(kind="stable")[:_MAX_LISTED_CLASSES].tolist()
    probability_text = ", ".join(
        f"{escape_text(labels[index])} {outputs[index]:.1%}" for index in top_class_indices if outputs[index]
    )
    return Explanation(
        prediction=labels[class_index],
        probabilities=dict(zip(labels, outputs.tolist(), strict=True)),
        steps=steps,
        conclusion=f"{prefix}{prediction_text} ({probability_text}).",
    )


def _describe_first_matches(model: RuleSet, X_encoded: Array) -> list[list[str]]:
    ordered_rules = rules(model)
    return [
        [f"Rule {rule_index + 1} is the first to match: {ordered_rules[rule_index]}"]
        for rule_index in model.find_first_matches(X_encoded)
    ]


def _describe_contributions(
    model: Ensemble, X_encoded: Array, X_unbinned: Array, outputs: Float64Array, executor: Executor
) -> list[list[str]]:
    """Return, for each row, lines with the largest SHAP values for its predicted class, or for the only output."""
    contributions, base_values = compute_contributions(model, X_encoded, executor)
    has_class_outputs = len(base_values) > 1
    output_indices = model.select_class_indices(outputs) if has_class_outputs else np.zeros(len(X_encoded), int)
    used_features = np.array(model.used_features, int)

    steps_by_row = []
    for row_index, output_index in enumerate(output_indices.tolist()):
        row = X_unbinned[row_index].tolist()
        row_contributions = contributions[row_index, :, output_index]
        # The single output of a binary classifier is for the second class.
        output_name = _describe_output(model, class_index=output_index if has_class_outputs else -1)
        base_value = format_decimal(base_values[output_index], _BASE_VALUE_DIGITS)
        lines = [f"On average, {output_name} is {base_value}. By their SHAP values, the features add:"]
        ranked_features = used_features[(-np.abs(row_contributions[used_features])).argsort(kind="stable")]
        for feature in ranked_features[:_MAX_LISTED_FEATURES].tolist():
            value_text = describe_value(model.schema.columns[feature], row[feature])
            lines.append(f"{row_contributions[feature]:+10.4g}  {value_text}")
        omitted_features = ranked_features[_MAX_LISTED_FEATURES:]
        if len(omitted_features):
            lines.append(f"{row_contributions[omitted_features].sum():+10.4g}  the other features")
        steps_by_row.append(lines)
    return steps_by_row


def _describe_output(model: Ensemble, class_index: int) -> str:
    """Return what the SHAP values sum to, such as "the probability of yes". Regression ignores `class_index`."""
    if model.classes is not None:
        return f"the {_CLASS_OUTPUT_BY_LINK[model.link]} of {escape_text(model.classes[class_index])}"
    target_name = escape_text(model.target_name)
    return f"the logarithm of {target_name}" if model.link == "log" else target_name
