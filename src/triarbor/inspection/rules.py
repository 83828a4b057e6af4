"""A tree or a rule list as IF ... THEN ... rules."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from triarbor.errors import InputError, Option
from triarbor.formatting.nodes import NodeFormatter, describe_missing_routing
from triarbor.formatting.tables import TabularResult
from triarbor.formatting.values import escape_text, format_condition, format_count
from triarbor.inspection.model_access import get_model, get_tree_model
from triarbor.model.rule_set import RuleSet
from triarbor.model.traversal import Condition, Missing, PathConstraint, intersect_conditions, iter_paths
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import BoolArray

_ROUNDING_TOLERANCE = 1e-6  # in tenths of a percent
_RULE_LIST_NOTE = "The first rule that matches predicts. A missing value fails every condition on its feature."


class Requirement(NamedTuple):
    """The condition of a rule on one feature.

    Attributes
    ----------
    condition : Interval, CategorySet or Missing
        The values that satisfy the requirement. `condition.column.name` is the name of the feature.
    or_missing : bool
        Whether a missing value also satisfies it.
    """

    condition: Condition
    or_missing: bool = False

    def __str__(self) -> str:
        return self.format_text(all_categories=True)

    def format_text(self, all_categories: bool) -> str:
        text = format_condition(self.condition, all_categories)
        return f"({text} or missing)" if self.or_missing else text


class Rule(NamedTuple):
    """One rule, which prints as its `text`.

    Attributes
    ----------
    requirements : tuple of Requirement
        The conditions that must all hold, at most one per feature.
    prediction : object
        The class label, or the regression value.
    support : float
        The weight of the training samples that this rule predicts for.
    confidence : float
        The fraction of `support` that has the predicted class. NaN for regression, or if `support` is 0.
    node : int
        The ID of the rule's node in a tree, or the rule's index in a rule list.
    text : str
        The rule as one line of text.
    """

    requirements: tuple[Requirement, ...]
    prediction: Any
    support: float
    confidence: float
    node: int
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Rules(TabularResult):
    """The result of `rules`: a sequence of `Rule`, which prints as one line per rule and a note.

    `to_frame()` has the columns "conditions", "prediction", "support", "confidence" and "node".

    Attributes
    ----------
    rules : tuple of Rule
        The rules of a tree in preorder, or those of a rule list in the order in which they are tried.
    note : str
        How the model treats missing values, and categories that no rule lists.
    """

    rules: tuple[Rule, ...]
    note: str

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: int) -> Rule:
        return self.rules[index]

    def __str__(self) -> str:
        return "\n".join([*map(str, self.rules), "", self.note]).rstrip()

    def to_records(self) -> list[dict[str, Any]]:
        return [
            {
                "conditions": _format_antecedent(rule.requirements),
                "prediction": rule.prediction,
                "support": rule.support,
                "confidence": rule.confidence,
                "node": rule.node,
            }
            for rule in self.rules
        ]


def rules(model: Any, *, merge: bool = False, all_categories: bool = False) -> Rules:
    """Return a model as rules, each with its support and confidence.

    A tree has one rule per leaf, in which the conditions on each feature are intersected.

    Parameters
    ----------
    model : fitted estimator
        A single tree or a rule list.
    merge : bool, default=False
        Whether sibling leaves that predict the same class become one rule, recursively. It is an error for a
        regression tree, and has no effect on a rule list.
    all_categories : bool, default=False
        If True, a rule's text lists all categories. Otherwise a list of over 20 is shortened there.

    Returns
    -------
    rules : Rules
        A sequence of rules that prints as text and has `to_frame()`.

    Examples
    --------
    >>> from triarbor import CARTClassifier, rules
    >>> model = CARTClassifier(pruning="none").fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
    >>> for rule in rules(model):
    ...     print(rule)
    IF x0 <= 2.5 THEN y = no (support 2 rows, confidence 100%)
    IF x0 > 2.5 THEN y = yes (support 2 rows, confidence 100%)
    """
    fitted_model = get_model(model)
    if isinstance(fitted_model, RuleSet):
        return _convert_rule_set(fitted_model)
    tree_model = get_tree_model(fitted_model)
    if merge and tree_model.classes is None:
        raise InputError(Option("merge", True), " applies only to classification trees.")
    return _convert_tree(tree_model, merge, all_categories)


def _convert_tree(model: TreeModel, merge: bool, all_categories: bool) -> Rules:
    """Return one rule per leaf or, with `merge`, per maximal subtree that predicts a single class."""
    tree = model.tree
    formatter = NodeFormatter(model)
    is_terminal = _mask_single_class_subtrees(model) if merge else tree.is_leaf
    predictions = model.predictions.tolist()
    has_surrogates = bool((tree.nodes["n_conditions"] > 1).any())

    tree_rules = []
    for visit, constraints in iter_paths(model):
        node_id = visit.node_id
        if not is_terminal[node_id] or (node_id > 0 and is_terminal[tree.parent[node_id]]):
            continue
        requirements = tuple(_make_requirement(constraint, has_surrogates) for constraint in constraints.values())
        support = float(tree.nodes["weight"][node_id])
        confidence = math.nan
        if model.classes is not None:
            confidence = float(tree.value[node_id, model.class_indices[node_id]]) / support
        consequent = _format_consequent(
            model.target_name, formatter.format_prediction(node_id), formatter.format_size(node_id), confidence
        )
        rule = Rule(
            requirements=requirements,
            prediction=predictions[node_id],
            support=support,
            confidence=confidence,
            node=node_id,
            text=f"IF {_format_antecedent(requirements, all_categories)} THEN {consequent}",
        )
        tree_rules.append(rule)
    note = f"{describe_missing_routing(model)} {_describe_unlisted_categories(model)}".strip()
    return Rules(tuple(tree_rules), note)


def _make_requirement(constraint: PathConstraint, has_surrogates: bool) -> Requirement:
    """Return `constraint` as a requirement. With surrogates, where a missing value goes depends on other features."""
    condition = constraint.condition
    has_missing = condition.column.has_missing and not isinstance(condition, Missing)
    return Requirement(condition, or_missing=constraint.accepts_missing and has_missing and not has_surrogates)


def _mask_single_class_subtrees(model: TreeModel) -> BoolArray:
    """Return, in shape (n_nodes,), whether all the nodes of each node's subtree predict the same class."""
    tree = model.tree
    is_single_class = np.ones(tree.node_count, bool)
    non_root_levels = list(tree.iter_depth_levels())[1:]
    for node_ids in reversed(non_root_levels):
        parent_ids = tree.parent[node_ids]
        differs_from_parent = model.class_indices[node_ids] != model.class_indices[parent_ids]
        is_single_class[parent_ids[~is_single_class[node_ids] | differs_from_parent]] = False
    return is_single_class


