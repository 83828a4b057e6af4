"""Ordering the selected rules into a decision list with a default class."""

import numpy as np

from triarbor.learn.rules.extraction import CandidateRule, RuleSamples
from triarbor.model.rule_set import RuleSet
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array


def order_rules(rules_by_class: list[list[CandidateRule]], samples: RuleSamples) -> list[CandidateRule]:
    """Concatenate the classes' rules, each time taking the class with the fewest false positives still uncovered."""
    covered_rows_by_class = {
        class_index: np.unique(np.concatenate([rule.covered_rows for rule in rules]))
        for class_index, rules in enumerate(rules_by_class)
        if rules
    }
    false_positives_by_class = {
        class_index: rows[samples.y[rows] != class_index] for class_index, rows in covered_rows_by_class.items()
    }
    uncovered_weights = samples.weights.copy()
    ordered_rules = []
    while covered_rows_by_class:
        next_class = min(
            covered_rows_by_class, key=lambda index: uncovered_weights[false_positives_by_class[index]].sum()
        )
        uncovered_weights[covered_rows_by_class.pop(next_class)] = 0
        ordered_rules += rules_by_class[next_class]
    return ordered_rules


def build_rule_set(tree_model: TreeModel, rules: list[CandidateRule], samples: RuleSamples) -> RuleSet:
    """Choose the default class, and drop the ordered `rules` that cause more errors than they prevent."""
    y = samples.y
    class_count = len(samples.class_weights)
    rules = list(rules)
    first_matches, second_matches = _find_first_two_matches(rules, len(y))
    uncovered_weights = np.bincount(y, samples.weights * (first_matches == len(rules)), class_count)
    default_class = max(range(class_count), key=lambda index: (uncovered_weights[index], samples.class_weights[index]))

    while True:
        class_indices = np.array([*(rule.class_index for rule in rules), default_class])
        is_correct = class_indices[first_matches] == y
        is_correct_without_rule = class_indices[second_matches] == y
        row_advantages = samples.weights * (is_correct.astype(float) - is_correct_without_rule)
        is_harmful = np.bincount(first_matches, row_advantages, len(class_indices)) < 0
        if not is_harmful.any():
            break
        del rules[int(is_harmful.argmax())]
        first_matches, second_matches = _find_first_two_matches(rules, len(y))

    matched_weights = np.bincount(first_matches * class_count + y, samples.weights, len(class_indices) * class_count)
    return RuleSet(
        schema=tree_model.schema,
        target_name=tree_model.target_name,
        criterion=tree_model.criterion,
        classes=tree_model.classes,
        clauses=(*(rule.clauses for rule in rules), ()),
        class_indices=class_indices,
        value=matched_weights.reshape(-1, class_count),
    )


def _find_first_two_matches(rules: list[CandidateRule], row_count: int) -> tuple[Array, Array]:
    """Return the indices of the first and the second rule that cover each row. The default has index `len(rules)`."""
    first_matches, second_matches = np.full((2, row_count), len(rules))
    for rule_index in reversed(range(len(rules))):
        rows = rules[rule_index].covered_rows
        second_matches[rows] = first_matches[rows]
        first_matches[rows] = rule_index
    return first_matches, second_matches
