"""Selecting the rules of one class by minimum description length: the bits of the rules and of their exceptions."""

import math

import numpy as np

from triarbor.engine import RELATIVE_TOLERANCE, RuleSubset
from triarbor.learn.training_set import TrainingSet
from triarbor.model.rule_set import Clause
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MAX_RULES_FOR_EXHAUSTIVE_SEARCH = 10
_MAX_RULES_FOR_STEEPEST_DESCENT = 2_000
_RESTART_COUNT = 11
_COST_DECIMALS = 9  # costs that agree to this many decimals are tied


def compute_clause_bits(training_set: TrainingSet) -> Array:
    """Return the bits of a clause on each feature: to identify the feature, and then the category or threshold."""
    value_bits = np.empty(training_set.n_features)
    for feature, column in enumerate(training_set.schema.columns):
        values, weights = training_set.count_distinct_values(feature)
        if column.kind == "category":
            value_bits[feature] = _compute_entropy(weights)
        else:
            value_bits[feature] = 1 + math.log2(max(len(values), 1)) / 2
    return value_bits + _compute_entropy(value_bits)


def compute_rule_bits(clauses: tuple[Clause, ...], clause_bits: Array) -> float:
    """Return the bits of `clauses`, less a credit because their order carries no information."""
    order_bits = math.lgamma(len(clauses)) / math.log(2)
    return float(sum(clause_bits[clause.feature] for clause in clauses)) - order_bits


def _compute_entropy(weights: Array) -> float:
    probabilities = weights[weights > 0] / weights.sum()
    return float(-(probabilities @ np.log2(probabilities)))


def choose_rules(
    covered_rows: list[Array],
    rule_bits: Array,
    is_target_class: Array,
    weights: Array,
    rng: np.random.Generator,
    executor: Executor,
) -> list[int]:
    """Return the indices of the best subset of the rules. `covered_rows` has the row indices of each rule."""
    rule_count = len(covered_rows)
    if not rule_count:
        return []
    subset = RuleSubset(covered_rows, rule_bits, is_target_class, weights)
    if rule_count <= _MAX_RULES_FOR_EXHAUSTIVE_SEARCH:
        return _search_all_subsets(subset, rule_count)
    # Rounding errors grow with the weights, and could otherwise make flips cycle forever.
    tolerance = max(10.0**-_COST_DECIMALS, RELATIVE_TOLERANCE * float(weights.sum()))
    return _search_by_hill_climbing(subset, rule_count, tolerance, rng, executor)


def _search_all_subsets(subset: RuleSubset, rule_count: int) -> list[int]:
    """Visit the subsets in Gray code order, in which one rule changes at each step."""
    results = []
    for step in range(1, (1 << rule_count) + 1):
        results.append(_get_cost_and_rules(subset))
        lowest_set_bit = (step & -step).bit_length()
        subset.flip_rules(np.array([min(lowest_set_bit, rule_count) - 1]))
    _, rule_indices = min(results)
    return rule_indices


def _search_by_hill_climbing(
    subset: RuleSubset, rule_count: int, tolerance: float, rng: np.random.Generator, executor: Executor
) -> list[int]:
    """Return the best local optimum, from random initial subsets that range from empty to full."""
    results = []
    for restart_index in range(_RESTART_COUNT):
        subset.clear_selection()
        initial_fraction = restart_index / (_RESTART_COUNT - 1)
        subset.flip_rules(np.flatnonzero(rng.random(rule_count) < initial_fraction))
        while len(improving_rules := _find_best_flips(subset, tolerance)):
            subset.flip_rules(improving_rules, tolerance)
            status = f"choosing among {rule_count:,} rules, try {restart_index + 1} of {_RESTART_COUNT}"
            executor.report_progress(status, restart_index / _RESTART_COUNT)
        results.append(_get_cost_and_rules(subset))
    _, rule_indices = min(results)
    return rule_indices


def _get_cost_and_rules(subset: RuleSubset) -> tuple[float, list[int]]:
    cost, _ = subset.compute_costs()
    return round(cost, _COST_DECIMALS), subset.get_selected_rules()


def _find_best_flips(subset: RuleSubset, tolerance: float) -> Array:
    """Return the rules to flip next, best first.

    Each call evaluates every rule, so taking one flip per call would be quadratic in the number of rules.
    """
    cost, flip_costs = subset.compute_costs()
    improving_rules = np.flatnonzero(flip_costs < cost - tolerance)
    batch_size = math.ceil((len(flip_costs) / _MAX_RULES_FOR_STEEPEST_DESCENT) ** 2)
    if len(improving_rules) > batch_size:
        max_cost = np.partition(flip_costs[improving_rules], batch_size - 1)[batch_size - 1]
        improving_rules = np.flatnonzero(flip_costs <= max_cost)
    return np.asarray(improving_rules[flip_costs[improving_rules].argsort(kind="stable")[:batch_size]])