def _describe_unlisted_categories(model: TreeModel) -> str:
    """Return the sentence that follows `describe_missing_routing`, or "" if there is no categorical split."""
    has_empty_branches = model.n_leaves > model.tree.n_leaves
    if has_empty_branches:
        return (
            "A category that no rule lists gets the prediction of the node that splits on it; "
            "one not seen in training counts as missing."
        )
    return "So does a row with a category that no rule lists." if len(model.tree.categories) else ""


def _convert_rule_set(model: RuleSet) -> Rules:
    """Return the rules of `model` in order. The default rule, which has no conditions, prints as ELSE."""
    assert model.classes is not None
    labels = model.classes.tolist()
    ordered_rules = []
    for rule_index, class_index in enumerate(model.class_indices.tolist()):
        condition_by_name: dict[str, Condition] = {}
        for condition in model.get_conditions(rule_index):
            name = condition.column.name
            condition_by_name[name] = intersect_conditions(condition_by_name.get(name), condition)
        requirements = tuple(map(Requirement, condition_by_name.values()))

        support = float(model.value[rule_index].sum())
        confidence = float(model.value[rule_index, class_index]) / support if support else math.nan
        support_text = "1 row" if support == 1 else f"{format_count(support)} rows"
        label_text = escape_text(model.classes[class_index])
        consequent = _format_consequent(model.target_name, label_text, support_text, confidence)
        rule = Rule(
            requirements=requirements,
            prediction=labels[class_index],
            support=support,
            confidence=confidence,
            node=rule_index,
            text=f"IF {_format_antecedent(requirements)} THEN {consequent}" if requirements else f"ELSE {consequent}",
        )
        ordered_rules.append(rule)
    return Rules(tuple(ordered_rules), _RULE_LIST_NOTE)


def _format_antecedent(requirements: tuple[Requirement, ...], all_categories: bool = True) -> str:
    return " AND ".join(requirement.format_text(all_categories) for requirement in requirements) or "TRUE"


def _format_consequent(target_name: str, prediction_text: str, support_text: str, confidence: float) -> str:
    """Return text such as "play = yes (support 4 rows, confidence 100%)". A `confidence` of NaN is omitted."""
    statistics = f"support {support_text}"
    if not math.isnan(confidence):
        # Rounded down, so that only a rule without errors shows 100%.
        percentage = math.floor(confidence * 1000 + _ROUNDING_TOLERANCE) / 10
        statistics += f", confidence {percentage:g}%"
    return f"{escape_text(target_name)} = {prediction_text} ({statistics})"
