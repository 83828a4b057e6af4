"""Turning the paths of a tree into simplified candidate rules."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from triarbor.engine import PathSimplifier
from triarbor.model.rule_set import Clause
from triarbor.model.traversal import CategorySet, Condition, Interval, walk_tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MAX_ERROR_RATE = 0.7


class RuleSamples(NamedTuple):
    """The training samples that rules are evaluated on."""

    X: Array  # column-major
    y: Array
    weights: Array
    class_weights: Array  # (n_classes,)


class CandidateRule(NamedTuple):
    clauses: tuple[Clause, ...]
    class_index: int
    error_rate: float  # pessimistic
    covered_rows: Array


def extract_rules(
    model: TreeModel, samples: RuleSamples, confidence: float, executor: Executor
) -> Iterator[CandidateRule]:
    """Yield the distinct rules that the simplified paths to the leaves give, if they are better than guessing."""
    tree = model.tree
    feature_by_name = {column.name: feature for feature, column in enumerate(model.schema.columns)}
    has_no_rule = tree.nodes["weight"] < 1
    is_leaf = tree.is_leaf
    simplifier = PathSimplifier(samples.y, samples.weights, model.depth, confidence)
    path: list[Clause] = []
    seen_keys = set()
    for visit_index, visit in enumerate(walk_tree(model)):
        if has_no_rule[visit.node_id] or visit.condition is None:  # a descendant has no more weight than its ancestor
            continue
        while len(path) >= visit.depth:
            path.pop()
            simplifier.pop_clause()
        clause = _make_clause(feature_by_name[visit.condition.column.name], visit.condition)
        path.append(clause)
        simplifier.push_clause(clause.evaluate_rows(samples.X))
        if not is_leaf[visit.node_id]:
            continue

        status = f"simplifying rules, at node {visit_index:,} of {tree.node_count:,}"
        executor.report_progress(status, visit_index / tree.node_count)
        class_index = int(model.class_indices[visit.node_id])
        clause_indices, error_rate, covered_rows = simplifier.simplify_path(class_index)
        rule = CandidateRule(tuple(path[index] for index in clause_indices), class_index, error_rate, covered_rows)
        key = (class_index, frozenset(rule.clauses))
        if key not in seen_keys and _is_useful(rule, samples.class_weights):
            seen_keys.add(key)
            yield rule


def _make_clause(feature: int, condition: Condition) -> Clause:
    """Return the clause for one branch of a C4.5 tree, which has a single category or a single bound."""
    if isinstance(condition, CategorySet):
        return Clause(feature, "=", float(condition.codes[0]))
    assert isinstance(condition, Interval)
    if condition.lower == -math.inf:
        return Clause(feature, "<=", condition.upper)
    return Clause(feature, ">", condition.lower)


def _is_useful(rule: CandidateRule, class_weights: Array) -> bool:
    """Return whether `rule` selects some rows, and predicts them better than guessing its class for every row."""
    if not rule.clauses or not len(rule.covered_rows):
        return False
    guessing_error_rate = 1 - (class_weights[rule.class_index] + 1) / (class_weights.sum() + 2)  # Laplace estimate
    return bool(rule.error_rate < guessing_error_rate and rule.error_rate <= _MAX_ERROR_RATE)
