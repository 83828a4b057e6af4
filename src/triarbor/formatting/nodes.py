"""Descriptions of a tree's nodes, shared by the text export, the rule listing and the visualizations."""

import math

import numpy as np

from triarbor.formatting.values import FLOAT64_MAX_DIGITS, escape_text, format_condition, format_count, format_decimal
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY, STOP_AT_NODE
from triarbor.model.traversal import Missing, NodeVisit
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Float64Array

_WEIGHT_TOLERANCE = 1e-9  # relative
_RANGE_DIGITS = 5  # significant digits of the range of the predictions
_CONSTANT_PREDICTION_DIGITS = 12


class NodeFormatter:
    """Formats the sizes, predictions and branch conditions of the nodes of `model`."""

    def __init__(self, model: TreeModel, all_categories: bool = False) -> None:
        self.model = model
        self._all_categories = all_categories
        self.classes = [] if model.classes is None else [escape_text(label) for label in model.classes]
        self._weights = model.tree.weighted_n_node_samples
        self._has_sample_weights = _has_sample_weights(model.tree)
        self._prediction_digits = _count_prediction_digits(model.tree.value)

    def format_size(self, node_id: int) -> str:
        """Return the node's training weight, as in `format_weight`."""
        return self.format_weight(self._weights[node_id])

    def format_weight(self, weight: float) -> str:
        """Return text such as "12 rows", or "weight 12" if the training rows were weighted."""
        count = format_count(weight)
        if self._has_sample_weights:
            return f"weight {count}"
        return "1 row" if count == "1" else f"{count} rows"

    def format_prediction(self, node_id: int) -> str:
        """Return the class label or the regression value that the node predicts."""
        if self.classes:
            return self.classes[self.model.class_indices[node_id]]
        return self.format_value(self.model.tree.value[node_id, 0])

    def format_value(self, value: float) -> str:
        """Return a regression value, with enough digits to distinguish the tree's predictions."""
        return format_decimal(value, self._prediction_digits)

    def format_class_counts(self, node_id: int) -> str:
        """Return the weight of each class at the node, or "" if fewer than two classes are present."""
        if not self.classes:
            return ""
        weights = self.model.tree.value[node_id].tolist()
        counts = [(label, format_count(weight)) for label, weight in zip(self.classes, weights, strict=True) if weight]
        if len(counts) < 2:
            return ""
        if any(label[-1:].isdigit() for label, _ in counts):  # "1 20" would be ambiguous
            return ", ".join(f"{count} of class {label}" for label, count in counts)
        return ", ".join(f"{label} {count}" for label, count in counts)

    def receives_missing(self, visit: NodeVisit) -> bool:
        """Return True if the split feature had missing values in training, and all of them take this branch.

        The result is False for a `Missing` condition, whose text already says so.
        """
        if not visit.condition or not visit.is_default_branch or isinstance(visit.condition, Missing):
            return False
        tree = self.model.tree
        has_surrogates = tree.nodes["n_conditions"][tree.parent[visit.node_id]] > 1
        return bool(visit.condition.column.has_missing and not has_surrogates)

    def format_branch(self, visit: NodeVisit) -> str:
        """Return the condition of the branch that leads to `visit.node_id`, which must not be the root."""
        assert visit.condition
        text = format_condition(visit.condition, self._all_categories)
        return f"{text} or missing" if self.receives_missing(visit) else text


def _has_sample_weights(tree: Tree) -> bool:
    """Return True if the node weights are not row counts, whole or fractional."""
    weights = tree.weighted_n_node_samples
    sample_counts = tree.n_node_samples
    if abs(weights[0] - sample_counts[0]) > _WEIGHT_TOLERANCE * sample_counts[0]:
        return True
    # Below the root, fractional instances also make the two differ. A tree with a default branch has none.
    has_default_branch = bool((tree.nodes["default_branch"] >= 0).any())
    return has_default_branch and not np.array_equal(weights, sample_counts)


def _count_prediction_digits(predictions: Float64Array) -> int:
    """Return the number of significant digits that shows how `predictions` differ, whatever their magnitude."""
    value_range = float(np.ptp(predictions))
    if value_range == 0:
        return _CONSTANT_PREDICTION_DIGITS
    common_digits = max(math.ceil(math.log10(np.abs(predictions).max() / value_range)), 0)
    return min(_RANGE_DIGITS + common_digits, FLOAT64_MAX_DIGITS)


def describe_missing_routing(model: TreeModel) -> str:
    """Return a sentence on how `model` routes a row whose split feature is missing, or "" if it has no splits."""
    internal_nodes = model.tree.nodes[~model.tree.is_leaf]
    if len(internal_nodes) == 0:
        return ""
    prefix = "A row with a missing value in the split feature"
    root_default_branch = internal_nodes["default_branch"][0]
    if root_default_branch == DISTRIBUTE_FRACTIONALLY:
        return f"{prefix} goes down every branch in part, so counts may be fractional and predictions are averaged."
    if model.tree.is_multiway.any() or root_default_branch == STOP_AT_NODE:
        return f'{prefix} takes the branch "is missing". If there is none, it gets the prediction of that node.'
    if (internal_nodes["n_conditions"] > 1).any():
        return f"{prefix} follows a surrogate split on another feature, or else the majority branch."
    return f'{prefix} takes the branch marked "missing", or else the majority branch.'
